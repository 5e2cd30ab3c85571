import { basename, resolve } from "node:path";
import { printTable } from "../../../service/cli/output";
import { readTrace, sliceOf } from "../../lib/traces";
import { changedFilesOf, replayChange } from "./commits";
import { type Outcome, replayRecorded } from "./recorded";
import { cellsOf, COLUMNS, type Replay } from "./tally";
import { replayTrace } from "./traces";

/** Needs no model. The first half of each trace is left out, since the rules were tuned on it. */
export async function reportNextEdits(repositories: readonly string[]): Promise<void> {
  const rows: [string, Replay[]][] = [];
  for (const repository of repositories) {
    const replays = [];
    for (const file of changedFilesOf(repository)) replays.push(await replayChange(file));
    rows.push([`${basename(resolve(repository))}, ${replays.length} changed files`, replays]);
  }
  for (const trace of [readTrace("svelte"), readTrace("prose")]) {
    const half = sliceOf(trace, Math.floor(trace.keys.length / 2), Infinity);
    rows.push([`${trace.title} trace, ${half.keys.length} keys`, [await replayTrace(half)]]);
  }
  rows.push(["All", rows.flatMap(([, replays]) => replays)]);
  console.log("Next edits without a model");
  printTable([["", ...COLUMNS], ...rows.map(([title, replays]) => [title, ...cellsOf(replays)])]);

  const outcomes = await replayRecorded();
  const models = [...new Set(outcomes.map(({ model }) => model))];
  console.log("\nRecorded answers of next-edit models");
  printTable([
    ["", "Answers", "Unchanged", "Right", "Of those, applied", "Wrong", "Of those, stopped"],
    ...models.map((name) => [name, ...recordedCells(outcomes.filter(({ model }) => model === name))]),
    ["All", ...recordedCells(outcomes)],
  ]);
  const reasons = outcomes.flatMap(({ stoppedBy }) => stoppedBy ?? []);
  const counts = [...new Set(reasons)].map((reason) => `${reason} ${reasons.filter((each) => each === reason).length}`);
  console.log(`Stopped as: ${counts.join(", ")}\n`);
}

function recordedCells(outcomes: readonly Outcome[]): string[] {
  const [unchanged = [], right = [], wrong = []] = ["unchanged", "right", "wrong"].map((kind) =>
    outcomes.filter(({ verdict }) => verdict === kind),
  );
  const applied = right.filter(({ result, expected }) => result === expected);
  return [outcomes, unchanged, right, applied, wrong, wrong.filter(({ stoppedBy }) => stoppedBy)].map(({ length }) =>
    String(length),
  );
}
