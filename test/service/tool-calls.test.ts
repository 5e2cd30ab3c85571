// Tool calls on the real engine. The starter was never trained to make one, so all that is valid here is the grammar's work.
import { join } from "node:path";
import Ajv from "ajv";
import { expect, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { CallsTools, Chat, ChatProgress } from "../../service/protocol/chat";
import { EndLease, Lend } from "../../service/protocol/messages";
import { writeChatModel } from "../support/chat-cases";
import { modelPath, onCpu } from "../support/models";
import { needStarter } from "../support/needs";
import { startEngine } from "../support/real-engine";

/** PILOTLIGHT_SEEDS=10 makes a hundred, which are then drawn at random as a user's are. */
const CALLS = 10 * Number(process.env.PILOTLIGHT_SEEDS ?? 1);
const MODEL = modelPath("starter-with-tools");

const object = (properties, required = Object.keys(properties)) => ({
  type: "object",
  properties,
  required,
  additionalProperties: false,
});
const TOOLS = [
  {
    name: "weather",
    description: "The weather in a city.",
    inputSchema: object({ city: { type: "string" }, unit: { enum: ["C", "F"] } }),
  },
  {
    name: "read_file",
    description: "Reads a file.",
    inputSchema: object({ path: { type: "string" }, line: { type: "integer", minimum: 1, maximum: 9999 } }, ["path"]),
  },
  {
    name: "add_task",
    description: "Adds a task to the list.",
    inputSchema: object({
      task: object({ title: { type: "string" }, urgent: { type: "boolean" } }),
      tags: { type: "array", items: { enum: ["home", "work"] }, maxItems: 2 },
    }),
  },
];
const QUESTIONS = [
  "How warm is it in Oslo?",
  "Open main.py at line 12.",
  "Remind me to buy milk.",
  "Hello!",
  "東京の天気は？",
];

async function connect(context, sandboxSettings) {
  needStarter(context);
  const sandbox = new Sandbox({ ...onCpu(), "chat.model": MODEL, "chat.maxTokens": 300, ...sandboxSettings });
  context.onTestFinished(() => sandbox[Symbol.asyncDispose]());
  return sandbox.connect();
}

test(
  `${CALLS} required calls are valid, and every fifth goes on in a new engine process`,
  { timeout: 20_000 * CALLS },
  async (context) => {
    const client = await connect(context, { "idle.whileLent": "pause", ...(CALLS <= 10 && { "chat.temperature": 0 }) });
    const { connection } = client;
    const enginePid = async () => (await client.status()).roles.chat.enginePid;
    const ajv = new Ajv();
    for (let index = 0; index < CALLS; index++) {
      const progress = [];
      connection.onNotification(ChatProgress, (each) => progress.push(each));
      const messages = [{ role: "user", text: QUESTIONS[index % QUESTIONS.length] }];
      // Each tool alone, and then all of them.
      const tools = index % 4 < TOOLS.length ? [TOOLS[index % 4]] : TOOLS;
      const answering = connection.sendRequest(Chat, {
        id: `chat ${index % 4}`,
        messages,
        tools,
        toolChoice: "required",
      });
      if (index % 5 === 0) {
        await expect.poll(() => progress.some(({ calling }) => calling), { interval: 5 }).toBe(true);
        const before = await enginePid();
        await connection.sendRequest(Lend, { id: "1", name: "training" });
        await expect.poll(() => progress.some(({ paused }) => paused)).toBe(true);
        expect([before, await enginePid()]).toEqual([expect.any(Number), null]);
        await connection.sendNotification(EndLease, { id: "1" });
      }
      const answer = await answering;
      expect.soft(answer.toolCalls?.length, `call ${index}: ${answer.ending}`).toBeGreaterThan(0);
      for (const { name, input } of answer.toolCalls ?? []) {
        const { inputSchema } = tools.find((tool) => tool.name === name);
        expect.soft(ajv.validate(inputSchema, input), JSON.stringify(input)).toBe(true);
      }
    }
  },
);

test("each step computes only what is new, also after a sleep; a sleep that is asked for leaves no half of a call", async (context) => {
  const client = await connect(context, { "chat.temperature": 0 });
  const messages = [{ role: "user", text: QUESTIONS[0] }];
  const ask = () => client.connection.sendRequest(Chat, { id: "one", messages, tools: TOOLS, toolChoice: "required" });
  const step = async () => {
    const { toolCalls, report } = await ask();
    const results = toolCalls.map(({ id }) => ({ type: "toolResult", callId: id, text: "12 degrees" }));
    messages.push({ role: "assistant", text: "", parts: toolCalls }, { role: "user", text: "", parts: results });
    return report;
  };
  let last = await step();
  expect(last.promptTokensComputed).toBeGreaterThan(300);
  for (const sleeps of [false, true]) {
    if (sleeps) await client.sleep("released");
    const report = await step();
    // The template may space the last call otherwise than the model did.
    expect(report.promptTokensReused).toBeGreaterThanOrEqual(last.promptTokensReused + last.promptTokensComputed);
    last = report;
  }

  const begun = new Promise((resolve) =>
    client.connection.onNotification(ChatProgress, ({ calling }) => calling && resolve()),
  );
  const answering = ask();
  await begun;
  await client.sleep("released");
  expect(await answering).toEqual({ ending: "stopped", text: "", thinking: "", report: expect.anything() });
});

test("a grammar waits for its trigger, rests during thinking, and follows an answer that has changed", async () => {
  const { engine, info } = await startEngine(modelPath("dense-short"));
  const tokensOf = async (text) => (await engine.tokenize([text]))[0];
  const grammar = {
    rules: 'root ::= "CALL" "7"+',
    triggerPatterns: ["CALL"],
    triggerTokens: [],
    thinkingStart: "<t>",
    thinkingEnds: ["</t>"],
    startsInThinking: false,
  };
  await engine.addGrammar(1, grammar);
  const [seven] = await tokensOf("7");
  const isHeld = async (text) => {
    await engine.truncate(0, 0);
    const draw = {
      temperature: 0,
      topK: 1,
      topP: 1,
      minP: 0,
      repeatPenalty: 1,
      penalisedTokens: 0,
      recent: [],
      seed: 1,
    };
    const sampling = { ...draw, constraint: { grammar: 1, answer: await tokensOf(text) } };
    const [[{ token }]] = await engine.step([
      { sequence: 0, position: 0, tokens: [info.vocabulary.pieceLengths.length - 1], required: [""], sampling },
    ]);
    return token === seven;
  };
  const answers = ["Hi", "Hi CALL", "Hi", " <t>Hm CALL", " <t>Hm CALL</t>", " <t>Hm CALL</t> CALL", "Hi <t> CALL"];
  const held = [];
  for (const answer of answers) held.push(await isHeld(answer));
  expect(held).toEqual([false, true, false, false, false, true, true]);
});

test("tools are offered for a model whose template takes them, which stays asleep meanwhile", async () => {
  await using sandbox = new Sandbox(onCpu());
  const client = await sandbox.connect();
  const callsTools = async (name, template) => {
    sandbox.configure({
      "chat.model": await writeChatModel(join(sandbox.home.folder, `${name}.gguf`), "dense", template),
    });
    return client.connection.sendRequest(CallsTools);
  };
  expect(await callsTools("able", "Qwen3.5-4B")).toBe(true);
  expect(await callsTools("Qwen2.5-Coder-7B-Instruct", "Qwen-Qwen2.5-7B-Instruct")).toBe(false);
  expect(await callsTools("unable", "google-gemma-2-2b-it")).toBe(false);
  expect((await client.status()).roles.chat.enginePid).toBeNull();
  const asking = client.connection.sendRequest(Chat, {
    id: "one",
    messages: [{ role: "user", text: "Hi" }],
    tools: TOOLS,
  });
  await expect(asking).rejects.toThrow(/takes no tools/);
});
