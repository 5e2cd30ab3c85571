// The two sides of every comparison, each taking a key and reporting what the answer cost.
import type { Sandbox } from "../scripts/lib/sandbox";
import { infillWindow, type LlamaServer } from "./llama-server";
import { applyPatch, type Patch, type Trace } from "./traces";

export const SUGGESTION_TOKENS = 8;

export interface Sample {
  promptTokens: number;
  computed: number;
  generated: number;
  ms: number;
}

/** Resolves to undefined if the key was declined. */
export type Typist = (key: Patch[]) => Promise<Sample | undefined>;

/** With `project` files open, each of the trace's pauses lasts as long as the context takes to compute. */
export async function pilotlightTypist(
  sandbox: Sandbox,
  trace: Trace,
  project: { name: string; text: string }[] = [],
): Promise<Typist> {
  const client = await sandbox.connect(
    { "completion.maxTokens": SUGGESTION_TOKENS },
    project.length > 0 ? ["/project"] : [],
  );
  for (const { name, text } of project) await client.open(name, text);
  const document = await client.open(trace.fileName, trace.startText);
  return async (key) => {
    if (project.length > 0 && trace.afterPause.has(key)) await document.refreshContext();
    const start = performance.now();
    for (const patch of key) await document.edit(...patch);
    const { report } = await document.complete();
    const ms = performance.now() - start;
    if (!report) return undefined;
    const { promptTokensComputed: computed, promptTokensReused, tokensGenerated: generated } = report;
    return { promptTokens: computed + promptTokensReused, computed, generated, ms };
  };
}

export function baselineTypist(server: LlamaServer, trace: Trace): Typist {
  let text = trace.startText;
  return async (key) => {
    text = key.reduce(applyPatch, text);
    const [position = 0, , inserted = ""] = key.at(-1) ?? [];
    const window = infillWindow(text, position + inserted.length);
    const start = performance.now();
    const { tokens_evaluated, timings } = await server.infill(window, SUGGESTION_TOKENS);
    const ms = performance.now() - start;
    return { promptTokens: tokens_evaluated, computed: timings.prompt_n, generated: timings.predicted_n, ms };
  };
}

export async function replay(typist: Typist, keys: Patch[][]): Promise<(Sample | undefined)[]> {
  const samples = [];
  for (const key of keys) samples.push(await typist(key));
  return samples;
}
