// Where llama-server and vLLM go beyond the OpenAI API, each in its own way.
import * as z from "zod";
import type { Bytes, Token } from "../../engine/engine";
import { textOf } from "../../engine/vocabulary";
import type { Settings } from "../../protocol/settings";
import type { Connection } from "./connection";

export interface Spelled {
  id: Token;
  piece: Bytes;
}

export interface Dialect {
  /** With `isTemplate`, markers in the text are read as markers, and the tokens that start a prompt are added. */
  tokenize(text: string, isTemplate?: boolean): Promise<Spelled[]>;
  /** The fields that ask for the likeliest tokens, with markers shown and not skipped. */
  greedy(markers: ReadonlyMap<string, Token>): object;
  /** The fields that make the output begin with `word`. */
  beginningWith(word: string): object;
  chatting(settings: Settings, thinkingTokens: number): object;
  /** Neither of these sends any text of the user's. */
  callsTools(): Promise<boolean>;
  /** How the template starts an answer. Empty if the server parts thinking from the answer anyway. */
  answerOpening(thinking: boolean): Promise<string>;
}

const PROBE = "A question";

const llamaProperties = z.object({
  chat_template_caps: z.object({ supports_tools: z.boolean(), supports_tool_calls: z.boolean() }),
});

const llamaTokens = z.object({
  tokens: z.array(z.object({ id: z.int(), piece: z.union([z.string(), z.array(z.int())]) })),
});

export function llamaServer(connection: Connection, model: string): Dialect {
  return {
    async tokenize(content, isTemplate = false) {
      const body = { model, content, with_pieces: true, add_special: isTemplate, parse_special: isTemplate };
      const { tokens } = await connection.json("/tokenize", llamaTokens, body);
      return tokens.map(({ id, piece }) => ({ id, piece: Buffer.from(piece).toString("latin1") }));
    },
    // Counts come with every token, since a suggestion seldom waits for the stream's end.
    greedy: (markers) => ({
      samplers: ["top_k"],
      top_k: 1,
      preserved_tokens: [...markers.keys()],
      cache_prompt: true,
      timings_per_token: true,
    }),
    beginningWith: (word) => ({ grammar: `root ::= "${escaped(word)}" .*` }),
    chatting: (settings, thinkingTokens) => ({
      min_p: settings["chat.minP"],
      repeat_penalty: settings["chat.repeatPenalty"],
      timings_per_token: true,
      ...(thinkingTokens > 0 && { reasoning_budget_tokens: thinkingTokens }),
      // Even if it was started with `--reasoning-format none`.
      reasoning_format: "deepseek",
    }),
    async callsTools() {
      const can = (await connection.probe(`/props?model=${encodeURIComponent(model)}`, llamaProperties))
        ?.chat_template_caps;
      return can?.supports_tools === true && can.supports_tool_calls;
    },
    answerOpening: () => Promise.resolve(""),
  };
}

const vllmTokens = z.object({ tokens: z.array(z.int()), token_strs: z.array(z.string()) });

export async function vllm(connection: Connection, model: string): Promise<Dialect> {
  const tokenize = (prompt: string, add_special_tokens: boolean): Promise<z.infer<typeof vllmTokens>> =>
    connection.json("/tokenize", vllmTokens, { model, prompt, add_special_tokens, return_token_strs: true });
  // It names tokens as the vocabulary file does, and there are two ways to write a space in one.
  const isByteLevel = (await tokenize("a b", false)).token_strs.join("").includes("Ġ");
  const pieceOf = isByteLevel ? fromByteLevel : fromSentencePiece;
  const messages = [{ role: "user", content: PROBE }];
  const openings = new Map<boolean, string>();
  return {
    async tokenize(text, isTemplate = false) {
      const { tokens, token_strs: names } = await tokenize(text, isTemplate);
      return tokens.map((id, index) => ({ id, piece: pieceOf(names[index] ?? "") }));
    },
    // A penalty that is not given comes from the model's own configuration.
    greedy: (markers) => ({ repetition_penalty: 1, skip_special_tokens: false, stop_token_ids: [...markers.values()] }),
    beginningWith: (word) => ({ structured_outputs: { regex: `${escaped(word)}(.|\\n)*` } }),
    // Its repeat penalty would count the whole prompt. It refuses min_p beside speculative decoding, and a thinking
    // budget without a reasoning parser, and tells of neither beforehand.
    // Some models' tags for thinking are special tokens, which it would drop.
    chatting: () => ({ skip_special_tokens: false }),
    async callsTools() {
      // It says nowhere whether it was started with a tool parser, but refuses tools without one.
      const tools = [{ type: "function", function: { name: "probe", parameters: { type: "object", properties: {} } } }];
      const body = { model, messages, tools, tool_choice: "auto", max_tokens: 1 };
      return (
        (await connection.probe("/v1/chat/completions", z.object({ choices: z.array(z.unknown()) }), body)) !==
        undefined
      );
    },
    async answerOpening(thinking) {
      const known = openings.get(thinking);
      if (known !== undefined) return known;
      const body = { model, messages, return_token_strs: true, chat_template_kwargs: { enable_thinking: thinking } };
      const names = (await connection.probe("/tokenize", vllmTokens, body))?.token_strs ?? [];
      const opening = textOf(names.map(pieceOf).join("")).split(PROBE).at(-1) ?? "";
      openings.set(thinking, opening);
      return opening;
    },
  };
}

/** In a form that grammars and regular expressions share. */
function escaped(word: string): string {
  return word.replaceAll(
    /[^\P{ASCII}a-zA-Z]/gu,
    (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`,
  );
}

/** A byte-level vocabulary writes the bytes that do not print as the characters from U+0100 on. */
const UNPRINTED = Array.from({ length: 256 }, (_, byte) => String.fromCharCode(byte)).filter(
  (byte) => !/[!-~\xa1-\xac\xae-\xff]/.test(byte),
);

function fromByteLevel(name: string): Bytes {
  const isAddedToken = /[^!-~\xa1-\xac\xae-\u0143]/.test(name);
  if (isAddedToken) return Buffer.from(name).toString("latin1");
  return name.replaceAll(/[\u0100-\u0143]/g, (character) => UNPRINTED[character.charCodeAt(0) - 0x100] ?? "");
}

function fromSentencePiece(name: string): Bytes {
  const byte = /^<0x([0-9A-F]{2})>$/.exec(name)?.[1];
  return (byte ? Buffer.from(byte, "hex") : Buffer.from(name.replaceAll("▁", " "))).toString("latin1");
}
