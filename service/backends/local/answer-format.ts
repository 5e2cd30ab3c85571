// How a model's output is steered and read: by its chat template, or as plain text.
import type { Rendered, Rendering } from "../../engine/templates";
import type { ChatJob } from "../backend";
import { KNOWN_TAGS, openedIn, ThinkingSplitter } from "../chat/thinking";
import { AnswerReader, type AnswerReaderOptions } from "./answer-reader";
import { type CallGrammar, callGrammarOf, callStartOf, thinkingTagsOf } from "./call-grammar";
import type { ChatGenerationOptions } from "./chat-generation";
import type { PromptTokenizer } from "./prompt-tokenizer";

export interface AnswerFormat
  extends
    Pick<ChatGenerationOptions, "stops" | "splitter" | "closeThinking" | "callStart" | "requiredCall">,
    Disposable {
  constraint?: CallGrammar;
  reader: Pick<AnswerReader, "add" | "catchUp" | "finish" | "hasEnoughCalls">;
}

export interface TemplateFormatOptions extends Omit<AnswerReaderOptions, "rendering">, Pick<ChatJob, "tools"> {
  tokenizer: PromptTokenizer;
  requiresCall: boolean;
}

/** It takes `rendering` over, and disposes of it even if it fails. */
export async function templateFormat(rendering: Rendering, options: TemplateFormatOptions): Promise<AnswerFormat> {
  const { tokenizer, requiresCall } = options;
  const tags = thinkingTagsOf(rendering);
  const callStart = callStartOf(rendering);
  try {
    return {
      stops: rendering.stops,
      splitter: new ThinkingSplitter(tags, openedIn(rendering.generationPrompt, tags)),
      closeThinking: await tokenizer.encodeFragment(closingOf(rendering, options)),
      callStart,
      requiredCall:
        requiresCall && callStart ? { text: callStart, tokens: await tokenizer.encodeFragment(callStart) } : undefined,
      constraint: await callGrammarOf(rendering, tokenizer),
      reader: new AnswerReader({ ...options, rendering }),
      [Symbol.dispose]: () => rendering[Symbol.dispose](),
    };
  } catch (error) {
    rendering[Symbol.dispose]();
    throw error;
  }
}

export function plainFormat(onProgress: ChatJob["onProgress"]): AnswerFormat {
  let [text, unsent] = ["", ""];
  const send = (): void => {
    if (unsent !== "") onProgress({ text: unsent, thinking: "" });
    unsent = "";
  };
  return {
    stops: [],
    splitter: new ThinkingSplitter([]),
    closeThinking: [],
    reader: {
      hasEnoughCalls: false,
      add(more) {
        // All of a run's tokens go in one message.
        if (unsent === "") queueMicrotask(send);
        text += more;
        unsent += more;
      },
      catchUp: () => Promise.resolve(),
      finish() {
        send();
        return Promise.resolve({ text, thinking: "" });
      },
    },
    [Symbol.dispose]: () => undefined,
  };
}

/** What ends the model's thinking for it. */
function closingOf({ thinkingStart, thinkingEnds: [end = ""] }: Rendered, { tools }: Pick<ChatJob, "tools">): string {
  if (end.trim().startsWith("</")) return `\n${end.trim()}\n\n`;
  // gpt-oss names what comes next, and would only think again if it were left to choose.
  const known = tools?.length ? undefined : KNOWN_TAGS.find(({ open }) => open === thinkingStart);
  return known?.close[0] ?? end;
}
