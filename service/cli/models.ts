import { CATALOGUE, findInCatalogue } from "../models/catalogue";
import { hubEndpoint } from "../models/download";
import { pullModel } from "../models/pull";
import { ModelStore } from "../models/store";
import { PilotlightError } from "../protocol/errors";
import { formatBytes } from "../protocol/format";
import { createHome, findHome } from "../protocol/home";
import type { PullProgress } from "../protocol/messages";
import { printJson, printTable } from "./output";

export function listModels({ json }: { json?: boolean }): void {
  const models = new ModelStore(findHome()).list();
  if (json) return printJson(models);
  printTable([
    ["NAME", "DOWNLOAD", "LICENCE", "INSTALLED", ""],
    ...models.map((model) => [
      model.name,
      formatBytes(model.downloadBytes),
      model.licence,
      model.installed ? "yes" : "no",
      model.summary,
    ]),
  ]);
}

export async function pull(name: string, { json, force }: { json?: boolean; force?: boolean }): Promise<void> {
  const model = findInCatalogue(name);
  if (!model) {
    throw new PilotlightError("bad-argument", {
      problem: `The catalogue has no model "${name}".`,
      remedy: `Choose from ${CATALOGUE.map((entry) => entry.name).join(", ")}.`,
    });
  }
  const home = findHome();
  const store = new ModelStore(home);
  if (store.has(model) && !force) {
    if (!json) console.log(`${model.name} is already at ${store.pathOf(model)}. Add --force to download it again.`);
    return;
  }

  createHome(home);
  const interruption = new AbortController();
  const interrupt = (): void =>
    interruption.abort(
      new PilotlightError("download-failed", {
        problem: "The download was stopped.",
        remedy: "Nothing was installed.",
      }),
    );
  process.once("SIGINT", interrupt).once("SIGTERM", interrupt);

  const onProgress = progressPrinter(model.name, json ?? false);
  const path = await pullModel(model, store, { hub: hubEndpoint(), signal: interruption.signal, onProgress });
  if (!json) console.log(`Installed ${model.name} at ${path}.`);
}

/** A line that redraws itself on a terminal, a line every tenth in a log, and one every hundredth as JSON. */
function progressPrinter(name: string, json: boolean): (progress: PullProgress) => void {
  const redraws = !json && process.stderr.isTTY;
  const percentStep = json || redraws ? 1 : 10;
  let lastMark = "";
  return (progress) => {
    const { phase, bytes, totalBytes } = progress;
    const percent = Math.floor((100 * bytes) / totalBytes / percentStep) * percentStep;
    if (`${phase} ${percent}` === lastMark) return;
    lastMark = `${phase} ${percent}`;

    if (json) console.log(JSON.stringify(progress));
    else if (phase === "convert") console.error(`Converting ${name} to GGUF`);
    else {
      const end = redraws && percent < 100 ? "\r" : "\n";
      process.stderr.write(`Downloading ${name}: ${percent}% of ${formatBytes(totalBytes)}${end}`);
    }
  };
}
