import { randomInt } from "node:crypto";
import type { Clock } from "../../base/clock";
import { messageOf, PilotlightError } from "../../base/errors";
import type { Engine, ModelInfo } from "../../engine/engine";
import { isBackendFault } from "../../engine/explain";
import type { Rendered, Templates } from "../../engine/templates";
import type { ChatAnswer } from "../../protocol/chat";
import type { Settings } from "../../protocol/settings";
import type { Usage } from "../../scheduling/generation";
import type { Scheduler } from "../../scheduling/scheduler";
import type { ChatJob } from "../backend";
import { answerBudgetOf } from "../chat/answer-budget";
import { checkedCalls } from "../chat/calls";
import { KNOWN_TAGS, openedIn, ThinkingSplitter } from "../chat/thinking";
import { AnswerReader } from "./answer-reader";
import { callGrammarOf, callStartOf, thinkingTagsOf } from "./call-grammar";
import { ChatGeneration, type ChatGenerationOptions } from "./chat-generation";
import { ChatPrompter, type Prompt } from "./chat-prompter";

export interface ChatWriterOptions {
  engine: Pick<Engine, "tokenize" | "addGrammar" | "removeGrammar">;
  templates: Templates;
  info: ModelInfo;
  modelName: string;
  scheduler: Pick<Scheduler, "run">;
  clock: Pick<Clock, "nowMs">;
  contextTokens: number;
}

/** An answer in the making. It outlives its engine process, so it can move between the card and the CPU. */
export interface Reply extends Disposable {
  readonly isFinished: boolean;
  /** Writes until it has finished or `signal` aborts. */
  advance(signal: AbortSignal): Promise<void>;
  conclude(): Promise<ChatAnswer>;
}

/** Answers conversations on one model. */
export class LocalChatWriter {
  private lazyPrompter?: ChatPrompter;
  private grammarsMade = 0;

  constructor(private readonly options: ChatWriterOptions) {}

  /** Made on first use: most completion models never chat. */
  private get prompter(): ChatPrompter {
    const { engine, info, templates } = this.options;
    return (this.lazyPrompter ??= new ChatPrompter(engine, info, templates));
  }

  async countTokens(text: string): Promise<number> {
    return (await this.prompter.tokenizer.encodeText(text)).length;
  }

  async begin(job: ChatJob, settings: Settings): Promise<Reply> {
    const { contextTokens } = this.options;
    const { thinkingTokens, reservedTokens } = answerBudgetOf(settings, contextTokens, job.thinking);
    const prompt = await this.prompter.build(job, contextTokens - reservedTokens);
    return this.replyTo(prompt, thinkingTokens, job, settings).catch((error: unknown) => {
      prompt.rendering[Symbol.dispose]();
      throw error;
    });
  }

  private async replyTo(prompt: Prompt, thinkingTokens: number, job: ChatJob, settings: Settings): Promise<Reply> {
    const { engine, info, modelName, scheduler, clock, contextTokens } = this.options;
    const { tokenizer } = this.prompter;
    const { rendering } = prompt;
    const tags = thinkingTagsOf(rendering);
    const calls = await callGrammarOf(rendering, tokenizer);
    const callStart = job.toolChoice === "required" ? callStartOf(rendering) : undefined;
    const grammarId = this.grammarsMade++;
    const reader = new AnswerReader({
      rendering,
      clock,
      continues: Boolean(job.answerStart),
      check: (written) => checkedCalls(written, job),
      onProgress: job.onProgress,
    });
    const room = contextTokens - prompt.tokens.length;
    // Timed from pick to pick, so that neither the prompt nor a pause counts.
    const writing = { picks: 0, ms: 0, lastPickMs: NaN };
    const generation = new ChatGeneration({
      prompt: prompt.tokens,
      vocabulary: tokenizer.vocabulary,
      endings: new Set(info.chat.endings),
      stops: rendering.stops,
      splitter: new ThinkingSplitter(tags, openedIn(rendering.generationPrompt, tags)),
      constraint: calls && { grammar: grammarId, opening: calls.opening },
      closeThinking: await tokenizer.encodeFragment(closingOf(rendering, job)),
      requiredCall: callStart ? { text: callStart, tokens: await tokenizer.encodeFragment(callStart) } : undefined,
      thinkingTokens,
      lengthMax: prompt.tokens.length + Math.min(room, thinkingTokens + settings["chat.maxTokens"]),
      sampling: samplingOf(settings, job),
      nextSeed: () => randomInt(2 ** 31),
      onText: (text) => reader.add(text),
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
        // Each time, since the engine's process may be a new one.
        if (calls) await engine.addGrammar(grammarId, calls.grammar).catch(explainGrammarFault);
        try {
          const latest = await scheduler.run({ generation, owner: job.owner, priority: "chat", signal });
          if (!usage?.promptTokensComputed) usage = latest;
        } finally {
          if (calls) await engine.removeGrammar(grammarId).catch(() => undefined);
        }
        if (!generation.finished) await reader.catchUp();
      },
      async conclude() {
        generation.end("stopped");
        tokenizer.remember(generation.tokens, prompt.tokens.length);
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
        return { ...(await reader.finish(ending)), ending, report };
      },
      [Symbol.dispose]: () => rendering[Symbol.dispose](),
    };
  }
}

/** What ends the model's thinking for it. */
function closingOf({ thinkingStart, thinkingEnds: [end = ""] }: Rendered, { tools }: ChatJob): string {
  if (end.trim().startsWith("</")) return `\n${end.trim()}\n\n`;
  // gpt-oss names what comes next, and would only think again if it were left to choose.
  const known = tools?.length ? undefined : KNOWN_TAGS.find(({ open }) => open === thinkingStart);
  return known?.close[0] ?? end;
}

function explainGrammarFault(error: unknown): never {
  if (isBackendFault(error)) throw error;
  throw new PilotlightError("bad-argument", {
    problem: `llama.cpp cannot hold the model to the tools' schemas (${messageOf(error)}).`,
    remedy: "Offer fewer or simpler tools.",
  });
}

function samplingOf(settings: Settings, { tools }: ChatJob): ChatGenerationOptions["sampling"] {
  return {
    temperature: settings["chat.temperature"],
    topK: settings["chat.temperature"] === 0 ? 1 : settings["chat.topK"],
    topP: settings["chat.topP"],
    minP: settings["chat.minP"],
    // A call must repeat paths and code exactly.
    repeatPenalty: tools?.length ? 1 : settings["chat.repeatPenalty"],
  };
}
