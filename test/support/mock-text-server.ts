// Stand-ins for the servers that take only text. Ollama's replies follow its source, and LM Studio's its documentation.
import { once } from "node:events";
import { json } from "node:stream/consumers";
import { mockHub } from "./mock-hub";
import { PLAIN, withMarkers } from "./mock-team-server";

const OPENAI_FIELDS = new Set(
  "model prompt suffix messages tools tool_choice max_tokens temperature top_p stop stream stream_options".split(" "),
);
const TEMPLATE_TOKENS = 4;

/** `kind` is "Ollama", "LM Studio" or "plain". */
export class MockTextServer {
  /** Each as `{ path, body, closed }`. */
  requests = [];
  /** What the model writes: texts, `[text, probability]`, or for chat `{ thinking }` and `{ call, input }`. */
  script = ["end(item)", "\n"];
  /** If set, it is asked for the script, given the request's body. */
  scriptFor;
  /** In place of a stream's proper end. */
  endWith;
  /** May answer in the server's place, and then returns true. */
  intercept;
  model = "coder";
  /** Listed before the model, each as `{ id, capabilities, remote_host }`. */
  otherModels = [];
  contextTokens = 8192;
  markers = ["<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>", "<|endoftext|>", "<|im_end|>"];
  /** Ollama's alone. */
  version = "0.24.0";
  capabilities = ["completion", "tools", "thinking"];
  /** These are for the OpenAI API. */
  tellsContext = true;
  countsTokens = true;
  cutsPrompts = false;
  wrapsPrompts = false;
  takesSuffix = false;
  showsTools = true;
  continuesAnswers = false;
  isStrict = false;

  static async start(kind) {
    const mock = Object.assign(new MockTextServer(), { kind, wrapsPrompts: kind === "Ollama" });
    return Object.assign(mock, await mockHub(mock.handle));
  }

  /** The bodies of the requests for a stream. No probe is one. */
  get asked() {
    return this.requests.flatMap(({ body }) => (body?.stream ? body : []));
  }

  handle = async (request, response) => {
    const { url: path, method } = request;
    const body = method === "POST" ? await json(request) : undefined;
    this.requests.push({ path, body, closed: once(response, "close") });
    const reply = (value, status = 200) => response.writeHead(status).end(JSON.stringify(value));
    if (await this.intercept?.({ path, body, reply })) return;

    const models = [...this.otherModels, { id: this.model, capabilities: this.capabilities }];
    if (path === "/v1/models") {
      const meta = this.kind === "plain" && this.tellsContext ? { n_ctx: this.contextTokens } : undefined;
      return reply({ data: models.map(({ id }) => ({ id, owned_by: "llamacpp", meta })) });
    }
    if (path === "/v1/completions" || path === "/v1/chat/completions") return this.asOpenAi(body, reply, response);
    if (this.kind === "Ollama" && /^\/api\/\w+$/.test(path)) return this.asOllama(path, body, models, reply, response);
    if (this.kind !== "LM Studio") return reply({ detail: "Not Found" }, 404);
    if (path !== "/api/v1/models") return reply({ error: "Unexpected endpoint or method." });
    const instance = { id: this.model, config: { context_length: this.contextTokens } };
    reply({ models: [{ key: this.model, max_context_length: 262_144, loaded_instances: [instance] }] });
  };

  tokensIn({ prompt = "", suffix, messages = [], tools, raw }) {
    const count = (text) => text.match(this.markers.length > 0 ? withMarkers(this.markers) : PLAIN)?.length ?? 0;
    if (suffix && this.takesSuffix) return count(prompt) + count(suffix) + 3;
    if (messages.length === 0) return count(prompt) + (this.wrapsPrompts && !raw ? 2 * TEMPLATE_TOKENS : 1);
    const isContinued = this.continuesAnswers && messages.at(-1).role === "assistant";
    const frames = TEMPLATE_TOKENS * (messages.length + (isContinued ? 0 : 1));
    return messages.reduce((sum, { content }) => sum + count(content), frames + (tools && this.showsTools ? 50 : 0));
  }

  stepsFor(body) {
    return (this.scriptFor?.(body) ?? this.script).map((step) => {
      const [piece, probability = 1] = [step].flat();
      return { ...(typeof piece === "string" ? { text: piece } : piece), logprob: Math.log(probability) };
    });
  }

  asOpenAi(body, reply, response) {
    const stray = Object.keys(body).find((field) => !OPENAI_FIELDS.has(field));
    if (stray && this.isStrict) return reply({ error: { message: `Unknown field: ${stray}` } }, 400);
    const tokens = this.tokensIn(body);
    if (tokens > this.contextTokens && !this.cutsPrompts)
      return reply({ error: { message: "Too many tokens", code: "context_length_exceeded" } }, 400);
    const usage = this.countsTokens ? { prompt_tokens: Math.min(tokens, this.contextTokens) } : undefined;
    if (!body.stream) return reply({ choices: [{ text: "x" }], usage });

    const send = (data) => response.write(`data: ${JSON.stringify(data)}\n\n`);
    const steps = this.stepsFor(body);
    for (const [index, { text, thinking, call, input, logprob }] of steps.entries()) {
      const calls = call && [
        { index, id: `call_${index}`, function: { name: call, arguments: JSON.stringify(input) } },
      ];
      const delta = { content: text, reasoning_content: thinking, tool_calls: calls };
      send({
        choices: [body.messages ? { delta } : { text, logprobs: body.logprobs && { token_logprobs: [logprob] } }],
      });
    }
    if (this.endWith) return response.write("", () => this.endWith(response));
    send({ choices: [{ finish_reason: "stop" }] });
    send({ choices: [], usage: usage && { ...usage, completion_tokens: steps.length } });
    response.end("data: [DONE]\n\n");
  }

  asOllama(path, body, models, reply, response) {
    if (path === "/api/version") return reply({ version: this.version });
    if (path === "/api/tags")
      return reply({ models: models.map(({ id, remote_host }) => ({ name: id, remote_host })) });
    if (path === "/api/ps") return reply({ models: [{ name: this.model, context_length: this.contextTokens }] });
    if (path === "/api/show") {
      const tokens = [...this.markers, "<b>", "(self"];
      const model_info = {
        "llama.context_length": 262_144,
        "tokenizer.ggml.tokens": body.verbose ? tokens : null,
        "tokenizer.ggml.token_type": body.verbose
          ? tokens.map((token) => (this.markers.includes(token) ? 3 : 1))
          : null,
      };
      return reply({ capabilities: models.find(({ id }) => id === body.model).capabilities, model_info });
    }
    if (body.think && !this.capabilities.includes("thinking"))
      return reply({ error: "does not support thinking" }, 400);
    const tokens = this.tokensIn(body);
    if (tokens > this.contextTokens && body.truncate === false)
      return reply({ error: "the input length exceeds the context length" }, 400);
    const last = { done: true, done_reason: "stop", prompt_eval_count: tokens };
    if (!body.stream) return reply(last);

    const send = (line) => response.write(`${JSON.stringify(line)}\n`);
    const steps = this.stepsFor(body);
    for (const { text = "", thinking, call, input, logprob } of steps) {
      const message = { content: text, thinking, tool_calls: call && [{ function: { name: call, arguments: input } }] };
      send({
        done: false,
        ...(body.messages ? { message } : { response: text }),
        logprobs: body.logprobs ? [{ logprob }] : undefined,
      });
    }
    if (this.endWith) return response.write("", () => this.endWith(response));
    send({ ...last, eval_count: steps.length });
    response.end();
  }
}
