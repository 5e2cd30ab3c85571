// Stand-ins for llama-server and vLLM. The replies follow llama-server's source, and vLLM's documentation and schemas.
import { once } from "node:events";
import { json } from "node:stream/consumers";
import { literally } from "../../service/syntax/notations/pairs";
import { mockHub } from "./mock-hub";

const MARKERS = ["<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>", "<|endoftext|>", "<|im_end|>", "<|begin|>"];
/** Words with their leading space, and any other byte alone, so that an accented letter is two tokens. */
export const PLAIN = / ?[a-zA-Z]+|[^]/g;
export const withMarkers = (markers) => new RegExp([...markers.map(literally), PLAIN.source].join("|"), "g");

const bytesOf = (text) => Buffer.from(text).toString("latin1");
const textOf = (bytes) => Buffer.from(bytes, "latin1").toString();

/** How a vocabulary file names a token. */
const NAMINGS = {
  "byte-level": (piece) =>
    piece.replaceAll(/[^!-~\xa1-\xac\xae-\xff]/g, (character) => {
      const byte = character.charCodeAt(0);
      return String.fromCharCode(256 + (byte <= 32 ? byte : byte <= 160 ? byte - 94 : 67));
    }),
  sentencepiece: (piece) =>
    /^[ -~]+$/.test(piece)
      ? piece.replaceAll(" ", "▁")
      : `<0x${Buffer.from(piece, "latin1").toString("hex").toUpperCase()}>`,
};

export class MockTeamServer {
  /** Each as `{ path, body, key, closed }`. */
  requests = [];
  /** What the model writes beyond a healed word: texts, `[text, probability]`, or for chat `{ thinking }` and `{ call, input }`. */
  script = ["end(item)", "\n"];
  /** If set, it is asked for each chat's script, given the request's body. */
  scriptFor;
  callsTools = true;
  /** How its chat template starts an answer. */
  opening = "assistant";
  /** In place of a stream's proper end. */
  endWith;
  /** In place of every answer. */
  intercept;
  obeysConstraints = true;
  model = "big-coder";
  contextTokens = 8192;
  /** Behind llama-swap, which names itself, tells no context, and has its own path for what OpenAI's API lacks. */
  isSwapped = false;
  markers = MARKERS;
  pieces = [...MARKERS];

  static async start(kind, { key, certificate, naming = "byte-level", moreMarkers = [] } = {}) {
    const markers = [...MARKERS, ...moreMarkers];
    const mock = Object.assign(new MockTeamServer(), {
      isVllm: kind === "vLLM",
      key,
      naming,
      markers,
      pieces: [...markers],
    });
    return Object.assign(mock, await mockHub(mock.handle, certificate));
  }

  to = (path) => this.requests.filter((request) => request.path === path);

  /** The last completion's prompt, with real markers in «guillemets». */
  get prompt() {
    const { prompt } = this.to("/v1/completions").at(-1).body;
    const spell = (id) => (id < this.markers.length ? bytesOf(`«${this.markers[id].slice(2, -2)}»`) : this.pieces[id]);
    return textOf(prompt.map(spell).join(""));
  }

  handle = async (request, response) => {
    const { url, headers, method } = request;
    const path = this.isSwapped ? url.replace(`/upstream/${this.model}/`, "/") : url;
    const body = method === "POST" ? await json(request) : undefined;
    const key = headers.authorization?.replace("Bearer ", "");
    this.requests.push({ path, body, key, closed: once(response, "close") });
    const reply = (value, status = 200) => response.writeHead(status).end(JSON.stringify(value));
    if (this.intercept) return this.intercept(response, reply);

    const isGuarded = this.isVllm ? path.startsWith("/v1") : path !== "/health";
    if (this.key && isGuarded && key !== this.key)
      return reply({ error: this.isVllm ? "Unauthorized" : { message: "Invalid API Key", code: 401 } }, 401);
    if (this.isSwapped && url === "/tokenize") return response.writeHead(404).end("404 page not found");
    if (path === "/health") return reply({});
    if (path === "/v1/models") return reply({ object: "list", data: [this.card()] });
    if (path.startsWith("/props") && !this.isVllm)
      return reply({
        chat_template_caps: { supports_tools: this.callsTools, supports_tool_calls: this.callsTools },
        default_generation_settings: { n_ctx: this.contextTokens },
      });
    if (body?.tools && !this.callsTools)
      return reply({ error: { message: "tools need --enable-auto-tool-choice" } }, 400);
    if (path === "/v1/chat/completions" && !body.stream) return reply({ choices: [{ message: { content: "Hi" } }] });
    if (path === "/tokenize") return reply(this.tokenize(body));
    if (path === "/v1/completions" || path === "/v1/chat/completions") return this.stream(body, response);
    reply({ detail: "Not Found" }, 404);
  };

