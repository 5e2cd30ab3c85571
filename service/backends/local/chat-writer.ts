import { randomInt } from "node:crypto";
import type { Clock } from "../../base/clock";
import type { Engine, ModelInfo } from "../../engine/engine";
import type { ChatAnswer } from "../../protocol/chat";
import type { Settings } from "../../protocol/settings";
import type { Usage } from "../../scheduling/generation";
import type { Scheduler } from "../../scheduling/scheduler";
import type { ChatJob } from "../backend";
import { answerBudgetOf } from "../chat/answer-budget";
import { AnswerText } from "../chat/answer-text";
import { ThinkingSplitter, thinkingTagsOf } from "../chat/thinking";
import { ChatGeneration, type ChatGenerationOptions } from "./chat-generation";
import { ChatPrompter } from "./chat-prompter";

export interface ChatWriterOptions {
  engine: Pick<Engine, "tokenize">;
  info: ModelInfo;
  modelName: string;
  scheduler: Pick<Scheduler, "run">;
  clock: Pick<Clock, "nowMs">;
  contextTokens: number;
}

/** An answer in the making. It outlives its engine process, so it can move between the card and the CPU. */
export interface Reply {
  readonly isFinished: boolean;
  /** Writes until it has finished or `signal` aborts. */
  advance(signal: AbortSignal): Promise<void>;
  conclude(): ChatAnswer;
}

/** Answers conversations on one model. */
export class LocalChatWriter {
  private lazyPrompter?: ChatPrompter;

  constructor(private readonly options: ChatWriterOptions) {}

  /** Made on first use: most completion models never chat. */
  private get prompter(): ChatPrompter {
    return (this.lazyPrompter ??= new ChatPrompter(this.options.engine, this.options.info));
  }

  async countTokens(text: string): Promise<number> {
    return (await this.prompter.tokenizer.encodeText(text)).length;
  }

  async begin(job: ChatJob, settings: Settings): Promise<Reply> {
    const { info, modelName, scheduler, clock, contextTokens } = this.options;
    const { tokenizer } = this.prompter;
    const { thinkingTokens, reservedTokens } = answerBudgetOf(settings, contextTokens, job.thinking);
    const prompt = await this.prompter.build(job, contextTokens - reservedTokens);

    const tags = thinkingTagsOf(info.chat.template);
    const room = contextTokens - prompt.tokens.length;
    const answer = new AnswerText(job.onProgress);
    // Timed from pick to pick, so that neither the prompt nor a pause counts.
    const writing = { picks: 0, ms: 0, lastPickMs: NaN };
    const generation = new ChatGeneration({
      prompt: prompt.tokens,
      vocabulary: tokenizer.vocabulary,
      endings: new Set(info.chat.endings),
      splitter: new ThinkingSplitter(tags, prompt.text),
      closeThinking: await tokenizer.encodeFragment(`\n${tags.close}\n\n`),
      thinkingTokens,
      lengthMax: prompt.tokens.length + Math.min(room, thinkingTokens + settings["chat.maxTokens"]),
      sampling: samplingOf(settings),
      nextSeed: () => randomInt(2 ** 31),
      onDelta: (delta) => answer.add(delta),
      onPick: () => {
        const nowMs = clock.nowMs();
        if (!Number.isNaN(writing.lastPickMs)) {
          writing.picks++;
          writing.ms += nowMs - writing.lastPickMs;
        }
        writing.lastPickMs = nowMs;
      },
    });

    let usage: Usage | undefined;
    return {
      get isFinished() {
        return generation.finished;
      },
      async advance(signal) {
        writing.lastPickMs = NaN;
        const latest = await scheduler.run({ generation, owner: job.owner, priority: "chat", signal });
        if (!usage?.promptTokensComputed) usage = latest;
      },
      conclude() {
        generation.end("stopped");
        tokenizer.remember(generation.tokens);
        const { generated, tokens, ending = "stopped" } = generation;
        const { promptTokensComputed = 0, promptTokensReused = 0 } = usage ?? {};
        const report = {
          model: modelName,
          promptTokensComputed,
          promptTokensReused,
          tokensGenerated: generated,
          tokensPerSecond: writing.ms > 0 ? (1000 * writing.picks) / writing.ms : 0,
          tokensInContext: tokens.length,
          contextTokens,
          messagesLeftOut: prompt.messagesLeftOut,
          shortened: prompt.shortened,
        };
        return { ...answer.written, ending, report };
      },
    };
  }
}

function samplingOf(settings: Settings): ChatGenerationOptions["sampling"] {
  return {
    temperature: settings["chat.temperature"],
    topK: settings["chat.temperature"] === 0 ? 1 : settings["chat.topK"],
    topP: settings["chat.topP"],
    minP: settings["chat.minP"],
    repeatPenalty: settings["chat.repeatPenalty"],
  };
}
