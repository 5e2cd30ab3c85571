// A large project's index, in the real service: its memory, its searches, and what it does to keys meanwhile.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { globSync } from "tinyglobby";
import type { LspClient } from "../scripts/lib/lsp-client";
import { residentBytes } from "../scripts/lib/machine";
import { seeded } from "../scripts/lib/random";
import { Sandbox } from "../scripts/lib/sandbox";
import { root } from "../scripts/paths";
import { FindSymbols, IndexProject, Search, type SearchResult } from "../service/protocol/search";
import { type BenchContext, settingsFor } from "./models";
import { figure, median, percentile, printTable, ratio } from "./report";

/** A folder of real files to measure, in place of copies of the dependencies. */
const PROJECT = process.env.PILOTLIGHT_BENCH_PROJECT;
const FILES = 50_000;
const FILE_BYTES_MAX = 100_000;
const SAMPLE_MS = 50;
/** Longer than indexing waits after a key, so that each burst's first key finds it at work. */
const PAUSE_MS = 2000;
const KEY_GAP_MS = 100;
const BURST = "total";
/** Made of common words, which cost the most. */
const QUESTIONS = [
  "Where in this project are invalid escapes handled?",
  "how is memory for a buffer allocated and freed when the read fails",
  "fix error handling in the init function",
  "return the value of the data type by name",
  "which code sets the default timeout of a request?",
  "add support for a new device option to the config file parser",
  "remove the unused lock from the event queue",
  "check the size of the list before the next index is used",
  "why does the test for the string length fail",
  "static const int struct void return include define null true false error data size name type value index",
];
const TYPED_NAMES = ["g", "get", "init", "parseO", "read_b", "create", "set_val", "error", "alloc", "Request"];

export async function measureSearch(context: BenchContext): Promise<void> {
  const scratch = mkdtempSync(join(tmpdir(), "pilotlight-project-"));
  try {
    if (!PROJECT) writeProject(scratch, context.quick ? 300 : FILES);
    await measure(resolve(PROJECT ?? scratch), context);
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

async function measure(project: string, context: BenchContext): Promise<void> {
  const bursts = context.quick ? 1 : 15;
  await using sandbox = new Sandbox({
    ...settingsFor(await context.models.starter(), context),
    "idle.evictSeconds": 0,
  });
  const typist = await sandbox.connect({ "completion.maxTokens": 4, "completion.prefetch": false });
  await typeBursts(typist, 1);
  const before = await typeBursts(typist, bursts);
  const { servicePid } = await typist.status();
  const baseBytes = residentBytes(servicePid);
  const grownMiB = (): number => (residentBytes(servicePid) - baseBytes) / 2 ** 20;
  let peakMiB = 0;
  const sampler = setInterval(() => (peakMiB = Math.max(peakMiB, grownMiB())), SAMPLE_MS).unref();

  const window = await sandbox.connect({}, [project]);
  const search = (query: string, waitMs = 0): Promise<SearchResult> =>
    window.connection.sendRequest(Search, { query, waitMs });
  const startMs = performance.now();
  await window.connection.sendNotification(IndexProject, {});
  const during = await typeBursts(typist, bursts);
  const searchesDuring = await timeEach(QUESTIONS, search);
  const wasIndexing = !(await search("")).isComplete;
  const { isTruncated } = await search("", 3_600_000);
  const seconds = (performance.now() - startMs) / 1000;
  const searches = await timeEach([...QUESTIONS, ...QUESTIONS, ...QUESTIONS], search);
  const symbols = await timeEach(TYPED_NAMES, (query) => window.connection.sendRequest(FindSymbols, { query }));
  const indexedMiB = grownMiB();
  clearInterval(sampler);
  await window.close();
  const after = await typeBursts(typist, bursts);

  const files = globSync("**", { cwd: project, dot: true, followSymbolicLinks: false }).length;
  printTable(
    `An index of ${figure(files)} files`,
    ["Seconds, with the typing", "Truncated", "Service grew at most, MiB", "At the end", "Once it is freed"],
    [[seconds, isTruncated ? "yes" : "no", peakMiB, indexedMiB, grownMiB()]],
  );
  const searchRows = Object.entries({ Search: searches, "Search, while indexing": searchesDuring, Symbols: symbols });
  printTable(
    "Requests",
    ["", "Count", "Median ms", "Slowest"],
    searchRows.map(([name, times]) => [name, times.length, median(times), Math.max(...times)]),
  );
  // Keys with no index come from both before and after, so that a drift of the machine is not taken for the index's doing.
  const idle = [...before, ...after];
  const keyRow = (name: string, statistic: (bursts: number[][]) => number): (string | number)[] => [
    name,
    statistic(idle),
    statistic(during),
    ratio(statistic(during), statistic(idle)),
  ];
  printTable(
    `Keys (starter)${wasIndexing ? "" : ". The index was complete before the last of them"}`,
    ["", "No index, ms", "While indexing, ms", "Ratio"],
    [
      keyRow("Median", (all) => median(all.flat())),
      keyRow("95th percentile", (all) => percentile(all.flat(), 0.95)),
      keyRow("First after a pause, median", (all) => median(all.map(([first = NaN]) => first))),
    ],
  );
}

/** The time to each key's suggestion, burst by burst. Every call types the same. */
async function typeBursts(client: LspClient, count: number): Promise<number[][]> {
  const bursts: number[][] = [];
  for (let burst = 0; burst < count; burst++) {
    // Its own first line, so that no key is answered from what an earlier call computed.
    const document = await client.open("a.py", `# ${performance.now().toFixed(0)}\ndef area(width, height):\n    `);
    await delay(PAUSE_MS);
    bursts.push(
      await timeEach(Array.from(BURST), (key) => document.type(key).then(() => document.complete()), KEY_GAP_MS),
    );
    await document.close();
  }
  return bursts;
}

async function timeEach(inputs: string[], act: (input: string) => Promise<unknown>, gapMs = 0): Promise<number[]> {
  const times = [];
  for (const input of inputs) {
    const start = performance.now();
    await act(input);
    times.push(performance.now() - start);
    await delay(gapMs);
  }
  return times;
}

/** The dependencies' files, over and over. Each round renames a tenth of the long names, so that the vocabulary grows. */
function writeProject(folder: string, count: number): void {
  const modules = join(root, "node_modules");
  const sources = globSync("**/*.{js,mjs,ts,c,h,cpp,md,json}", { cwd: modules, followSymbolicLinks: false }).sort();
  const random = seeded(1);
  for (let written = 0, turn = 0; written < count; turn++) {
    const source = sources[turn % sources.length] ?? "";
    const round = Math.floor(turn / sources.length);
    const text = readFileSync(join(modules, source), "utf8");
    if (text.length > FILE_BYTES_MAX) continue;
    const path = join(folder, `part${round}`, source.replaceAll("node_modules", "nested"));
    mkdirSync(dirname(path), { recursive: true });
    const ending = String.fromCharCode(97 + round);
    writeFileSync(
      path,
      text.replaceAll(/\b[a-z]+[A-Z_]\w+/g, (name) => (random.int(0, 9) === 0 ? name + ending : name)),
    );
    written++;
  }
}
