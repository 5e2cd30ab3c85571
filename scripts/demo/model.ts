import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { Configuration } from "../../service/app/configuration";
import type { Home } from "../../service/base/home";
import { TINY } from "../lib/architectures";
import { bundledVocabulary, writeRandomModel } from "../lib/random-model";
import { buildFolder, distFolder } from "../paths";

export interface DemoModel {
  kind: "configured" | "starter" | "generated";
  name: string;
  /** The user's own settings, with the model resolved to its path. */
  settings: Record<string, unknown>;
}

/** The user's model if there is one, else the starter, else random weights. */
export async function chooseModel(home: Home): Promise<DemoModel> {
  const configuration = new Configuration(home);
  const { settings, problem } = configuration.inspect();
  if (problem && problem.code !== "no-model") throw new Error(`${problem.problem} ${problem.remedy}`);
  if (problem) {
    const name = settings?.["completion.model"] || "starter";
    spawnSync(process.execPath, [join(distFolder, "cli.js"), "models", "pull", name], { stdio: "inherit" });
  }

  const model = configuration.inspect().target?.model;
  const withModel = (path: string): DemoModel["settings"] => ({
    ...settings,
    "completion.model": path,
    "completion.enabled": true,
  });
  if (model) {
    return {
      kind: model.name === "starter" ? "starter" : "configured",
      name: model.name,
      settings: withModel(model.path),
    };
  }

  const vocabulary = await bundledVocabulary("starcoder");
  const path = await writeRandomModel(join(buildFolder, "random.gguf"), {
    architecture: "dense",
    shape: TINY,
    vocabulary,
  });
  const short = { "completion.maxTokens": 4, "completion.layout": "auto" };
  return { kind: "generated", name: "GENERATED RANDOM WEIGHTS", settings: { ...withModel(path), ...short } };
}
