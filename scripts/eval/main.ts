// `npm run eval`: `pilotlight eval` in a service of its own, on the data that docs/quality.md reports.
import { spawnSync } from "node:child_process";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { printTable } from "../../service/cli/output";
import { parseSettings } from "../../service/protocol/settings";
import { Sandbox } from "../lib/sandbox";
import type { Judged } from "../lib/second-opinion";
import { writeStarter } from "../lib/starter";
import { benchmarkData, distFolder, root } from "../paths";
import { run } from "../run";
import { reportNextEdits } from "./next-edits/report";
import { countOpenPairs, SOURCES } from "./open-pairs";
import { copyProject } from "./project";
import { reportSearch } from "./search/report";

const TASKS = join(benchmarkData, "humaneval-singleline-even.jsonl.gz");
const CURSORS_PER_LANGUAGE = 130;

run(async () => {
  const options = {
    model: { type: "string" },
    "only-pairs": { type: "boolean" },
    "next-edits": { type: "boolean" },
    search: { type: "boolean" },
  } as const;
  const { values, positionals } = parseArgs({ allowPositionals: true, options });
  if (values.search) return reportSearch(positionals);
  if (values["next-edits"]) return reportNextEdits(positionals.length > 0 ? positionals : [root]);
  if (positionals.length === 0 && !values["only-pairs"]) await reportNextEdits([root]);
  await using sandbox = new Sandbox();
  const model = values.model ? resolve(values.model) : await writeStarter(join(sandbox.home.folder, "starter.gguf"));
  sandbox.configure({ "completion.model": model });
  if (positionals.length === 0) await reportOpenPairs(sandbox);
  if (values["only-pairs"]) return;
  const args =
    positionals.length > 0 ? positionals : [copyProject(sandbox.home.folder), "--passages", "40", "--tasks", TASKS];
  const { status } = spawnSync(process.execPath, [join(distFolder, "cli.js"), "eval", ...args], {
    env: sandbox.env,
    stdio: "inherit",
  });
  process.exitCode = status ?? 1;
});

async function reportOpenPairs(sandbox: Sandbox): Promise<void> {
  // The sandbox's clients would otherwise be shown every guess.
  const minConfidence = parseSettings({}, "the defaults")["completion.minConfidence"];
  const client = await sandbox.connect({ "completion.minConfidence": minConfidence, "completion.prefetch": false });
  const rows = [["", "Cursors", "Shown", "Left open", "Stray closer"]];
  for (const [language, patterns] of Object.entries(SOURCES) as [Judged, string[]][]) {
    const tally = await countOpenPairs(client, { language, patterns, count: CURSORS_PER_LANGUAGE });
    rows.push([language, ...[tally.cursors, tally.shown, tally.leftOpen, tally.strayCloser].map(String)]);
  }
  console.log("Accepting at half-written lines, judged by Lezer");
  printTable(rows);
  console.log();
}
