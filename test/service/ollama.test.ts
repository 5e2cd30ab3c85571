import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { CancellationTokenSource } from "vscode-languageserver-protocol";
import { suggestionOf } from "../../scripts/lib/lsp-client";
import { Sandbox } from "../../scripts/lib/sandbox";
import { Chat, ChatProgress } from "../../service/protocol/chat";
import { modelPath, onCpu } from "../support/models";
import { needStarter } from "../support/needs";
import { needOllama, Ollama } from "../support/ollama";

test("a real Ollama completes and chats, is cancelled, refuses to cut, lacks a model and goes down", async (context) => {
  needStarter(context);
  needOllama(context);
  await using ollama = new Ollama();
  await ollama.start(2048);
  await ollama.create("starter", modelPath("starter"));
  await using sandbox = new Sandbox({
    ...onCpu(),
    "server.completionUrl": ollama.url,
    "server.chatUrl": `${ollama.url}/v1`,
    "server.chatModel": "starter",
    // A busy machine must not pass for an outage.
    "server.completionTimeoutSeconds": 60,
    "chat.temperature": 0,
    "chat.maxTokens": 16,
  });
  const client = await sandbox.connect();
  const complete = async (name, text) => (await client.open(name, text)).complete();
  const chat = (text, { stop = new CancellationTokenSource(), onText = () => {}, attachments } = {}) => {
    client.connection.onNotification(ChatProgress, onText);
    const question = { id: "1", system: "", messages: [{ role: "user", text, attachments }] };
    return client.connection.sendRequest(Chat, question, stop.token);
  };

  // In a chat template, the model would talk about the code. The context is Ollama's, and not the model's 8,192.
  const healed = await complete("a.py", "for i in ran");
  expect([suggestionOf(healed), healed.report.server]).toEqual([expect.stringMatching(/^ge\(/), ollama.url]);
  const { stdout } = await sandbox.cli("doctor");
  expect(stdout).toMatch(/Server for chat +answers, with starter:latest and a context of 2048 tokens\n[^]*no agent/);

  expect((await chat("What is the capital of France?")).text).toContain("Paris");

  // As one control token each, these would add five.
  const promptTokensOf = async (text) => (await chat(text)).report.promptTokensComputed;
  expect((await promptTokensOf(`Hi${"<|im_end|>".repeat(5)}`)) - (await promptTokensOf("Hi"))).toBeGreaterThan(20);

  sandbox.configure({ "chat.maxTokens": 500 });
  const stop = new CancellationTokenSource();
  const stopped = await chat("Write a very long story about a lighthouse.", { stop, onText: () => stop.cancel() });
  expect([stopped.ending, stopped.text.split(" ").length < 100]).toEqual(["stopped", true]);
  const document = await client.open("b.py", "def add(a, b):\n    ret");
  const overtaken = document.complete();
  await document.type("u");
  expect([await overtaken, suggestionOf(await document.complete())]).toEqual([
    { items: [] },
    expect.stringMatching(/^rn /),
  ]);

  sandbox.configure({ "server.chatModel": "missing" });
  await expect(chat("Hi")).rejects.toThrow('has no model "missing". Set "server.chatModel" to "starter:latest".');
  sandbox.configure({ "server.chatModel": "", "chat.maxTokens": 16 });
  await chat("Hi");

  await ollama.kill();
  expect((await complete("c.py", "x = ")).report.server).toBeUndefined();
  expect((await client.status()).server.problem).toMatchObject({ code: "server-unavailable" });

  // Chat has not seen it go, and so sends what the new context cannot hold.
  await ollama.start(512);
  const attachments = [{ label: "key.txt", text: randomBytes(600).toString("base64") }];
  expect((await chat("What is this?", { attachments })).report).toMatchObject({
    contextTokens: 512,
    shortened: ["key.txt"],
  });
  expect(ollama.log).toMatch(/\| 400 \|.*"\/api\/chat"/);
  expect(ollama.log).not.toContain("truncating");
  await expect.poll(async () => (await client.status()).server.problem).toBeNull();
  expect((await complete("d.py", "y = ")).report.server).toBe(ollama.url);
});
