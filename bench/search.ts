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
const PAUSE_MS = 2500;
const BURSTS = 25;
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

export async function measureSearch({ quick }: BenchContext): Promise<void> {
  using project = projectOf(quick);
  await using sandbox = new Sandbox();
  const observer = await sandbox.connect();
  const { servicePid } = await observer.status();
  const baseBytes = residentBytes(servicePid);
  const grownMiB = (): number => (residentBytes(servicePid) - baseBytes) / 2 ** 20;
  let peakMiB = 0;
  const sampler = setInterval(() => (peakMiB = Math.max(peakMiB, grownMiB())), SAMPLE_MS).unref();

  const window = await sandbox.connect({}, [project.folder]);
  const search = (query: string, waitMs = 0): Promise<SearchResult> =>
    window.connection.sendRequest(Search, { query, waitMs });
  const startMs = performance.now();
  await search("", PAUSE_MS);
  const searchesDuring = await timeEach(QUESTIONS, search, quick ? 0 : PAUSE_MS);
  const { isTruncated } = await search("", 3_600_000);
  const seconds = (performance.now() - startMs) / 1000;
  const searches = await timeEach([...QUESTIONS, ...QUESTIONS, ...QUESTIONS], search);
  const symbols = await timeEach(TYPED_NAMES, (query) => window.connection.sendRequest(FindSymbols, { query }));
  clearInterval(sampler);
  await window.close();
  await delay(PAUSE_MS);

  const files = globSync("**", { cwd: project.folder, dot: true, followSymbolicLinks: false }).length;
  printTable(
    `An index of ${figure(files)} files`,
    ["Seconds to build", "Truncated", "The service grew by at most, MiB", "Once it is freed"],
    [[seconds, isTruncated ? "yes" : "no", peakMiB, grownMiB()]],
  );
  const rows = Object.entries({ Search: searches, "Search, while indexing": searchesDuring, Symbols: symbols });
  printTable(
    "Requests",
    ["", "Count", "Median ms", "Slowest"],
    rows.map(([name, times]) => [name, times.length, median(times), Math.max(...times)]),
  );
}

/** Bursts of the same keys, by turns with no index and with one being built, so that a drift of the machine falls on both. */
export async function measureKeysWhileIndexing(context: BenchContext): Promise<void> {
  using project = projectOf(context.quick);
  await using sandbox = new Sandbox({
    ...settingsFor(await context.models.starter(), context),
    "idle.evictSeconds": 0,
  });
  const typist = await sandbox.connect({ "completion.maxTokens": 4, "completion.prefetch": false });
  await typeBurst(typist, 0);
  const idle: number[][] = [];
  const indexing: number[][] = [];
  for (let turn = 0; turn < (context.quick ? 1 : BURSTS); turn++) {
    idle.push(await typeBurst(typist, 2 * turn + 1));
    const window = await sandbox.connect({}, [project.folder]);
    await window.connection.sendNotification(IndexProject, {});
    indexing.push(await typeBurst(typist, 2 * turn + 2));
    await window.close();
  }

  const statistics: Record<string, (bursts: number[][]) => number> = {
    Median: (bursts) => median(bursts.flat()),
    "95th percentile": (bursts) => percentile(bursts.flat(), 0.95),
    "First after a pause, median": (bursts) => median(bursts.map(([first = NaN]) => first)),
  };
  printTable(
    `${indexing.flat().length} keys while a project is indexed (starter)`,
    ["", "No index, ms", "While indexing, ms", "Ratio"],
    Object.entries(statistics).map(([name, of]) => [name, of(idle), of(indexing), ratio(of(indexing), of(idle))]),
  );
}

/** The time to each key's suggestion. */
async function typeBurst(client: LspClient, number: number): Promise<number[]> {
  // A first line of its own, so that the model computes each key and no earlier burst answers it.
  const document = await client.open("a.py", `# Part ${100 + number}\ndef area(width, height):\n    `);
  await delay(PAUSE_MS);
  const press = (key: string): Promise<unknown> => document.type(key).then(() => document.complete());
  const times = await timeEach(Array.from(BURST), press, KEY_GAP_MS);
  await document.close();
  return times;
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

function projectOf(quick: boolean): Disposable & { folder: string } {
  const scratch = mkdtempSync(join(tmpdir(), "pilotlight-project-"));
  if (!PROJECT) writeProject(scratch, quick ? 300 : FILES);
  return { folder: resolve(PROJECT ?? scratch), [Symbol.dispose]: () => rmSync(scratch, { recursive: true }) };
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
