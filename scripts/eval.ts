// `npm run eval`: `pilotlight eval` in a service of its own, on the data that docs/quality.md reports.
import { spawnSync } from "node:child_process";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { Sandbox } from "./lib/sandbox";
import { writeStarter } from "./lib/starter";
import { benchmarkData, distFolder, root } from "./paths";
import { run } from "./run";

/** A real project that the lock file pins. */
const PROJECT = join(root, "node_modules", "undici", "lib");
const TASKS = join(benchmarkData, "humaneval-singleline-even.jsonl.gz");

run(async () => {
  const { values, positionals } = parseArgs({ allowPositionals: true, options: { model: { type: "string" } } });
  await using sandbox = new Sandbox();
  const model = values.model ? resolve(values.model) : await writeStarter(join(sandbox.home.folder, "starter.gguf"));
  sandbox.configure({ "completion.model": model });
  const args = positionals.length > 0 ? positionals : [PROJECT, "--passages", "40", "--tasks", TASKS];
  const { status } = spawnSync(process.execPath, [join(distFolder, "cli.js"), "eval", ...args], {
    env: sandbox.env,
    stdio: "inherit",
  });
  process.exitCode = status ?? 1;
});
