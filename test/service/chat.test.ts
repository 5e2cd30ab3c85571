import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { CancellationTokenSource } from "vscode-languageserver-protocol";
import { suggestionOf } from "../../scripts/lib/lsp-client";
import { Sandbox } from "../../scripts/lib/sandbox";
import { Chat, ChatProgress } from "../../service/protocol/chat";
import { EndLease, Lend } from "../../service/protocol/messages";
import { writeChatModel } from "../support/chat-cases";
import { expectOneMessage } from "../support/messages";
import { modelFolder, modelPath, onCpu } from "../support/models";
import { needSoftwareVulkan, needStarter } from "../support/needs";

const QWEN_25 = "Qwen-Qwen2.5-7B-Instruct";
const MODELS = {
  dense: ["dense", QWEN_25],
  hybrid: ["hybrid", QWEN_25],
  window: ["sliding-window", QWEN_25],
  rewriting: ["hybrid", "Qwen3.5-4B"],
};
const pathOf = (name) => join(modelFolder, `chat-${name}.gguf`);
const settingsFor = (name, more) => ({
  ...onCpu(),
  "chat.model": pathOf(name),
  "chat.maxTokens": 40,
  "engine.chatContextTokens": 2048,
  ...more,
});
const user = (text) => ({ role: "user", text });
const LONG = "Here is a question of some length, so that computing it again would show. ".repeat(8);

beforeAll(async () => {
  for (const [name, [architecture, template]] of Object.entries(MODELS))
    await writeChatModel(pathOf(name), architecture, template);
});

/** Starts an answer. `begun` resolves with its first words. */
function start(client, messages, more = {}) {
  const cancel = new CancellationTokenSource();
  const pieces = [];
  const begun = new Promise((resolve) =>
    client.connection.onNotification(ChatProgress, ({ text }) => resolve(pieces.push(text))),
  );
  const answer = client.connection.sendRequest(Chat, { id: "one", messages, ...more }, cancel.token);
  const generated = async () => (await client.status()).counters.tokensGenerated;
  return { answer, begun, pieces, generated, stop: () => cancel.cancel() };
}

test.each(Object.keys(MODELS))(
  "%s: a follow-up, a wake, a regeneration and an edit compute only what is new",
  async (name) => {
    await using sandbox = new Sandbox(settingsFor(name, { "chat.temperature": 0 }));
    const client = await sandbox.connect();
    const messages = [];
    const say = async (text) => {
      messages.push(user(text));
      const answer = await start(client, messages).answer;
      messages.push({ role: "assistant", text: answer.text });
      return answer.report;
    };
    // The template's own tokens around a short question. Random words take up to twice as many when spelled afresh.
    const newTurn = 20 + (name === "rewriting" ? 2 * 40 : 0);

    expect((await say(LONG)).promptTokensComputed).toBeGreaterThan(150);
    await say(`Second. ${LONG}`);
    expect((await say("And?")).promptTokensComputed).toBeLessThanOrEqual(newTurn);
    await client.sleep("released");
    expect((await say("So?")).promptTokensComputed).toBeLessThanOrEqual(newTurn);

    // Sampling has no fixed seed, so it is on only where a different answer is wanted.
    sandbox.configure({ "chat.temperature": 1 });
    const [, { text: before }] = messages.splice(-2);
    expect((await say("So?")).promptTokensComputed).toBe(1);
    expect(messages.at(-1).text).not.toBe(before);
    messages.splice(4);
    expect((await say("Or?")).promptTokensComputed).toBeLessThanOrEqual(20);
  },
);

test.for([4096, 512])(
  "typing during an answer gets suggestions and does not change it (%i tokens for both)",
  async (contextTokens, context) => {
    needStarter(context);
    const shared = { ...onCpu("starter"), "chat.model": modelPath("starter"), "engine.contextTokens": contextTokens };
    await using sandbox = new Sandbox({ ...shared, "chat.temperature": 0, "chat.repeatPenalty": 1 });
    const client = await sandbox.connect();
    // Copying needs every earlier token's state, and is certain enough that rounding cannot change it.
    const words =
      "apple river stone cloud tiger maple ocean piano lemon castle rocket violet candle forest mirror".split(" ");
    const list = [...words, ...words.toReversed()].join(", ");
    const example = [user("Say the list."), { role: "assistant", text: list }];

    // The first suggestion loads a grammar, which can take as long as this small model's whole answer.
    await (await client.open("first.py", "x = ")).complete();
    const document = await client.open("a.py", `${"import os\n".repeat(30)}if __name__ == "__ma`);
    const { answer, begun, pieces } = start(client, [...example, ...example, ...example, example[0]]);
    await begun;
    expect(suggestionOf(await document.complete())).toMatch(/^in__/);
    expect(pieces.join("").length).toBeLessThan(list.length);
    expect([(await answer).text, pieces.join("")]).toEqual([list, list]);
  },
);