  card() {
    if (this.isSwapped) return { id: this.model, object: "model", owned_by: "llama-swap" };
    return this.isVllm
      ? { id: this.model, object: "model", owned_by: "vllm", parent: null, max_model_len: this.contextTokens }
      : { id: this.model, object: "model", owned_by: "llamacpp", aliases: [], meta: { n_ctx: this.contextTokens } };
  }

  tokenize(body) {
    const [text, addsStart, readsMarkers] = this.isVllm
      ? [body.prompt ?? body.messages[0].content + this.opening, body.add_special_tokens ?? true, true]
      : [body.content, body.add_special ?? false, body.parse_special ?? true];
    const pieces = [
      ...(addsStart ? ["<|begin|>"] : []),
      ...(bytesOf(text).match(readsMarkers ? withMarkers(this.markers) : PLAIN) ?? []),
    ];
    const ids = pieces.map((piece) =>
      this.pieces.includes(piece) ? this.pieces.indexOf(piece) : this.pieces.push(piece) - 1,
    );
    if (this.isVllm) {
      const names = body.return_token_strs ? pieces.map(NAMINGS[this.naming]) : null;
      return { count: ids.length, max_model_len: this.contextTokens, tokens: ids, token_strs: names };
    }
    const shown = (piece) => (/[\x80-\xff]/.test(piece) ? [...Buffer.from(piece, "latin1")] : piece);
    return { tokens: body.with_pieces ? ids.map((id, index) => ({ id, piece: shown(pieces[index]) })) : ids };
  }

  stream(body, response) {
    const send = (data) => response.write(`data: ${JSON.stringify({ model: this.model, ...data })}\n\n`);
    const constraint = this.isVllm
      ? /^(.*)\(\.\|\\n\)\*$/.exec(body.structured_outputs?.regex)
      : /^root ::= "(.*)" \.\*$/.exec(body.grammar);
    const word = constraint?.[1].replaceAll(/\\x(..)/g, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
    const script = [
      ...(word && this.obeysConstraints ? [[word, 0.001]] : []),
      ...(this.scriptFor?.(body) ?? this.script),
    ];
    const promptTokens = body.prompt?.length ?? 50;
    const usage = (count) => ({
      prompt_tokens: promptTokens,
      completion_tokens: count,
      total_tokens: promptTokens + count,
    });

    response.writeHead(200, { "content-type": "text/event-stream" }).write(": ping\n\n");
    for (const [index, step] of script.entries()) {
      const [text, probability = 1] = [step].flat();
      if (text.call) {
        const json = typeof text.input === "string" ? text.input : JSON.stringify(text.input);
        const start = {
          id: `call_${index}`,
          type: "function",
          function: { name: text.call, arguments: json.slice(0, 3) },
        };
        for (const piece of [start, { function: { arguments: json.slice(3) } }])
          send({ choices: [{ index: 0, delta: { tool_calls: [{ index, ...piece }] }, finish_reason: null }] });
        continue;
      }
      const logprob = Math.log(probability);
      const logprobs = this.isVllm
        ? { tokens: [text], token_logprobs: [logprob] }
        : { content: [{ token: text, logprob }] };
      const delta = text.thinking
        ? { [this.isVllm ? "reasoning" : "reasoning_content"]: text.thinking }
        : { content: text };
      const choice = body.messages ? { delta } : { text, logprobs: body.logprobs ? logprobs : null };
      const timings = { cache_n: promptTokens - 1, prompt_n: 1, predicted_n: index + 1 };
      const counts = this.isVllm
        ? body.stream_options?.continuous_usage_stats && { usage: usage(index + 1) }
        : body.timings_per_token && { timings };
      send({ choices: [{ index: 0, ...choice, finish_reason: null }], ...counts });
    }
    if (this.endWith) return response.write("", () => this.endWith(response));
    const finish_reason = script.some((step) => step.call) ? "tool_calls" : "stop";
    send({ choices: [{ index: 0, ...(body.messages ? { delta: {} } : { text: "" }), finish_reason }] });
    send({ choices: [], usage: { ...usage(script.length), prompt_tokens_details: { cached_tokens: 48 } } });
    response.end("data: [DONE]\n\n");
  }
}
