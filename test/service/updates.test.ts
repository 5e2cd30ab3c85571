import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { LspClient, suggestionOf } from "../../scripts/lib/lsp-client";
import { Sandbox } from "../../scripts/lib/sandbox";
import { VERSION } from "../../service/base/version";
import { connectToService, hasSuccessor } from "../../service/client/connect";
import { rpcOver } from "../../service/client/transport";
import { buildVersion } from "../support/builds";
import { onCpu } from "../support/models";
import { isAlive } from "../support/processes";

const OLD = "0.0.1";
const NEW = "999.0.0";

function run(sandbox, folder, ...args) {
  const child = spawn(process.execPath, [join(folder, "cli.js"), ...args], { env: sandbox.env });
  onTestFinished(() => void child.kill());
  return child;
}

async function editorOf(sandbox, folder) {
  const client = LspClient.onBridge(run(sandbox, folder, "lsp"));
  await client.connection.sendRequest("initialize", { rootUri: "file:///project", capabilities: {} });
  return client;
}

async function linger(sandbox, folder) {
  const socket = await connectToService(sandbox.home, folder);
  const connection = rpcOver(socket);
  connection.listen();
  return { connection, socket, hello: await connection.sendRequest("pilotlight/hello") };
}

const versionsStarted = ({ home }) => readFileSync(home.log, "utf8").match(/\S+(?= started)/g);

test("a newer version takes over once, and an old editor and yield carry on with all that they had", async () => {
  await using sandbox = new Sandbox({ ...onCpu(), "idle.unfocusedSeconds": 0 });
  const old = await buildVersion(OLD);
  const editor = await editorOf(sandbox, old);
  const { connection } = editor;
  const settings = { "completion.minConfidence": 0, "completion.layout": "classic" };
  await connection.sendNotification("workspace/didChangeConfiguration", { settings });
  await connection.sendNotification("pilotlight/focusChanged", { focused: false });
  for (const id of ["ended", "kept"]) await connection.sendRequest("pilotlight/lend", { id, name: id });
  await connection.sendNotification("pilotlight/endLease", { id: "ended" });
  const document = await editor.open("src/a.py", "count = 1\r\n");
  await document.type("total = ");
  const cell = (uri, text) => ({ uri: `cell:${uri}`, languageId: "python", version: 0, text });
  await connection.sendNotification("notebookDocument/didOpen", {
    notebookDocument: {
      uri: "file:///project/n.ipynb",
      cells: [1, 2].map((n) => ({ kind: 2, document: `cell:${n}` })),
    },
    cellTextDocuments: [cell(1, "above = 1"), cell(2, "x = ")],
  });
  const observe = async () => {
    const prompt = async () => {
      const { path, layout, parts } = await connection.sendRequest("pilotlight/lastPrompt");
      return { path, layout, text: parts.map(({ text }) => text).join("") };
    };
    const seen = [suggestionOf(await document.complete()), await prompt()];
    const place = { textDocument: { uri: "cell:2" }, position: { line: 0, character: 4 } };
    await connection.sendRequest("textDocument/inlineCompletion", place);
    return [...seen, await prompt()];
  };
  const before = await observe();
  expect(before).toMatchObject([
    expect.any(String),
    { path: "src/a.py", layout: "classic" },
    { text: expect.stringContaining("above") },
  ]);
  const job = run(sandbox, old, "yield", "--", "sh", "-c", "echo running; exec cat");
  await once(job.stdout, "data");
  const { servicePid, enginePid, version } = await editor.status();
  expect(version).toBe(OLD);

  // A holder that is slow to come back keeps its lease meanwhile.
  job.kill("SIGSTOP");
  onTestFinished(() => void job.kill("SIGCONT"));
  await sandbox.cli("wake");
  const holders = async () => (await editor.status()).leases.map(({ name }) => name).sort();
  await expect.poll(() => editor.status().then(({ version }) => version)).toBe(VERSION);
  expect(await holders()).toEqual(["kept", "sh"]);
  job.kill("SIGCONT");

  expect(await observe()).toEqual(before);
  await expect.poll(() => [servicePid, enginePid].map(isAlive)).toEqual([false, false]);
  expect((await (await editorOf(sandbox, old)).status()).version).toBe(VERSION);
  expect(versionsStarted(sandbox)).toEqual([OLD, VERSION]);

  await connection.sendNotification("pilotlight/endLease", { id: "kept" });
  expect(await holders()).toEqual(["sh"]);
  job.stdin.end();
  await expect.poll(holders).toEqual([]);
});

test("an editor's lack of focus is told to the new service", async () => {
  await using sandbox = new Sandbox({ ...onCpu(), "idle.unfocusedSeconds": 0.1 });
  const editor = await editorOf(sandbox, await buildVersion(OLD));
  await editor.connection.sendNotification("pilotlight/focusChanged", { focused: false });
  await sandbox.cli("wake");
  await expect.poll(() => editor.status()).toMatchObject({ version: VERSION, tier: "evicted" });
});

test("a window whose folder was removed starts the version that replaced it, or says what to do", async () => {
  await using sandbox = new Sandbox(onCpu());
  const [removed, newer] = [join(sandbox.home.folder, "removed"), await buildVersion(NEW)];
  await expect(connectToService(sandbox.home, removed)).rejects.toThrow(/updated or removed.*Reload the window/);

  const { socket } = await linger(sandbox, newer);
  await Promise.all([once(socket, "close"), sandbox.cli("stop")]);
  expect(await hasSuccessor(sandbox.home)).toBe(false);
  const { hello, socket: second } = await linger(sandbox, removed);
  expect(hello.version).toBe(NEW);

  // Going back a version: a service that has lost its files gives way, however new it is.
  rmSync(newer, { recursive: true });
  const closed = once(second, "close");
  expect((await sandbox.cli("wake")).stdout).toMatch(/Ready/);
  await closed;
  expect(await hasSuccessor(sandbox.home)).toBe(true);
  expect(versionsStarted(sandbox)).toEqual([NEW, NEW, VERSION]);
});
