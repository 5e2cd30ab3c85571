import { PilotlightError } from "../../base/errors";
import { mapStrings } from "../../base/json";
import type { Engine, ModelInfo, Token } from "../../engine/engine";
import { UnusableForChat } from "../../engine/template-process";
import type { Rendering, RenderRequest, Template, Templates, Turn } from "../../engine/templates";
import { textOf } from "../../engine/vocabulary";
import type { ChatJob } from "../backend";
import { declarationsOf } from "../chat/calls";
import { sizeConversation } from "../chat/sizing";
import { turnsOf, windowOf, withoutOldest } from "../chat/window";
import { callStartOf } from "./call-grammar";
import { PromptTokenizer } from "./prompt-tokenizer";

export type Conversation = Pick<ChatJob, "system" | "messages" | "thinking" | "answerStart" | "tools" | "toolChoice">;

export interface RenderOptions
  extends
    Pick<RenderRequest, "thinking" | "continues">,
    Partial<Pick<RenderRequest, "toolChoice" | "parallelCalls" | "schema">>,
    Pick<ChatJob, "tools"> {}

export interface Prompt {
  /** The caller disposes of it. */
  rendering: Rendering;
  tokens: Token[];
  messagesLeftOut: number;
  shortened: string[];
}

/** Turns a conversation into a prompt that fits. */
export class ChatPrompter {
  readonly tokenizer: PromptTokenizer;

  constructor(
    engine: Pick<Engine, "tokenize">,
    private readonly info: Pick<ModelInfo, "vocabulary" | "chat">,
    private readonly templates: Templates,
  ) {
    this.tokenizer = new PromptTokenizer(engine, info);
  }

  async build(conversation: Conversation, tokensMax: number): Promise<Prompt> {
    const { tokenizer } = this;
    const count = async (text: string): Promise<number> => (await tokenizer.encodeText(text)).length;

    using bare = await this.renderWithin([{ role: "user", content: "?" }], conversation);
    const budget = tokensMax - (await tokenizer.encode(bare.prompt)).length;
    const { sized, shortened } = (await sizeConversation(conversation, budget, count)) ?? tooLong(budget, conversation);

    for (let kept = windowOf(sized, budget); ; kept = withoutOldest(kept) ?? tooLong(budget, conversation)) {
      const rendering = await this.renderWithin(turnsOf(kept), conversation);
      let tokens: Token[] | undefined;
      try {
        tokens = await tokenizer.encode(rendering.prompt);
        if (tokens.length <= tokensMax)
          return { rendering, tokens, messagesLeftOut: sized.length - kept.length, shortened };
      } finally {
        if (!tokens || tokens.length > tokensMax) rendering[Symbol.dispose]();
      }
    }
  }

  /** Renders exactly these turns. The caller disposes of the result. */
  async render(messages: Turn[], options: RenderOptions): Promise<Rendering> {
    const { thinking, continues, schema, tools: offered = [], toolChoice = "auto", parallelCalls = true } = options;
    const { templates } = this;
    if (this.info.chat.template === "") throw new UnusableForChat("has no chat template");
    const template = this.templateFor(offered.length > 0);
    const can = offered.length > 0 ? await templates.capabilitiesOf(template) : undefined;
    if (can?.callsTools === false && toolChoice !== "none")
      throw new UnusableForChat("has a chat template that takes no tools");

    const tools = can?.callsTools ? declarationsOf(offered) : [];
    const request = {
      ...mapStrings({ messages, tools }, (text) => this.tokenizer.protect(text)),
      parallelCalls: parallelCalls && toolChoice === "auto" && can?.parallelCalls === true,
      schema,
      thinking,
      continues,
      nowMs: Date.now(),
    };
    if (toolChoice !== "required") return templates.render(template, { ...request, toolChoice });
    const rendering = await templates.render(template, { ...request, toolChoice: "auto" });
    if (!can || callStartOf(rendering)) return rendering;
    rendering[Symbol.dispose]();
    return templates.render(template, { ...request, toolChoice });
  }

  private renderWithin(turns: Turn[], conversation: Conversation): Promise<Rendering> {
    const { system, answerStart } = conversation;
    const messages: Turn[] = [
      ...(system === "" ? [] : [{ role: "system" as const, content: system }]),
      ...turns,
      ...(answerStart ? [{ role: "assistant" as const, content: answerStart }] : []),
    ];
    return this.render(messages, { ...conversation, continues: Boolean(answerStart) });
  }

  private templateFor(hasTools: boolean): Template {
    const { vocabulary } = this.tokenizer;
    const { template, toolTemplate } = this.info.chat;
    const textOfToken = (token?: Token): string => (token === undefined ? "" : textOf(vocabulary.piece(token)));
    const { begin, end } = vocabulary.roles;
    return { source: (hasTools && toolTemplate) || template, beginText: textOfToken(begin), endText: textOfToken(end) };
  }
}

function tooLong(budget: number, { tools = [] }: Conversation): never {
  const beside = tools.length > 0 ? ` beside ${tools.length} tools` : "";
  throw new PilotlightError("request-too-large", {
    problem: `The question is longer than the ${Math.max(0, budget)} tokens that the context has room for${beside}.`,
    remedy:
      'Shorten it, or raise "engine.chatContextTokens" ("engine.contextTokens" if chat and completion share a model).',
  });
}
