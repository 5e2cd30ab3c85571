import type { Clock } from "../../base/clock";
import { textOf } from "../../engine/vocabulary";
import type { RawCall } from "../../engine/templates";
import type { Usage } from "../../scheduling/generation";
import {
  type CompletionJob,
  type CompletionOutput,
  type CompletionWriter,
  withoutHealing,
  type Written,
} from "../backend";
import { cutBefore, stopsInDoubt } from "../confidence";
import { readBack } from "../prompt-record";
import type { Dialect } from "./dialects";
import type { ServedVocabulary } from "./vocabulary";

/** A token or a few, in one shape for both servers. */
export interface Chunk {
  text: string;
  /** Only where the server separates it from the answer. */
  thinking: string;
  /** Pieces of tool calls. Those with one index belong together. */
  calls: (RawCall & { index: number })[];
  /** 1 unless probabilities were asked for. */
  probability: number;
  ending?: "stop" | "length";
  /** So far. */
  usage?: Usage;
}

export interface StreamingModel {
  dialect: Dialect;
  vocabulary: ServedVocabulary;
  stream(path: string, body: object, signal: AbortSignal): AsyncIterable<Chunk>;
  noteAnswer(): void;
}

interface Streamed extends Written {
  usage: Usage;
  firstTokenAtMs?: number;
}

/** Gets a suggestion's raw text from a server, healed and cut where the local model's would be. */
export class RemoteCompletionWriter implements CompletionWriter {
  constructor(
    private readonly model: StreamingModel,
    private readonly clock: Pick<Clock, "nowMs">,
  ) {}

  async write(job: CompletionJob): Promise<CompletionOutput | undefined> {
    const { tokens } = withoutHealing(job.prompt);
    const { usage, firstTokenAtMs, ...best } = await this.stream(job);
    if (job.signal.aborted) return undefined;
    this.model.noteAnswer();
    return {
      best,
      alternatives: [],
      usage,
      promptTokens: tokens.length,
      firstTokenAtMs,
      // Output arrives as text, so only the prompt is read back from tokens.
      readBack: () => {
        const prompt = readBack(
          { tokens, promptLength: tokens.length },
          usage.promptTokensReused,
          this.model.vocabulary,
        );
        return {
          tokens: { ...prompt.tokens, generated: usage.tokensGenerated },
          parts: [...prompt.parts, { use: "generated", isMarker: false, text: best.output }],
        };
      },
    };
  }

  private async stream(job: CompletionJob): Promise<Streamed> {
    const { dialect, vocabulary } = this.model;
    const { maxTokens, minConfidence, isComplete, isStranded = () => false, signal } = job;
    const { tokens, word } = job.prompt;
    const streamUnhealed = (): Promise<Streamed> => this.stream({ ...job, prompt: withoutHealing(job.prompt) });
    const spelling = textOf(vocabulary.spell(word));
    // A server can be held only to whole characters.
    if (spelling.includes("\uFFFD")) return streamUnhealed();

    const body = {
      prompt: tokens,
      max_tokens: word.length + maxTokens,
      temperature: 0,
      ...dialect.greedy(vocabulary.markersByName),
      ...(spelling && dialect.beginningWith(spelling)),
      ...(minConfidence > 0 && { logprobs: 1 }),
    };
    const usage = { promptTokensComputed: tokens.length, promptTokensReused: 0, tokensGenerated: 0 };
    const result: Streamed = { usage, output: "" };
    let written = "";
    let probability = 1;
    for await (const chunk of this.model.stream("/v1/completions", body, signal)) {
      result.usage = chunk.usage ?? result.usage;
      // Both servers give a token's probability among all tokens, which says little of one that had to spell the word.
      if (written.length >= spelling.length) probability *= chunk.probability;
      written += chunk.text;
      // vLLM lifts the constraint while it takes a reasoning model to be thinking.
      if (!written.startsWith(spelling.slice(0, written.length))) return streamUnhealed();
      if (written.length > spelling.length) result.firstTokenAtMs ??= this.clock.nowMs();
      const sure = cutBefore(chunk.text, result.output);
      if (stopsInDoubt({ probability, minConfidence, isStranded: () => isStranded(sure) }))
        return { ...result, output: sure, ending: "doubt" };

      result.output = written.slice(spelling.length);
      if (chunk.ending === "stop" || isComplete(result.output)) return { ...result, ending: "natural" };
    }
    return { ...result, ending: "limit" };
  }
}
