// The two sides of every comparison, each taking a key and reporting what the answer cost.
import { setTimeout as delay } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { InlineCompletionTriggerKind } from "vscode-languageserver-protocol";
import type { Sandbox } from "../scripts/lib/sandbox";
import { Complete } from "../service/protocol/completion";
import { type InfillWindow, infillWindow, type LlamaServer } from "./llama-server";
import { applyPatch, jumpBefore, type Patch, PAUSE_MS_MAX, type Trace } from "../scripts/lib/traces";

export const SUGGESTION_TOKENS = 8;
const BASELINE_RESULTS_KEPT = 250;

export interface Sample {
  promptTokens: number;
  computed: number;
  generated: number;
  /** Answered from an earlier suggestion, with no request to the model. */
  wasCached: boolean;
  /** Answered from a short prompt, since the full one would have taken too long. */
  wasShort?: boolean;
  firstTokenMs: number;
  ms: number;
}

/** Resolves to undefined if the key was declined, or `isAsked` is false. */
export type Typist = (key: Patch[], isAsked?: boolean) => Promise<Sample | undefined>;

export interface PilotlightTypist extends Typist {
  /** Ends the work of the present pause, until the pause before the next key. */
  interrupt(): Promise<void>;
  /** Has the full prompt at the cursor computed, by asking for a suggestion as a user can. */
  warmUp(): Promise<void>;
}

interface Manner {
  /**
   * With the trace's pauses, and all that the side does in them. Otherwise keys follow each other at once, and each gets
   * the full prompt.
   */
  asEditor: boolean;
}

/** With `project` files open, each of the trace's long pauses lasts as long as the context takes to compute. */
export async function pilotlightTypist(
  sandbox: Sandbox,
  trace: Trace,
  { asEditor, project = [] }: Manner & { project?: { name: string; text: string }[] },
): Promise<PilotlightTypist> {
  const settings = {
    "completion.maxTokens": SUGGESTION_TOKENS,
    "completion.prefetch": asEditor,
    "completion.shortPrompt": asEditor ? "auto" : "never",
  };
  const client = await sandbox.connectThroughBridge(settings, project.length > 0 ? ["/project"] : []);
  for (const { name, text } of project) await client.open(name, text);
  const document = await client.open(trace.fileName, trace.startText);
  let lastKeyMs = 0;
  let isInterrupted = false;
  const interrupt = (): Promise<void> => {
    isInterrupted = true;
    return document.type(""); // any edit ends a pause
  };
  const warmUp = async (): Promise<void> => {
    const context = { triggerKind: InlineCompletionTriggerKind.Invoked };
    await client.connection.sendRequest(Complete, { ...document.place, context });
  };
  const press: Typist = async (key) => {
    const pauseMs = trace.pauseBefore.get(key) ?? 0;
    if (project.length > 0 && pauseMs === PAUSE_MS_MAX) await document.refreshContext();
    if (asEditor) {
      const target = jumpBefore(key, document.cursor) ?? (isInterrupted ? document.cursor : undefined);
      isInterrupted = false;
      if (target !== undefined) await document.moveTo(target);
      await delay(Math.max(0, pauseMs - lastKeyMs));
    }
    const start = performance.now();
    for (const patch of key) await document.edit(...patch);
    const { report } = await document.complete();
    const ms = (lastKeyMs = performance.now() - start);
    if (!report) return undefined;
    const { promptTokensComputed: computed, promptTokensReused, tokensGenerated: generated, milliseconds } = report;
    const firstTokenMs = ms - (milliseconds - (report.firstTokenMilliseconds ?? milliseconds));
    const wasCached = report.typedThrough ?? false;
    const wasShort = report.shortPrompt;
    return { promptTokens: computed + promptTokensReused, computed, generated, wasCached, wasShort, firstTokenMs, ms };
  };
  return Object.assign(press, { interrupt, warmUp });
}

/**
 * As an editor it has llama.vscode's result cache, and its prefetch of the suggestion after one at a line's end.
 * That prefetch is given all the time it wants, although a real key would often have to wait behind it.
 */
export function baselineTypist(server: LlamaServer, trace: Trace, { asEditor }: Manner): Typist {
  let text = trace.startText;
  const results = new LRUCache<string, string>({ max: BASELINE_RESULTS_KEPT });
  const ask = async (window: InfillWindow): Promise<{ suggestion: string; sample: Sample }> => {
    const start = performance.now();
    const known = asEditor ? typedThrough(window, results) : undefined;
    if (known !== undefined) {
      const sample = { promptTokens: 0, computed: 0, generated: 0, wasCached: true, firstTokenMs: 0, ms: 0 };
      return { suggestion: known, sample };
    }
    const { content, tokens_evaluated: promptTokens, timings } = await server.infill(window, SUGGESTION_TOKENS);
    const ms = performance.now() - start;
    results.set(JSON.stringify(window), content);
    const counts = { promptTokens, computed: timings.prompt_n, generated: timings.predicted_n };
    return {
      suggestion: content,
      sample: { ...counts, wasCached: false, firstTokenMs: ms - timings.predicted_ms, ms },
    };
  };

  return async (key, isAsked = true) => {
    text = key.reduce(applyPatch, text);
    if (!isAsked) return undefined;
    const [position = 0, , inserted = ""] = key.at(-1) ?? [];
    const cursor = position + inserted.length;
    const window = infillWindow(text, cursor);
    const { suggestion, sample } = await ask(window);
    if (asEditor && suggestion.trim() !== "" && /^[ \t]*(\n|$)/.test(window.input_suffix)) {
      await ask(infillWindow(applyPatch(text, [cursor, 0, suggestion]), cursor + suggestion.length));
    }
    return sample;
  };
}

function typedThrough(window: InfillWindow, results: LRUCache<string, string>): string | undefined {
  for (let length = window.prompt.length; length >= 0; length--) {
    const result = results.get(JSON.stringify({ ...window, prompt: window.prompt.slice(0, length) }));
    const typed = window.prompt.slice(length);
    if (result?.startsWith(typed) && result.length > typed.length) return result.slice(typed.length);
  }
  return undefined;
}

export async function replay(typist: Typist, keys: Patch[][]): Promise<(Sample | undefined)[]> {
  const samples = [];
  for (const key of keys) samples.push(await typist(key));
  return samples;
}
