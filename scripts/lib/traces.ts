import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { benchmarkData } from "../paths";

export type Patch = [position: number, deleted: number, inserted: string];

export interface Trace {
  title: string;
  fileName: string;
  startText: string;
  /** One entry for each keystroke. Several patches are a multi-cursor edit or a refactoring. */
  keys: Patch[][];
  /** The time since the key before, up to `PAUSE_MS_MAX`. */
  pauseBefore: WeakMap<Patch[], number>;
}

export const PAUSE_MS_MAX = 2000;

const TRACES = {
  svelte: { title: "Svelte", source: "trace-sveltecomponent.json.gz", fileName: "App.svelte" },
  prose: { title: "Prose", source: "trace-json-crdt-patch.json.gz", fileName: "specification.md" },
};

export const TRACE_FILES = Object.values(TRACES).map(({ source }) => source);

export function readTrace(name: keyof typeof TRACES): Trace {
  const { title, source, fileName } = TRACES[name];
  const path = join(benchmarkData, source);
  if (!existsSync(path)) throw new Error(`${path} is missing. docs/performance.md says where to get it.`);
  const { startContent, txns } = JSON.parse(gunzipSync(readFileSync(path)).toString()) as {
    startContent: string;
    txns: { time: string; patches: Patch[] }[];
  };
  const keys = txns.map(({ patches }) => patches);
  const pauses = pausesOf(txns.map(({ time }) => Date.parse(time)));
  const pauseBefore = new WeakMap(keys.map((key, index) => [key, pauses[index] ?? 0]));
  return { title, fileName, startText: startContent, keys, pauseBefore };
}

function pausesOf(times: number[]): number[] {
  return times.map((time, index) => Math.min(PAUSE_MS_MAX, Math.max(0, time - (times[index - 1] ?? time))));
}

export function sliceOf(trace: Trace, from: number, count: number): Trace {
  const startText = trace.keys.slice(0, from).flat().reduce(applyPatch, trace.startText);
  return { ...trace, startText, keys: trace.keys.slice(from, from + count) };
}

/** Where the cursor must go before this key, if that is not where it is. A deletion is taken to be backwards. */
export function jumpBefore(key: Patch[], cursor: number): number | undefined {
  const [position, deleted] = key.at(-1) ?? [cursor, 0];
  return cursor === position || cursor === position + deleted ? undefined : position + deleted;
}

export function applyPatch(text: string, [position, deleted, inserted]: Patch): string {
  return text.slice(0, position) + inserted + text.slice(position + deleted);
}
