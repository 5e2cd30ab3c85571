// What holds a model to its template's format for tool calls, and to each tool's schema.
import type { Grammar, Token } from "../../engine/engine";
import type { Rendered } from "../../engine/templates";
import { literally } from "../../syntax/notations/pairs";
import { openedIn, type ThinkingTags } from "../chat/thinking";
import { type PromptTokenizer, unprotected } from "./prompt-tokenizer";

export interface CallGrammar {
  grammar: Grammar;
  /** The end of the prompt, if the grammar starts there. */
  opening: Token[];
}

/**
 * The text that starts a call, in a format that has one. Writing it for the model is how a call is required: llama.cpp's
 * own grammar for that allows any text first, where a small model may go on for ever.
 */
export function callStartOf({ triggers: [first] }: Rendered): string | undefined {
  return first?.kind === "word" ? first.text : undefined;
}

export function thinkingTagsOf({ thinkingStart: open, thinkingEnds: close }: Rendered): ThinkingTags[] {
  return open !== "" && close.length > 0 ? [{ open, close }] : [];
}

export function wholeOutputGrammar(rules: string): CallGrammar {
  const untriggered = { triggerPatterns: [], triggerTokens: [] };
  return {
    grammar: { rules, ...untriggered, thinkingStart: "", thinkingEnds: [], startsInThinking: false },
    opening: [],
  };
}

/** Undefined if there are no tools and no schema, or the format has nothing that marks the start of a call. */
export async function callGrammarOf(rendered: Rendered, tokenizer: PromptTokenizer): Promise<CallGrammar | undefined> {
  if (rendered.grammar === "") return undefined;
  const { triggers, thinkingStart, thinkingEnds, generationPrompt } = rendered;
  const isLazy = triggers.length > 0;
  const grammar: Grammar = {
    rules: unprotected(rendered.grammar),
    triggerPatterns: [],
    triggerTokens: [],
    // A grammar for the whole answer describes the thinking too.
    thinkingStart: isLazy ? thinkingStart : "",
    thinkingEnds,
    startsInThinking: isLazy && openedIn(generationPrompt, thinkingTagsOf(rendered)) !== undefined,
  };
  for (const { kind, text } of triggers) {
    // A pattern is searched for in the whole answer after each token, so a token of its own is much quicker.
    const token = kind === "word" ? tokenizer.markerNamed(text.trimEnd()) : undefined;
    if (token !== undefined) grammar.triggerTokens.push(token);
    else grammar.triggerPatterns.push({ word: literally(text), pattern: text, whole: `^(?:${text})$` }[kind]);
  }
  return { grammar, opening: isLazy ? [] : await tokenizer.encodeFragment(generationPrompt) };
}
