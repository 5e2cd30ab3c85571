import type { Clock } from "../../base/clock";
import { messageOf, PilotlightError } from "../../base/errors";
import type { Engine } from "../../engine/engine";
import { isBackendFault } from "../../engine/explain";
import type { ChatAnswer } from "../../protocol/chat";
import type { Usage } from "../../scheduling/generation";
import type { Submission } from "../../scheduling/job";
import type { Scheduler } from "../../scheduling/scheduler";
import type { AnswerFormat } from "./answer-format";
import { ChatGeneration, type ChatGenerationOptions } from "./chat-generation";
import type { PromptTokenizer } from "./prompt-tokenizer";

export interface ReplyParts {
  engine: Pick<Engine, "addGrammar" | "removeGrammar">;
  scheduler: Pick<Scheduler, "run">;
  clock: Pick<Clock, "nowMs">;
  tokenizer: PromptTokenizer;
}

export interface ReplyPlan<Result>
  extends
    Pick<Submission, "owner" | "priority">,
    Pick<
      ChatGenerationOptions,
      "prompt" | "endings" | "cutAt" | "thinkingTokens" | "lengthMax" | "instalmentTokens" | "sampling" | "seed"
    > {
  format: AnswerFormat;
  resultOf: (answer: ChatAnswer, tally: Tally) => Result;
}

export interface Tally extends Usage {
  tokensInContext: number;
  tokensPerSecond: number;
  /** Until the first pick, and from there to the last. */
  promptMs: number;
  writingMs: number;
}

let grammarsMade = 0;

/** An answer in the making. It outlives its engine process, so it can move between the card and the CPU. */
export class Reply<Result> implements Disposable {
  private readonly generation: ChatGeneration;
  private readonly grammarId = grammarsMade++;
  /** Timed from pick to pick, so that neither the prompt nor a pause counts. */
  private readonly writing = { picks: 0, ms: 0, lastPickMs: NaN };
  private readonly startMs: number;
  private promptMs?: number;
  private usage?: Usage;

  constructor(
    private readonly parts: ReplyParts,
    private readonly plan: ReplyPlan<Result>,
  ) {
    const { format } = plan;
    this.startMs = parts.clock.nowMs();
    this.generation = new ChatGeneration({
      ...plan,
      ...format,
      vocabulary: parts.tokenizer.vocabulary,
      constraint: format.constraint && { grammar: this.grammarId, opening: format.constraint.opening },
      onText: (text) => format.reader.add(text),
      isEnough: () => format.reader.hasEnoughCalls,
      onPick: () => this.notePick(),
    });
  }

  get isFinished(): boolean {
    return this.generation.ending !== undefined;
  }

  /** Writes until it has finished or `signal` aborts. */
  async advance(signal: AbortSignal): Promise<void> {
    const { generation, grammarId } = this;
    const { engine, scheduler } = this.parts;
    const { owner, priority, format } = this.plan;
    // Each time, since the engine's process may be a new one.
    if (format.constraint) await engine.addGrammar(grammarId, format.constraint.grammar).catch(explainGrammarFault);
    try {
      do {
        this.writing.lastPickMs = NaN;
        generation.beginInstalment();
        const latest = await scheduler.run({ generation, owner, priority, signal });
        if (!this.usage?.promptTokensComputed) this.usage = latest;
      } while (!this.isFinished && !signal.aborted);
    } finally {
      if (format.constraint) await engine.removeGrammar(grammarId).catch(() => undefined);
    }
    if (!this.isFinished) await format.reader.catchUp();
  }

  async conclude(): Promise<Result> {
    const { generation, writing, promptMs = 0 } = this;
    const { prompt, format, resultOf } = this.plan;
    generation.end("stopped");
    const { generated, tokens, ending = "stopped" } = generation;
    this.parts.tokenizer.remember(tokens, prompt.length);
    const { promptTokensComputed = 0, promptTokensReused = 0 } = this.usage ?? {};
    return resultOf(
      { ...(await format.reader.finish(generation.wasCut ? "limit" : ending)), ending },
      {
        promptTokensComputed,
        promptTokensReused,
        tokensGenerated: generated,
        tokensInContext: tokens.length,
        tokensPerSecond: writing.ms > 0 ? (1000 * writing.picks) / writing.ms : 0,
        promptMs,
        writingMs: writing.ms,
      },
    );
  }

  [Symbol.dispose](): void {
    this.plan.format[Symbol.dispose]();
  }

  private notePick(): void {
    const { writing } = this;
    const nowMs = this.parts.clock.nowMs();
    this.promptMs ??= nowMs - this.startMs;
    if (!Number.isNaN(writing.lastPickMs)) {
      writing.picks++;
      writing.ms += nowMs - writing.lastPickMs;
    }
    writing.lastPickMs = nowMs;
  }
}

function explainGrammarFault(error: unknown): never {
  if (isBackendFault(error)) throw error;
  throw new PilotlightError("bad-argument", {
    problem: `llama.cpp cannot hold the model to the schemas or the grammar (${messageOf(error)}).`,
    remedy: "Offer fewer or simpler tools, or correct the schema.",
  });
}
