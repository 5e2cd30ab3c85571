import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { CancellationTokenSource } from "vscode-languageserver-protocol";
import { suggestionOf } from "../../scripts/lib/lsp-client";
import { seeded } from "../../scripts/lib/random";
import { Sandbox } from "../../scripts/lib/sandbox";
import { sampleSource } from "../support/editing";
import { onCpu } from "../support/models";
import { needStarter } from "../support/needs";

const source = sampleSource(seeded(1), 150);

test("the starter finishes words and lines sensibly, whatever the line endings", async (context) => {
  needStarter(context);
  await using sandbox = new Sandbox({ ...onCpu("starter"), "completion.maxTokens": 24 });
  const client = await sandbox.connect();
  const text = "def fibonacci(n):\n    if n <= 1:\n        return n\n    return fib";
  const answer = await (await client.open("a.py", text)).complete();
  expect(suggestionOf(answer)).toMatch(/^onacci\(n ?- ?1\) \+ fibonacci\(n ?- ?2\)$/);
  expect(answer.report.layout).toBe("plain");

  const file = sandbox.writeFile("windows.py", `\uFEFF${text.replaceAll("\n", "\r\n")}`);
  expect((await sandbox.cli("complete", `${file}:4:15`)).stdout).toBe(`${suggestionOf(answer)}\n`);
  expect(suggestionOf(await (await client.open("b.py", 'if __name__ == "__ma')).complete())).toBe('in__":');
});

test("after the first request, a key computes a token or two", async () => {
  await using sandbox = new Sandbox(onCpu("dense"));
  const client = await sandbox.connect();
  const document = await client.open("a.py", source + source);
  await document.edit(source.length, 0, "\n");
  document.cursor--;
  expect((await document.complete()).report.promptTokensComputed).toBeGreaterThan(900);

  const computed = [];
  for (const key of "total = items.append(value)\nresult = total + 1") {
    await document.type(key);
    computed.push((await document.complete()).report.promptTokensComputed);
  }
  expect(computed.sort((a, b) => a - b)[computed.length >> 1]).toBeLessThanOrEqual(2);
  expect(Math.max(...computed)).toBeLessThan(12);
});

test("a newer request, an edit and a cancellation each leave the older request with no suggestion", async () => {
  await using sandbox = new Sandbox({ ...onCpu("dense"), "completion.maxTokens": 64 });
  const client = await sandbox.connect();
  const document = await client.open("a.py", `${source}x = `);

  // All three are overtaken while the model loads.
  const [older, newer] = [document.complete(), document.complete()];
  await document.type('"');
  const cancel = new CancellationTokenSource();
  const cancelled = document.complete(cancel.token);
  cancel.cancel();
  expect(await Promise.all([older, newer, cancelled])).toEqual(Array(3).fill({ items: [] }));

  const { report } = await document.complete();
  expect((await client.status()).counters.promptTokensComputed).toBe(report.promptTokensComputed);
});

test("a secret file is declined without loading anything, and its text is never logged", async () => {
  await using sandbox = new Sandbox(onCpu("dense"));
  const client = await sandbox.connect();
  const answer = await (await client.open(".env", "TOKEN=canary123")).complete();
  expect(answer).toEqual({ items: [], declined: { code: "secret-file", reason: expect.stringContaining(".env") } });
  expect(await client.status()).toMatchObject({ enginePid: null, tier: "released" });

  const { report } = await (await client.open("app.py", "canary456 = ")).complete();
  expect(report.promptTokensReused).toBe(0);
  expect(readFileSync(sandbox.home.log, "utf8")).toMatch(/^(?![^]*canary)[^]*ready/);
});

test("clients share one engine, and keep their own documents and settings", async () => {
  await using sandbox = new Sandbox(onCpu("dense"));
  const clients = await Promise.all(["plain", "classic"].map((layout) => sandbox.connect({ completion: { layout } })));
  const documents = await Promise.all(clients.map((client, index) => client.open("a.py", source.repeat(index) + "x")));
  const [short, long] = await Promise.all(documents.map((document) => document.complete()));
  expect([short.report.layout, long.report.layout]).toEqual(["plain", "classic"]);
  expect(short.report.promptTokensComputed).toBeLessThan(long.report.promptTokensComputed / 10);

  const before = await clients[0].status();
  await clients[0].connection.sendRequest("shutdown");
  await clients[0].connection.sendNotification("exit");
  await clients[0].close();
  expect(await clients[1].status()).toMatchObject({ servicePid: before.servicePid, enginePid: before.enginePid });
});

test("long runs of one character near the cursor do not crash the tokenizer", async () => {
  await using sandbox = new Sandbox(onCpu("dense"));
  const client = await sandbox.connect();
  const document = await client.open("a.js", `${"a".repeat(2e6)}\n${"b".repeat(11_000)}\nx = \n${"c".repeat(50_000)}`);
  document.cursor -= 50_001;
  expect(await document.complete()).toHaveProperty("report");
});
