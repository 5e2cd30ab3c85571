// The HTTP side of `pilotlight serve`, on real sockets with a scripted service.
import { once } from "node:events";
import { request } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { PilotlightError } from "../../service/base/errors";
import { ANSWERS_MAX, BODY_BYTES_MAX, UNREAD_MS_MAX } from "../../service/gateway/limits";
import { startGateway } from "../../service/gateway/server";

const KEY = "the-key";
const EFFORT = { promptTokens: 5, cachedTokens: 2, tokensGenerated: 3, promptMs: 0, writingMs: 0 };
const ANSWER = { text: "Hi", thinking: "", ending: "complete", effort: EFFORT };
const CHAT = "/v1/chat/completions";
const messages = [{ role: "user", content: "Hello" }];
const tools = ["f", "g"].map((name) => ({ type: "function", function: { name } }));
const oddTool = { type: "function", function: { name: "odd", parameters: { minItems: 2, maxItems: 1 } } };

async function gateway(generate = async () => ANSWER) {
  const link = { generate: vi.fn(generate), infill: async () => ({ text: "a; b", effort: EFFORT }) };
  const model = { id: "m", path: "/m.gguf" };
  const models = { find: () => model, list: () => [model] };
  const started = await startGateway({ port: 0, key: KEY, link, models, requestMsMax: 4000 });
  onTestFinished(() => started[Symbol.asyncDispose]());
  const { port } = new URL(started.url);

  /** Not `fetch`, which will not send some of these headers. */
  const open = (path, body, headers) => {
    const all = Object.entries({ authorization: `Bearer ${KEY}`, ...headers }).filter(([, value]) => value);
    const options = { host: "127.0.0.1", port, path, method: body ? "POST" : "GET", headers: Object.fromEntries(all) };
    const isRaw = body === undefined || Buffer.isBuffer(body);
    return request({ ...options, agent: false })
      .on("error", () => {})
      .end(isRaw ? body : JSON.stringify(body));
  };
  const call = async (...args) => {
    const [response] = await once(open(...args), "response");
    const raw = await text(response);
    const events = raw.match(/(?<=^data: ).*/gm)?.map((data) => (data === "[DONE]" ? data : JSON.parse(data)));
    return { status: response.statusCode, headers: response.headers, ...(events ? { events } : JSON.parse(raw)) };
  };
  return { link, port, open, call };
}

test.each([
  [{ authorization: undefined }, 401, "invalid_api_key"],
  [{ authorization: `Bearer ${KEY}x` }, 401, "invalid_api_key"],
  [{ host: "rebound.example" }, 403, "foreign_host"],
  [{ host: "localhost.example:80" }, 403, "foreign_host"],
  [{ origin: "https://page.example" }, 403, "foreign_origin"],
  [{ origin: "http://localhost:3000" }, 403, "foreign_origin"],
  [{ origin: "null" }, 403, "foreign_origin"],
  [{ "sec-fetch-site": "cross-site" }, 403, "foreign_origin"],
])("a request with %j is refused on every route", async (headers, status, code) => {
  const { call, link } = await gateway();
  for (const [path, body] of [["/v1/models"], [CHAT, { messages }], ["/infill", {}], ["/nothing"]]) {
    const refusal = await call(path, body, headers);
    expect(refusal).toMatchObject({ status, error: { code } });
    expect(refusal.headers).not.toHaveProperty("access-control-allow-origin");
  }
  expect(link.generate).not.toHaveBeenCalled();
  expect((await call(CHAT, { messages }, { host: "localhost:1" })).choices).toHaveLength(1);
});

test("an oversized body and a slow request are refused, while another client is served", async () => {
  const { call, port } = await gateway();
  const start = `POST ${CHAT} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${KEY}\r\n`;
  const replies = [start, `${start}Content-Length: 9\r\n\r\n{`, `${start}Content-Length: 9999999999\r\n\r\n`].map(
    (sent) => {
      const socket = connect(port, "127.0.0.1");
      socket.write(sent);
      return text(socket);
    },
  );
  expect((await call(CHAT, { messages })).choices).toHaveLength(1);
  const patient = connect(port, "127.0.0.1").pause();
  const whole = `${start}Connection: close\r\nContent-Length: ${4 * BODY_BYTES_MAX}\r\n\r\n${" ".repeat(4 * BODY_BYTES_MAX)}`;
  await promisify(patient.write).call(patient, whole);
  expect(await text(patient)).toMatch(/^HTTP.1.1 413/);
  const huge = Buffer.alloc(BODY_BYTES_MAX + 1, " ");
  for (const headers of [{}, { "transfer-encoding": "chunked" }])
    expect(await call(CHAT, huge, headers)).toMatchObject({ status: 413, error: { code: "body_too_large" } });
  const codes = (await Promise.all(replies)).map((reply) => /^HTTP\/1.1 (\d+).*"code":"(\w+)"/s.exec(reply).slice(1));
  expect(codes.join(" ")).toBe("408,request_timeout 408,request_timeout 413,body_too_large");
});

