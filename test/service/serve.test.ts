// `pilotlight serve` on the real addon, through OpenAI's own client.
import { setMaxListeners } from "node:events";
import { chmodSync, copyFileSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv";
import OpenAI from "openai";
import { expect, onTestFinished, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { Served } from "../../scripts/lib/served";
import { modelPath, onCpu } from "../support/models";
import { needStarter } from "../support/needs";
import { projectWith } from "../support/search";

const CITY = {
  type: "object",
  properties: { city: { type: "string", maxLength: 20 }, unit: { enum: ["C", "F"] } },
  required: ["city", "unit"],
  additionalProperties: false,
};
const isCity = new Ajv().compile(CITY);
const user = (content) => ({ role: "user", content });

async function serve(settings, ...flags) {
  const sandbox = new Sandbox({ ...onCpu(), ...settings });
  onTestFinished(() => sandbox[Symbol.asyncDispose]());
  const served = await Served.start(sandbox, ...flags);
  onTestFinished(() => served[Symbol.asyncDispose]());
  return { sandbox, served, openai: new OpenAI({ baseURL: served.url, apiKey: served.key, maxRetries: 0 }) };
}

test("real weights stream, call a tool, write JSON, and go on from their cache after a release", async (context) => {
  needStarter(context);
  const { sandbox, openai } = await serve({ "chat.model": modelPath("starter-with-tools") });
  const { completions } = openai.chat;
  const model = "starter-with-tools";
  const messages = [user("What is the capital of France?")];
  const ask = { model, messages, temperature: 0, max_tokens: 24 };

  const pieces = [];
  const stream = completions.stream({ ...ask, stream_options: { include_usage: true } });
  const first = await stream.on("content", (piece) => pieces.push(piece)).finalChatCompletion();
  const { content } = first.choices[0].message;
  expect(content).toMatch(/Paris/);
  expect(pieces.length).toBeGreaterThan(1);

  await sandbox.cli("sleep", "--tier", "released");
  const followUp = [...messages, { role: "assistant", content }, user("And of Spain?")];
  const { usage } = await completions.create({ ...ask, messages: followUp, max_tokens: 1 });
  expect(usage.prompt_tokens_details.cached_tokens).toBeGreaterThanOrEqual(first.usage.total_tokens - 1);

  const cut = await completions.create({ ...ask, stop: ["Par"] });
  expect(cut.choices[0]).toMatchObject({ finish_reason: "stop", message: { content: /^(?!.*Par)The/ } });

  const response_format = { type: "json_schema", json_schema: { name: "city", schema: CITY } };
  const json = await completions.parse({ ...ask, max_tokens: 200, response_format });
  expect(isCity(JSON.parse(json.choices[0].message.content))).toBe(true);

  const tools = [{ type: "function", function: { name: "weather", parameters: CITY } }];
  const calling = completions.stream({ ...ask, max_tokens: 200, tools, tool_choice: "required" });
  const [{ message, finish_reason }] = (await calling.finalChatCompletion()).choices;
  const [{ id, function: called }, ...further] = message.tool_calls;
  expect(further).toEqual([]);
  expect([finish_reason, called.name, isCity(JSON.parse(called.arguments))]).toEqual(["tool_calls", "weather", true]);
  const result = { role: "tool", tool_call_id: id, content: "21 degrees" };
  const after = await completions.create({ ...ask, tools, max_tokens: 2, messages: [...messages, message, result] });
  expect(after.usage.prompt_tokens_details.cached_tokens).toBeGreaterThan(100);
});

test("a schema is kept where llama.cpp alone would drop it, and a client's mistake is called one", async (context) => {
  needStarter(context);
  const { openai } = await serve({ "chat.model": modelPath("starter-with-tools") });
  const ask = async (more) => {
    const request = { model: "default", messages: [user("Give JSON")], temperature: 0, max_tokens: 200, ...more };
    return (await openai.chat.completions.create(request)).choices[0];
  };
  const properties = {
    a: { $ref: "#/$defs/甲" },
    b: { $ref: "#/$defs/乙" },
    zip: { type: "string", pattern: "^\\d{3}-[\\d]$" },
    more: { type: "array", items: { $ref: "#" }, maxItems: 0 },
  };
  const $defs = { 甲: { const: "A" }, 乙: { const: "B" } };
  const json_schema = { ...CITY, properties, required: Object.keys(properties), $defs };
  const start = '{"a":';
  const { message } = await ask({ json_schema, messages: [user("Give JSON"), { role: "assistant", content: start }] });
  expect(JSON.parse(start + message.content)).toEqual({
    a: "A",
    b: "B",
    zip: expect.stringMatching(/^\d{3}-\d$/),
    more: [],
  });

  const toolWith = (parameters) => ({ tools: [{ type: "function", function: { name: "f", parameters } }] });
  const required = { ...toolWith(CITY), tool_choice: "required" };
  expect((await ask({ ...required, stop: "\n" })).finish_reason).toBe("tool_calls");
  expect(await ask({ ...required, max_tokens: 2 })).toMatchObject({
    finish_reason: "length",
    message: { content: "" },
  });
  const either = (await ask({ ...toolWith(CITY), json_schema: CITY })).message;
  expect(isCity(JSON.parse(either.tool_calls?.[0].function.arguments ?? either.content))).toBe(true);
  const mistaken = ask(toolWith({ type: "object", properties: { a: { type: "str" } } }));
  await expect(mistaken).rejects.toMatchObject({ status: 400, code: "bad_argument" });
});

test("an installed model loads by its name, and seeds, a suffix and the context's end all count", async () => {
  const { sandbox, served, openai } = await serve();
  mkdirSync(sandbox.home.models, { recursive: true });
  copyFileSync(modelPath("hybrid"), join(sandbox.home.models, "other.gguf"));
  const [chosen, other] = (await openai.models.list()).data.map(({ id }) => id);
  expect([chosen, other]).toEqual(["dense-short", "other"]);

  const write = async (more) => {
    const request = { model: "OTHER", prompt: "x = ", max_tokens: 12, temperature: 1, seed: 1, ...more };
    return (await openai.completions.create(request)).choices[0].text;
  };
  const seeded = await write();
  expect(await write()).toBe(seeded);
  for (const change of [{ seed: 2 }, { suffix: "\ny = x" }, { model: chosen }])
    expect(await write(change)).not.toBe(seeded);
  expect((await sandbox.status()).model.name).toBe(chosen);

  await expect(write({ model: "gpt-4" })).rejects.toMatchObject({ status: 404, code: "model_not_found" });
  await expect(write({ model: modelPath("dense") })).rejects.toMatchObject({ status: 404 });
  const tooLong = write({ model: chosen, prompt: "x y ".repeat(5000), stream: true });
  await expect(tooLong).rejects.toMatchObject({ status: 400, code: "context_length_exceeded" });

  const infill = async (prompt) => {
    const window = { input_prefix: "a = 1\n".repeat(50), input_suffix: "\nb = 2".repeat(20), prompt };
    return (await (await served.post("/infill", window)).json()).timings.prompt_n;
  };
  expect(await infill("c = a")).toBeGreaterThan(200);
  expect(await infill("c = a ")).toBeLessThanOrEqual(2);
});

test("llama.vim's quotes are judged by the ignore files of the folder that is served", async () => {
  const text = "y = 1\n".repeat(10);
  const project = projectWith({ "open.py": text, "private.py": text, ".pilotlightignore": "private.py" });
  const { sandbox, served } = await serve({}, "--folder", project.folder);
  const quoting = async (input_prefix, ...names) => {
    const input_extra = names.map((filename) => ({ filename, text }));
    const answer = await (await served.post("/infill", { input_prefix, input_suffix: "", input_extra })).json();
    return { tokens: answer.tokens_evaluated, leftOut: answer.quotes_left_out };
  };
  const { tokens } = await quoting("a = ");
  expect(await quoting("b = ", "private.py")).toEqual({ tokens, leftOut: 1 });
  expect((await quoting("c = ", "open.py")).tokens).toBeGreaterThan(tokens + 10);
  await expect(Served.start(sandbox, "--folder", project.path("open.py"))).rejects.toThrow(/is not a folder/);
});

test("32 clients are all answered beside an editor, and dropping them ends the work", async () => {
  const { sandbox, openai } = await serve();
  const document = await (await sandbox.connect()).open("a.py", "total = ");
  const crowd = (request, options) =>
    Array.from({ length: 32 }, (_, index) =>
      openai.completions.create({ model: "default", prompt: `x${index} = `, ...request }, options),
    );
  const answers = await Promise.all(crowd({ max_tokens: 8, grammar: 'root ::= "a"{999}' }));
  expect(answers.map(({ usage }) => usage.completion_tokens)).toEqual(Array(32).fill(8));

  const leaving = new AbortController();
  setMaxListeners(0, leaving.signal);
  const streams = crowd({ stream: true, grammar: 'root ::= "a" root' }, { signal: leaving.signal });
  await Promise.any(streams);
  expect((await document.complete()).report.tokensGenerated).toBeGreaterThan(0);
  leaving.abort();
  await Promise.allSettled(streams);
  const generated = async () => (await sandbox.status()).counters.tokensGenerated;
  await expect.poll(async () => (await generated()) - (await generated())).toBe(0);
  expect(await generated()).toBeLessThan(32 * 1000);
});

test("the key is private and lasts, a taken port is explained, and a stopped service is started again", async () => {
  const { sandbox, served, openai } = await serve();
  const { serveKey } = sandbox.home;
  expect(statSync(serveKey).mode & 0o777).toBe(0o600);
  await using second = await Served.start(sandbox);
  expect(second.key).toBe(served.key);
  await using keyless = await Served.start(sandbox, "--no-key");
  const statusOf = async ({ url }) => (await fetch(`${url}/models`)).status;
  expect([await statusOf(second), await statusOf(keyless)]).toEqual([401, 200]);
  second.child.kill("SIGTERM");
  expect(await second.closed).toEqual([0, null]);

  const { port } = new URL(served.url);
  expect(await sandbox.cli("serve", "--port", port)).toMatchObject({ code: 1, stderr: /is in use.*--port/ });
  chmodSync(serveKey, 0o644);
  expect((await sandbox.cli("serve", "--port", "0")).stderr).toMatch(/Other users can read the key/);

  await sandbox.cli("stop");
  // A request that reaches it together with the news of the stop gets a 503, so it is given a turn first.
  expect(await statusOf(served)).toBe(401);
  const { usage } = await openai.completions.create({ model: "default", prompt: "x", max_tokens: 1 });
  expect(usage.prompt_tokens).toBe(1);
});
