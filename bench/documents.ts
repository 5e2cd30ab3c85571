import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { LspClient, OpenDocument } from "../scripts/lib/lsp-client";
import { Sandbox } from "../scripts/lib/sandbox";
import type { BenchContext } from "./models";
import { median, printTable, ratio } from "./report";

const KEYS = 300;
const WORKSPACE_FILES = 50_000;

const sourceOf = (lines: number): string =>
  Array.from({ length: lines }, (_, line) => `total_${line} = add(items, ${line})\n`).join("");

/** What big inputs cost the service. Its own work is timed on keys that type through a suggestion, with no engine call. */
export async function measureDocuments({ models, quick }: BenchContext): Promise<void> {
  await using sandbox = new Sandbox({
    "completion.model": await models.starter(),
    "engine.backend": "cpu",
    "engine.threads": 1,
  });
  const folder = join(sandbox.home.folder, "workspace");
  for (let file = 0; file < (quick ? 500 : WORKSPACE_FILES); file++) {
    mkdirSync(join(folder, `part-${file % 500}`), { recursive: true });
    writeFileSync(join(folder, `part-${file % 500}`, `${file}.py`), "x = 1\n");
  }
  const client = await sandbox.connectThroughBridge({ "completion.layout": "plain", "completion.maxTokens": 8 }, [
    folder,
  ]);
  const open = (name: string, text: string): Promise<OpenDocument> => client.open(join(folder, name), text);

  const sizes = [1000, 100_000];
  const typists = [];
  for (const lines of sizes) typists.push(await typistIn(await open(`${lines}.py`, sourceOf(lines))));
  const times = sizes.map((): number[] => []);
  for (let key = 0; key < KEYS; key++) {
    for (const [index, press] of typists.entries()) times[index]?.push(await press());
  }
  const [small = NaN, large = NaN] = times.map(median);
  printTable(
    "A keystroke, from the edit to the answer, with no engine call",
    ["Lines", "Median ms", "Ratio"],
    [
      [sizes[0] ?? 0, small, ""],
      [sizes[1] ?? 0, large, ratio(large, small)],
    ],
  );

  const minified = await open("minified.js", "a=b(c);".repeat(300_000));
  const huge = await open("huge.py", sourceOf(700_000));
  const key = (document: OpenDocument) => () => document.type("x").then(() => document.complete());
  const app = await open("app.py", "total = add(items, ");
  const rows: [string, () => Promise<unknown>][] = [
    ["Nothing", () => delay(500)],
    ["A key in a line of 2 MB, declined", key(minified)],
    ["A key in a file past the size limit, declined", key(huge)],
    [
      `Gathering and computing context from all of these, in a workspace of ${WORKSPACE_FILES.toLocaleString("en")} files`,
      () => app.refreshContext(),
    ],
  ];
  const results = [];
  for (const [name, act] of rows) results.push([name, ...(await timeWithLongestStall(client, act))]);
  printTable("How long the service leaves another request waiting", ["During", "Took ms", "Longest wait ms"], results);
}

/** Each call types the suggestion's first character in the middle of the file, or deletes it again. */
async function typistIn(document: OpenDocument): Promise<() => Promise<number>> {
  const middle = document.model.offsetAt({ line: document.model.lineCount >> 1, character: 0 });
  await document.edit(middle, 0, "total\n");
  document.cursor--;
  const { insertText } = (await document.complete()).items[0] ?? {};
  if (typeof insertText !== "string") throw new Error("The starter gave no suggestion to type through.");
  let isTyped = false;
  return async () => {
    isTyped = !isTyped;
    // The client's own copy of a long file is slow to edit, and that is not the service's doing.
    const change = isTyped
      ? document.stage(document.cursor, 0, insertText.charAt(0))
      : document.stage(document.cursor - 1, 1, "");
    const start = performance.now();
    await change();
    const { report } = await document.complete();
    if (!report?.typedThrough) throw new Error("A key reached the engine.");
    return performance.now() - start;
  };
}

async function timeWithLongestStall(client: LspClient, act: () => Promise<unknown>): Promise<[number, number]> {
  await client.status();
  const start = performance.now();
  const timing: { tookMs?: number } = {};
  const acting = act().finally(() => (timing.tookMs = performance.now() - start));
  let longestMs = 0;
  while (timing.tookMs === undefined) {
    const asked = performance.now();
    await client.status();
    longestMs = Math.max(longestMs, performance.now() - asked);
    await delay(1);
  }
  await acting;
  return [timing.tookMs, longestMs];
}