test("a full queue refuses more but takes keys, and a dropped connection ends its work and frees its place", async () => {
  const signals = [];
  const { call, open } = await gateway(async (_request, signal) => {
    if (signals.push(signal) <= ANSWERS_MAX) await once(signal, "abort");
    signal.throwIfAborted();
    return ANSWER;
  });
  const waiting = Array.from({ length: ANSWERS_MAX }, () => open(CHAT, { messages }));
  await expect.poll(() => signals.length).toBe(ANSWERS_MAX);
  expect(await call(CHAT, { messages })).toMatchObject({ status: 429, headers: { "retry-after": "1" } });
  expect((await call("/infill", { input_prefix: "", input_suffix: "" })).content).toBe("a; b");
  expect(signals.filter(({ aborted }) => aborted)).toEqual([]);

  waiting[0].destroy();
  await expect.poll(() => signals.filter(({ aborted }) => aborted).length).toBe(1);
  expect((await call(CHAT, { messages })).choices).toHaveLength(1);
});

test("a client that stops reading is hung up on, which ends its work", async () => {
  const started = [];
  const { open } = await gateway(async (_request, signal, onProgress) => {
    vi.useFakeTimers({ toFake: ["setTimeout"] });
    onProgress({ text: "x".repeat(32 << 20), thinking: "" });
    vi.advanceTimersByTime(UNREAD_MS_MAX);
    vi.useRealTimers();
    started.push(signal);
    await once(signal, "abort");
    throw signal.reason;
  });
  open(CHAT, { messages, stream: true }).on("response", (response) => response.on("error", () => {}));
  await expect.poll(() => started[0]?.aborted).toBe(true);
});

test("a stream that fails before its first word has a status, and one that fails later ends with the error", async () => {
  const { call } = await gateway(async ({ prompt }, _signal, onProgress) => {
    if (prompt.text === "late") onProgress({ text: "So", thinking: "" });
    throw new PilotlightError("request-too-large", { problem: "Too long.", remedy: "Cut it." });
  });
  const error = { message: "Too long. Cut it.", type: "invalid_request_error", code: "context_length_exceeded" };
  expect(await call("/v1/completions", { prompt: "early", stream: true })).toMatchObject({ status: 400, error });
  const { events } = await call("/v1/completions", { prompt: "late", stream: true });
  expect(events).toMatchObject([{ choices: [{ text: "So" }] }, { error }]);
});

test.each([
  [{ messages: [] }, "messages"],
  [{ messages: [{ role: "user", content: [{ type: "image_url" }] }] }, "messages.0.content"],
  [{ messages, max_tokens: 0 }, "max_tokens"],
  [{ messages, logprobs: true }, "logprobs"],
  [{ messages, logit_bias: { 5: -100 } }, "logit_bias"],
  [{ messages, n: 9 }, "n"],
  [{ messages, tools, tool_choice: { type: "function", function: { name: "h" } } }, "tool_choice"],
  [{ messages, tools, grammar: 'root ::= "a"' }, "grammar"],
  [{ messages, json_schema: { type: "strng" } }, "response_format"],
  [{ messages, json_schema: { $ref: "#/$defs/absent" } }, "response_format"],
  ...[
    { minimum: 2, maximum: 1 },
    { minimum: 5, exclusiveMaximum: 5 },
    { type: "integer", exclusiveMinimum: 1, exclusiveMaximum: 2 },
    { type: "integer", minimum: 1.2, maximum: 1.8 },
    { minProperties: 3, maxProperties: 1 },
  ].map((items) => [{ messages, json_schema: { items } }, "response_format"]),
  [{ messages, tools: [tools[0], oddTool], tool_choice: "required" }, "tools.1.function.parameters"],
  [{ messages, json_schema: { enum: [2 ** 60] } }, "response_format"],
  [Buffer.from(`${"[".repeat(20_000)}${"]".repeat(20_000)}`), "body"],
  [Buffer.from("{"), null],
  [Buffer.from(JSON.stringify({ messages: [{ role: "user", content: "é" }] }), "latin1"), null],
])("%#: what cannot be answered as asked is refused, and names its field", async (body, param) => {
  const { call } = await gateway();
  expect(await call(CHAT, body)).toMatchObject({ status: 400, error: { type: "invalid_request_error", param } });
});

