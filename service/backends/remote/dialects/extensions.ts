// Where llama-server and vLLM go beyond the OpenAI API, each in its own way.
import * as z from "zod";
import type { Bytes, Token } from "../../../engine/engine";
import { textOf } from "../../../engine/vocabulary";
import type { Settings } from "../../../protocol/settings";
import { PROBE, PROBE_TOOLS, PROBE_TURNS, type Target } from "./dialect";
import { CHAT_PATH } from "./openai";

export interface Spelled {
  id: Token;
  piece: Bytes;
}

export interface Extensions {
  /** With `isTemplate`, markers in the text are read as markers, and the tokens that start a prompt are added. */
  tokenize(text: string, isTemplate?: boolean): Promise<Spelled[]>;
  /** The fields that ask for the likeliest tokens, with markers shown and not skipped. */
  greedy(markers: ReadonlyMap<string, Token>): object;
  /** The fields that make the output begin with `word`. */
  beginningWith(word: string): object;
  chatting(settings: Settings, thinkingTokens: number): object;
  chatLosses: string[];

  // None of these sends any text of the user's.
  /** For when the list of models does not tell it, as a gateway's may not. */
  contextTokens(): Promise<number | undefined>;
  callsTools(): Promise<boolean>;
  /** How the template starts an answer. Empty if the server parts thinking from the answer anyway. */
  answerOpening(thinking: boolean): Promise<string>;
}

const llamaProperties = z.object({
  chat_template_caps: z.object({ supports_tools: z.boolean(), supports_tool_calls: z.boolean() }),
});

const llamaContext = z.object({ default_generation_settings: z.object({ n_ctx: z.int().min(1) }) });

const llamaTokens = z.object({
  tokens: z.array(z.object({ id: z.int(), piece: z.union([z.string(), z.array(z.int())]) })),
});

const vllmTokens = z.object({
  tokens: z.array(z.int()),
  token_strs: z.array(z.string()),
  max_model_len: z.int().min(1).nullish(),
});
type VllmTokens = z.infer<typeof vllmTokens>;

/** Undefined unless the server lends its tokenizer as one of the two does. */
export async function findExtensions(target: Target): Promise<Extensions | undefined> {
  const { connection, model } = target;
  // Each ignores the other's fields.
  const text = "a b";
  const body = { model, content: text, with_pieces: true, prompt: text, return_token_strs: true };
  // llama-swap passes on what is not in the OpenAI API only under the model's own path.
  for (const root of ["", `/upstream/${model.split("/").map(encodeURIComponent).join("/")}`]) {
    const reply = await connection.probe(`${root}/tokenize`, z.union([vllmTokens, llamaTokens]), body);
    if (reply?.tokens.length) return "token_strs" in reply ? vllm(target, root, reply) : llamaServer(target, root);
  }
  return undefined;
}

function llamaServer({ connection, model }: Target, root: string): Extensions {
  const propertiesPath = `${root}/props?model=${encodeURIComponent(model)}`;
  return {
    async tokenize(content, isTemplate = false) {
      const body = { model, content, with_pieces: true, add_special: isTemplate, parse_special: isTemplate };
      const { tokens } = await connection.json(`${root}/tokenize`, llamaTokens, body);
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
    chatLosses: [],
    contextTokens: async () =>
      (await connection.probe(propertiesPath, llamaContext))?.default_generation_settings.n_ctx,
    async callsTools() {
      const can = (await connection.probe(propertiesPath, llamaProperties))?.chat_template_caps;
      return can?.supports_tools === true && can.supports_tool_calls;
    },
    answerOpening: () => Promise.resolve(""),
  };
}

/** `sample` has the tokens of a text with a space. */
function vllm({ connection, model }: Target, root: string, sample: VllmTokens): Extensions {
  const tokenize = (prompt: string, add_special_tokens: boolean): Promise<VllmTokens> =>
    connection.json(`${root}/tokenize`, vllmTokens, { model, prompt, add_special_tokens, return_token_strs: true });
  // It names tokens as the vocabulary file does, and there are two ways to write a space in one.
  const isByteLevel = sample.token_strs.join("").includes("Ġ");
  const pieceOf = isByteLevel ? fromByteLevel : fromSentencePiece;
  const messages = PROBE_TURNS;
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
    chatLosses: [
      '"chat.minP" and "chat.repeatPenalty" are left to the server, and "chat.thinkingTokens" only lengthens the limit.',
    ],
    contextTokens: () => Promise.resolve(sample.max_model_len ?? undefined),
    async callsTools() {
      // It says nowhere whether it was started with a tool parser, but refuses tools without one.
      const body = { model, messages, tools: PROBE_TOOLS, tool_choice: "auto", max_tokens: 1 };
      return (await connection.probe(CHAT_PATH, z.object({ choices: z.array(z.unknown()) }), body)) !== undefined;
    },
    async answerOpening(thinking) {
      const known = openings.get(thinking);
      if (known !== undefined) return known;
      const body = { model, messages, return_token_strs: true, chat_template_kwargs: { enable_thinking: thinking } };
      const names = (await connection.probe(`${root}/tokenize`, vllmTokens, body))?.token_strs ?? [];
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
