import type { Clock } from "../../base/clock";
import { textOf } from "../../engine/vocabulary";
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
import type { Dialect } from "./dialects/dialect";

export interface StreamingModel {
  dialect: Dialect;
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
          this.model.dialect.tokenizer.vocabulary,
        );
        return {
          tokens: { ...prompt.tokens, generated: usage.tokensGenerated },
          parts: [...prompt.parts, { use: "generated", isMarker: false, text: best.output }],
        };
      },
    };
  }

  private async stream(job: CompletionJob): Promise<Streamed> {
    // The first stream is closed by now, so that the second does not wait behind it on the server.
    return (await this.streamHealed(job)) ?? this.stream({ ...job, prompt: withoutHealing(job.prompt) });
  }

  /** Undefined if the output does not begin with the prompt's word. */
  private async streamHealed(job: CompletionJob): Promise<Streamed | undefined> {
    const { dialect } = this.model;
    const { maxTokens, minConfidence, isComplete, isStranded = () => false, signal } = job;
    const { tokens, word } = job.prompt;
    const spelling = textOf(dialect.tokenizer.vocabulary.spell(word));
    // A server can be held only to whole characters.
    if (spelling.includes("\uFFFD")) return undefined;

    const request = {
      tokens,
      start: spelling,
      maxTokens: word.length + maxTokens,
      wantsProbabilities: minConfidence > 0,
    };
    const usage = { promptTokensComputed: tokens.length, promptTokensReused: 0, tokensGenerated: 0 };
    const result: Streamed = { usage, output: "" };
    let written = "";
    let probability = 1;
    for await (const chunk of dialect.complete(request, signal)) {
      // Most servers count only at a stream's end, which a suggestion seldom waits for.
      const tokensGenerated = result.usage.tokensGenerated + (chunk.text ? 1 : 0);
      result.usage = chunk.usage ?? { ...result.usage, tokensGenerated };
      // Servers give a token's probability among all tokens, which says little of one that had to spell the word.
      if (written.length >= spelling.length) probability *= chunk.probability ?? 1;
      written += chunk.text;
      // Only a server that lends its tokenizer is held to the word, and vLLM not while it takes the model to be thinking.
      const hasStrayed = !written.startsWith(spelling.slice(0, written.length));
      if (hasStrayed || (chunk.ending && written.length < spelling.length)) return undefined;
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
