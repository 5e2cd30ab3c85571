import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { benchmarkData } from "../scripts/paths";

export type Patch = [position: number, deleted: number, inserted: string];

export interface Trace {
  title: string;
  fileName: string;
  startText: string;
  /** One entry for each keystroke. Several patches are a multi-cursor edit or a refactoring. */
  keys: Patch[][];
  /** The keys that come after a pause. */
  afterPause: WeakSet<Patch[]>;
}

/** The service waits 1.5 s, and one trace has times to the second. */
const PAUSE_MS = 2000;

const TRACES = {
  svelte: { title: "Svelte", source: "trace-sveltecomponent.json.gz", fileName: "App.svelte" },
  prose: { title: "Prose", source: "trace-json-crdt-patch.json.gz", fileName: "specification.md" },
};

export function readTrace(name: keyof typeof TRACES): Trace {
  const { title, source, fileName } = TRACES[name];
  const path = join(benchmarkData, source);
  if (!existsSync(path)) throw new Error(`${path} is missing. docs/performance.md says where to get it.`);
  const { startContent, txns } = JSON.parse(gunzipSync(readFileSync(path)).toString()) as {
    startContent: string;
    txns: { time: string; patches: Patch[] }[];
  };
  const late = txns.filter(
    ({ time }, index) => Date.parse(time) - Date.parse(txns[index - 1]?.time ?? time) >= PAUSE_MS,
  );
  const [keys, afterPause] = [txns.map(({ patches }) => patches), new WeakSet(late.map(({ patches }) => patches))];
  return { title, fileName, startText: startContent, keys, afterPause };
}

export function sliceOf(trace: Trace, from: number, count: number): Trace {
  const startText = trace.keys.slice(0, from).flat().reduce(applyPatch, trace.startText);
  return { ...trace, startText, keys: trace.keys.slice(from, from + count) };
}

export function applyPatch(text: string, [position, deleted, inserted]: Patch): string {
  return text.slice(0, position) + inserted + text.slice(position + deleted);
}
