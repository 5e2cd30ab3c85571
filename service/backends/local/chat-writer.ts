import { Mutex } from "async-mutex";
import type { Engine, ModelInfo } from "../../engine/engine";
import type { Templates } from "../../engine/templates";
import type { ChatAnswer } from "../../protocol/chat";
import type { Generated } from "../../protocol/serving";
import type { Settings } from "../../protocol/settings";
import type { ChatJob } from "../backend";
import { answerBudgetOf } from "../chat/answer-budget";
import { checkedCalls } from "../chat/calls";
import type { ServedJob } from "../served-backend";
import { templateFormat } from "./answer-format";
import { ChatPrompter } from "./chat-prompter";
import { Reply, type ReplyParts } from "./reply";
import { samplingOf, seedOf } from "./sampling";
import { planServedReply } from "./served-reply";

export interface ChatWriterOptions extends Pick<ReplyParts, "scheduler" | "clock"> {
  engine: Pick<Engine, "tokenize" | "addGrammar" | "removeGrammar">;
  templates: Templates;
  info: ModelInfo;
  modelName: string;
  contextTokens: number;
}

/** Begins one model's answers. */
export class LocalChatWriter {
  private lazyPrompter?: ChatPrompter;
  /** Tokenizing shares the engine's few threads with steps, so a crowd's prompts must not all be ahead of a key. */
  private readonly planning = new Mutex();

  constructor(private readonly options: ChatWriterOptions) {}

  /** Made on first use: most completion models never chat. */
  private get prompter(): ChatPrompter {
    const { engine, info, templates } = this.options;
    return (this.lazyPrompter ??= new ChatPrompter(engine, info, templates));
  }

  async countTokens(text: string): Promise<number> {
    return (await this.prompter.tokenizer.encodeText(text)).length;
  }

  async begin(job: ChatJob, settings: Settings): Promise<Reply<ChatAnswer>> {
    const { info, modelName: model, clock, contextTokens } = this.options;
    const { tokenizer } = this.prompter;
    const { thinkingTokens, reservedTokens } = answerBudgetOf(settings, contextTokens, job.thinking);
    const prompt = await this.prompter.build(job, contextTokens - reservedTokens);
    const { tokens, rendering, messagesLeftOut, shortened } = prompt;
    const format = await templateFormat(rendering, {
      ...job,
      tokenizer,
      clock,
      requiresCall: job.toolChoice === "required",
      continues: Boolean(job.answerStart),
      check: (written) => checkedCalls(written, job),
    });
    // A call must repeat paths and code exactly.
    const repeatPenalty = job.tools?.length ? 1 : settings["chat.repeatPenalty"];
    return new Reply(
      { ...this.options, tokenizer },
      {
        owner: job.owner,
        priority: "chat",
        prompt: tokens,
        endings: new Set(info.chat.endings),
        format,
        thinkingTokens,
        lengthMax: Math.min(contextTokens, tokens.length + thinkingTokens + settings["chat.maxTokens"]),
        sampling: samplingOf(settings, { repeatPenalty }),
        seed: seedOf(),
        resultOf: (answer, { promptMs: _, writingMs: __, ...tally }) => ({
          ...answer,
          report: { model, ...tally, contextTokens, messagesLeftOut, shortened },
        }),
      },
    );
  }

  /** The result is undefined if it is stopped. */
  async beginServed(job: ServedJob, settings: Settings): Promise<Reply<Generated | undefined>> {
    const { prompter } = this;
    const plan = await this.planning.runExclusive(() => planServedReply(job, { ...this.options, prompter, settings }));
    return new Reply({ ...this.options, tokenizer: prompter.tokenizer }, plan);
  }
}
