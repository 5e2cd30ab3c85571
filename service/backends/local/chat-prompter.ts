import { PilotlightError } from "../../base/errors";
import type { Engine, ModelInfo, Token } from "../../engine/engine";
import { textOf } from "../../engine/vocabulary";
import type { Message } from "../../protocol/chat";
import { type ThinkingTags, thinkingTagsOf } from "../chat/thinking";
import { firstKept, sizeConversation, type Turn, turnsOf } from "../chat/window";
import { ChatTemplate } from "./chat-template";
import { PromptTokenizer } from "./prompt-tokenizer";

export interface Conversation {
  system: string;
  messages: Message[];
  thinking: boolean;
  answerStart?: string;
}

export interface Prompt {
  text: string;
  tokens: Token[];
  messagesLeftOut: number;
  shortened: string[];
}

/** Turns a conversation into a prompt that fits. */
export class ChatPrompter {
  readonly tokenizer: PromptTokenizer;
  private readonly template: ChatTemplate;
  private readonly tags: ThinkingTags;

  constructor(engine: Pick<Engine, "tokenize">, info: Pick<ModelInfo, "vocabulary" | "chat">) {
    this.tokenizer = new PromptTokenizer(engine, info);
    const { vocabulary } = this.tokenizer;
    const textOfToken = (token?: Token): string => (token === undefined ? "" : textOf(vocabulary.piece(token)));
    this.tags = thinkingTagsOf(info.chat.template);
    const { begin, end } = vocabulary.roles;
    this.template = new ChatTemplate({
      source: info.chat.template,
      beginText: textOfToken(begin),
      endText: textOfToken(end),
    });
  }

  async build({ system, messages, thinking, answerStart }: Conversation, tokensMax: number): Promise<Prompt> {
    const { tokenizer } = this;
    const render = async (turns: Turn[]): Promise<Pick<Prompt, "text" | "tokens">> => {
      const all: Turn[] = system === "" ? turns : [{ role: "system", content: system }, ...turns];
      let text = this.template.render(
        all.map((turn) => ({ ...turn, content: tokenizer.protect(turn.content) })),
        thinking,
      );
      // Some templates open the model's thinking whatever they are told.
      if (answerStart && text.trimEnd().endsWith(this.tags.open)) text += `${this.tags.close}\n\n`;
      text += tokenizer.protect(answerStart ?? "");
      return { text, tokens: await tokenizer.encode(text) };
    };
    const count = async (text: string): Promise<number> => (await tokenizer.encodeText(text)).length;

    const budget = tokensMax - (await render([{ role: "user", content: "?" }])).tokens.length;
    const conversation = await sizeConversation(messages, budget, count);
    if (!conversation) throw tooLong(budget);
    const { sized, shortened } = conversation;

    for (let start = firstKept(sized, budget); start < sized.length; start++) {
      if (sized[start]?.role !== "user") continue;
      const prompt = await render(turnsOf(sized.slice(start)));
      if (prompt.tokens.length <= tokensMax) return { ...prompt, messagesLeftOut: start, shortened };
    }
    throw tooLong(budget);
  }
}

function tooLong(budget: number): PilotlightError {
  return new PilotlightError("request-too-large", {
    problem: `The question is longer than the ${Math.max(0, budget)} tokens that the context has room for.`,
    remedy:
      'Shorten it, or raise "engine.chatContextTokens" ("engine.contextTokens" if chat and completion share a model).',
  });
}