test("bounds that one value meets are taken, and so is an odd tool that need not be called", async () => {
  const { call } = await gateway(async () => ({ ...ANSWER, text: "[1]" }));
  for (const items of [
    { minimum: 1, maximum: 1 },
    { exclusiveMinimum: 0.9, exclusiveMaximum: 1.1 },
    { type: "integer", exclusiveMinimum: 0, exclusiveMaximum: 2 },
  ])
    expect((await call(CHAT, { messages, json_schema: { items }, tools: [oddTool] })).status).toBe(200);
});

test("an answer that breaks its schema is an error, unless the client has said that it need not be strict", async () => {
  const schema = { properties: { score: { type: "number", maximum: 1 } } };
  let answer;
  const { call } = await gateway(async () => ({ ...ANSWER, ...answer }));
  const outcome = async (given, more) => {
    answer = given;
    const { error, events } = await call(CHAT, { messages, ...more });
    return (error ?? events?.at(-1).error)?.message ?? "passed";
  };
  const format = (strict) => ({ response_format: { type: "json_schema", json_schema: { schema, strict } } });
  const text = '{"score": 2}';
  for (const stream of [false, true])
    expect(await outcome({ text }, { ...format(), stream })).toMatch(/score must be <= 1/);
  expect(await outcome({ text }, format(false))).toBe("passed");
  expect(await outcome({ text: "{", ending: "limit" }, format())).toBe("passed");
  const begun = [...messages, { role: "assistant", content: '{"score":' }];
  expect(await outcome({ text: "1}" }, { ...format(), messages: begun })).toBe("passed");

  const calling = { toolCalls: [{ name: "f", arguments: text }] };
  const offer = (strict) => ({ tools: [{ type: "function", function: { name: "f", parameters: schema, strict } }] });
  expect([await outcome(calling, offer(true)), await outcome(calling, offer())]).toEqual([
    expect.stringMatching(/must be <= 1/),
    "passed",
  ]);
});

test("a request is taken as clients write it: with nulls, parts, a BOM, a named tool and several choices", async () => {
  const { call, link } = await gateway();
  const parts = ["a", "b"].map((text) => ({ type: "text", text }));
  const body = {
    messages: [{ role: "developer", content: parts }, ...messages],
    tools,
    tool_choice: { type: "function", function: { name: "g" } },
    ...{ n: 2, seed: 7, stop: "\n", max_tokens: null, logprobs: false, logit_bias: {}, user: "me" },
  };
  const { usage } = await call("/v1//chat/completions", Buffer.from(`\ufeff${JSON.stringify(body)}`));
  expect(usage).toMatchObject({ prompt_tokens: 5, completion_tokens: 6, prompt_tokens_details: { cached_tokens: 2 } });
  const turns = [{ role: "system", content: "a\nb" }, ...messages];
  const prompt = { turns, tools: [{ name: "g" }], toolChoice: "required" };
  expect(link.generate.mock.calls.map(([sent]) => sent)).toMatchObject(
    [7, 8].map((seed) => ({ prompt, seed, stops: ["\n"], maxTokens: undefined })),
  );
});

test("infill gives the fields that llama.vim asks for, under their paths, and ends at its stop", async () => {
  const { call } = await gateway();
  const fields = ["content", "timings/prompt_n", "timings/prompt_per_second", "", "constructor/name"];
  const body = { input_prefix: "", input_suffix: "", stop: [";"], response_fields: fields };
  const answer = { content: "a", "timings/prompt_n": 3, "timings/prompt_per_second": 0 };
  expect(await call("/infill", body)).toEqual({ status: 200, headers: expect.anything(), ...answer });
});