test("stop ends the work within a step and keeps the text; a dead engine fails one answer", async () => {
  await using sandbox = new Sandbox(settingsFor("dense", { "chat.maxTokens": 1500 }));
  const client = await sandbox.connect();
  // Two at once take a step to a call. Alone, one would have a run, and picks from before the stop still on their way.
  const both = [start(client, [user("Hello")]), start(await sandbox.connect(), [user("Hi")], { id: "two" })];
  await Promise.all(both.map(({ begun }) => begun));
  const { enginePid } = (await client.status()).roles.chat;
  process.kill(enginePid, "SIGSTOP"); // holds one step in flight
  await client.status();
  for (const { stop } of both) stop();
  const [before] = await Promise.all(both.map(({ generated }) => generated()));
  process.kill(enginePid, "SIGCONT");
  for (const { answer, pieces } of both)
    expect(await answer).toMatchObject({ ending: "stopped", text: pieces.join("") });
  expect((await both[0].generated()) - before).toBeLessThanOrEqual(both.length);

  const alone = start(client, [user("Hello")]);
  await alone.begun;
  alone.stop();
  expect(await alone.answer).toMatchObject({ ending: "stopped", text: alone.pieces.join("") });

  const second = start(client, [user("Hello")]);
  await second.begun;
  process.kill(enginePid, "SIGKILL");
  await expect(second.answer).rejects.toMatchObject({ data: { code: "engine-died" } });

  const third = start(client, [user("Hello")]);
  await third.begun;
  expect(await client.sleep("released")).toMatchObject({ tier: "released" });
  expect(await third.answer).toMatchObject({ ending: "stopped", text: expect.stringMatching(/./) });
});

test("a lease does not wait for an answer, which carries on with the CPU", async (context) => {
  const settings = settingsFor("dense", {
    "engine.backend": "vulkan",
    "chat.maxTokens": 200,
    "engine.chatContextTokens": 1024,
  });
  await using sandbox = new Sandbox(settings, needSoftwareVulkan(context));
  const client = await sandbox.connect();
  const { answer, begun, pieces } = start(client, [user("Hello")]);
  await begun;
  expect((await client.status()).roles.chat.backend).toBe("vulkan");
  await client.connection.sendRequest(Lend, { id: "1", name: "training" });
  expect(pieces.length).toBeLessThan(100);
  expect(await answer).toMatchObject({ ending: "limit", text: pieces.join(""), report: { tokensGenerated: 200 } });
  expect((await client.status()).roles.chat.backend).toBe("cpu");
});

test("an answer that is paused by a lease goes on afterwards, and can be stopped", async () => {
  const settings = { "idle.whileLent": "pause", "chat.maxTokens": 10_000, "engine.chatContextTokens": 16_384 };
  await using sandbox = new Sandbox(settingsFor("dense", settings));
  const client = await sandbox.connect();
  const { answer, begun, pieces, stop } = start(client, [user("Hello")]);
  await begun;
  await client.connection.sendRequest(Lend, { id: "1", name: "training" });
  // Word of the pause comes with no text.
  await expect.poll(() => pieces.at(-1)).toBe("");
  const beforePause = pieces.join("");
  await client.connection.sendNotification(EndLease, { id: "1" });
  await expect.poll(() => pieces.join("").length).toBeGreaterThan(beforePause.length);
  stop();
  expect(await answer).toMatchObject({ ending: "stopped", text: expect.stringContaining(beforePause) });
});

test("thinking is off unless asked for, and is ended at its cap", async () => {
  await using sandbox = new Sandbox(settingsFor("rewriting", { "chat.thinkingTokens": 10 }));
  const client = await sandbox.connect();
  expect(await start(client, [user("Hello")]).answer).toMatchObject({ thinking: "", report: { tokensGenerated: 40 } });
  const { thinking, text } = await start(client, [user("Hello")], { thinking: true }).answer;
  expect(thinking).not.toBe("");
  expect(text.length).toBeGreaterThan(thinking.length);
  expect(thinking + text).not.toContain("</think>");
});

test("the command answers a prompt and piped input, and says what is wrong with either", async (context) => {
  needStarter(context);
  await using sandbox = new Sandbox({
    ...onCpu(),
    "chat.model": modelPath("starter"),
    "chat.temperature": 0,
    "chat.maxTokens": 30,
  });
  expect((await sandbox.cli("chat", "What is the capital of France?")).stdout).toMatch(/Paris/);
  const piped = await sandbox.pipe("\ufeffcolour = 'turquoise'\r\n", "chat", "--json", "What is the value of colour?");
  expect(JSON.parse(piped.stdout).text).toMatch(/turquoise/);

  expectOneMessage(await sandbox.cli("chat"), /input is empty.*Give a prompt/);
  expectOneMessage(await sandbox.pipe(Buffer.from("hello", "utf16le"), "chat"), /not UTF-8/);
  expectOneMessage(
    await sandbox.pipe("word ".repeat(100_000), "chat"),
    /longer than the \d+ tokens.*chatContextTokens/,
  );
  expectOneMessage(await sandbox.pipe("word ".repeat(1_000_000), "chat"), /longer than 4000000 characters/);
  sandbox.configure({ "chat.model": modelPath("dense-short") });
  expectOneMessage(await sandbox.cli("chat", "Hello"), /no chat template.*instruct model/);
});
