// Pilotlight as the client of a real llama-server on loopback. It throws if anything misbehaves.
import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { CancellationTokenSource } from "vscode-languageserver-protocol";
import { TINY } from "../scripts/lib/architectures";
import { type LspClient, suggestionOf } from "../scripts/lib/lsp-client";
import { bundledVocabulary, writeRandomModel } from "../scripts/lib/random-model";
import { Sandbox } from "../scripts/lib/sandbox";
import { messageOf } from "../service/base/errors";
import { Chat, type ChatAnswer, ChatProgress } from "../service/protocol/chat";
import { KEY_VARIABLE, SetServerKeys } from "../service/protocol/team";
import { LlamaServer } from "./llama-server";
import type { BenchContext } from "./models";
import { mean, median, percentile, printTable } from "./report";
import { readTrace, sliceOf } from "../scripts/lib/traces";
import { pilotlightTypist, replay } from "./typists";

const KEY = "a-key-for-the-benchmark";
const MEDIAN_TOKENS_MAX = 4;
const LONG_QUESTION = "Write a long story about a lighthouse.";

export async function measureTeamServer(context: BenchContext): Promise<void> {
  await checkBehaviour(context);
  await countServerTokens(context);
}

/** On the starter model, which writes real text. The client has no model of its own. */
async function checkBehaviour({ models, threads }: BenchContext): Promise<void> {
  await using server = await LlamaServer.start(await models.starter(), threads, ["--api-key", KEY]);
  const { url } = server;
  const settings = { "server.completionUrl": url, "server.chatUrl": url, "server.completionTimeoutSeconds": 3 };
  await using sandbox = new Sandbox(settings, { [KEY_VARIABLE]: `${url}=${KEY}` });
  const client = await sandbox.connectThroughBridge({ "chat.temperature": 0 });
  const document = await client.open("main.py", "import os\nif __name__ == '__ma");
  const rows: string[][] = [];

  const healed = suggestionOf(await document.complete());
  assert.match(healed, /^in__'/);
  rows.push(["Completing `'__ma`", healed]);
  const accented = await client.open("names.py", 'a = "Größe\\"]"\nb = "Größe\\"]"\nc = "Größe\\"]"\nd = "Grö');
  assert.match(suggestionOf(await accented.complete()), /^ße/);
  await accented.type('ße\\"');
  assert.match(suggestionOf(await accented.complete()), /^\]"/);

  const wary = await (
    await sandbox.connectThroughBridge({ "completion.minConfidence": 0.99 })
  ).open("guess.py", "x = 1\ny =");
  assert.equal((await wary.complete()).report?.withheld, "unsure");

  const answer = await chat(client, "What is the capital of France?");
  assert.match(answer.text, /Paris/);
  assert.deepEqual([answer.ending, answer.report?.server], ["complete", url]);
  rows.push(["Chat", answer.text]);

  const stop = new CancellationTokenSource();
  assert.equal((await chat(client, LONG_QUESTION, () => stop.cancel(), stop)).ending, "stopped");
  rows.push(["Stopping a chat", `the server was idle ${Math.round(await msUntilIdle(url))} ms later`]);

  const stranger = await sandbox.connectThroughBridge();
  await stranger.connection.sendNotification(SetServerKeys, { keys: { [url]: "wrong" } });
  rows.push(["A wrong key", await failureOf(chat(stranger, "Hello"), /refused the API key/)]);

  server.signal("SIGSTOP");
  await document.edit(0, 0, "import ");
  rows.push(["A paused server", await failureOf(document.complete(), /timed out: it sent nothing for 3 s/)]);
  const start = performance.now();
  await failureOf(document.complete(), /timed out/);
  const nextKeyMs = performance.now() - start;
  assert(nextKeyMs < 500, "The next key waited for a server that is down.");
  rows.push(["The next key", `fails in ${nextKeyMs.toFixed(1)} ms`]);
  server.signal("SIGCONT");
  await until(async () => (await client.status()).server?.problem === null, "The server was not tried again.");
  assert.equal((await document.complete()).report?.server, url);

  const cutShort = chat(client, LONG_QUESTION, () => server.signal("SIGKILL"));
  rows.push(["A server killed in mid-answer", await failureOf(cutShort, /broke off its answer/)]);
  printTable("A real llama-server as the team server", ["Case", "Result"], rows);
}

/** The counts are the server's own. Its model is tiny and random, with markers that have their usual names. */
async function countServerTokens({ models, quick }: BenchContext): Promise<void> {
  const trace = sliceOf(readTrace("svelte"), 9000, quick ? 100 : 500);
  const vocabulary = await bundledVocabulary("starcoder");
  const model = await writeRandomModel(`${await models.starter()}.infill.gguf`, {
    architecture: "dense",
    shape: TINY,
    vocabulary,
  });
  const rows = [];
  for (const [layout, slots] of [
    ["anchored", 1],
    ["anchored", 4],
    ["classic", 1],
  ] as const) {
    await using server = await LlamaServer.start(model, 1, ["-np", String(slots), "-c", String(4096 * slots)]);
    await using sandbox = new Sandbox({ "server.completionUrl": server.url, "completion.layout": layout });
    const samples = await replay(await pilotlightTypist(sandbox, trace, { asEditor: false }), trace.keys);
    const computed = samples.flatMap((sample) => (sample && !sample.wasCached ? sample.computed : []));
    rows.push([layout, slots, computed.length, median(computed), mean(computed), percentile(computed, 0.95)]);
    assert(layout !== "anchored" || median(computed) <= MEDIAN_TOKENS_MAX, `A key costs ${median(computed)} tokens.`);
  }
  const header = ["Layout", "Slots", "Keys sent", "Median", "Mean", "95th percentile"];
  printTable(`Prompt tokens that the server computed per keystroke: ${trace.title}, random weights`, header, rows);
}

function chat(
  { connection }: LspClient,
  text: string,
  onText: () => void = () => undefined,
  stop: CancellationTokenSource = new CancellationTokenSource(),
): Promise<ChatAnswer> {
  connection.onNotification(ChatProgress, onText);
  return connection.sendRequest(Chat, { id: "bench", messages: [{ role: "user", text }] }, stop.token);
}

async function failureOf(request: Promise<unknown>, expected: RegExp): Promise<string> {
  const message = await request.then(() => "It did not fail.", messageOf);
  assert.match(message, expected);
  return message;
}

async function msUntilIdle(url: string): Promise<number> {
  const start = performance.now();
  await until(async () => {
    const response = await fetch(`${url}/slots`, { headers: { authorization: `Bearer ${KEY}` } });
    return ((await response.json()) as { is_processing: boolean }[]).every((slot) => !slot.is_processing);
  }, "The server went on writing.");
  const ms = performance.now() - start;
  assert(ms < 2000, "The server finished an answer that was stopped.");
  return ms;
}

async function until(isSo: () => Promise<boolean>, complaint: string): Promise<void> {
  for (const deadline = performance.now() + 10_000; !(await isSo()); await delay(10)) {
    assert(performance.now() < deadline, complaint);
  }
}
