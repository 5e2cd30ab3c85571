import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { expect, test } from "vitest";
import { seeded } from "../../scripts/lib/random";
import { Sandbox } from "../../scripts/lib/sandbox";
import { dial } from "../../service/client/connect";
import { framed, FrameReader, MESSAGE_BYTES_MAX } from "../../service/client/framing";
import { rpcOver } from "../../service/client/transport";
import { DOCUMENT_LINES_MAX } from "../../service/protocol/limits";
import { corruptions, ODD_VALUES } from "../support/damage";
import { modelPath, onCpu } from "../support/models";

const URI = "file:///project/b.py";
const position = { line: 0, character: 4 };
const range = { start: position, end: position };
const textDocument = { uri: URI, languageId: "python", version: 0, text: "x = " };
const place = { textDocument: { uri: URI }, position };
const folder = { uri: "file:///project", name: "project" };
const cells = [{ kind: 2, document: "cell:1" }];
const cell = { ...textDocument, uri: "cell:1" };
const notebookDocument = { uri: "file:///project/n.ipynb", cells };
const settings = { completion: { maxTokens: 1 }, "privacy.secretFiles": ["*.x"] };

const REQUESTS = {
  initialize: {
    rootUri: folder.uri,
    workspaceFolders: [folder],
    capabilities: { window: {} },
    initializationOptions: { settings },
  },
  "textDocument/inlineCompletion": {
    ...place,
    context: { triggerKind: 1, selectedCompletionInfo: { range, text: "y" } },
    formatting: { insertSpaces: true, tabSize: 2 },
  },
  "pilotlight/refreshContext": place,
  "textDocument/copilotInlineEdit": {
    textDocument: { uri: URI, version: 0 },
    position,
    withoutModel: true,
    quickFixes: [{ title: "a", edits: [{ range, newText: "b" }] }],
  },
  "workspace/executeCommand": { command: "pilotlight.nextEditAccepted", arguments: ["1"] },
  "pilotlight/chat": {
    id: "1",
    messages: [
      {
        role: "user",
        text: "Hi",
        attachments: [{ label: "a", text: "b" }],
        parts: [
          { type: "toolCall", id: "1", name: "f", input: { path: "a" } },
          { type: "toolResult", callId: "1", text: "a" },
        ],
      },
    ],
    tools: [{ name: "f", inputSchema: { type: "object" } }],
  },
  "pilotlight/generate": {
    id: "1",
    model: modelPath("dense-short"),
    prompt: { kind: "tokens", tokens: [7] },
    maxTokens: 1,
    stops: ["a"],
    seed: 1,
    sampling: { temperature: 1, topK: 2, presencePenalty: 1 },
    grammar: 'root ::= "a"',
  },
  "pilotlight/infill": {
    model: modelPath("dense-short"),
    prefix: "x = ",
    suffix: "\n",
    quoted: [{ path: "a.py", text: "y = 1" }],
    folders: ["/project"],
    maxTokens: 1,
    writingMs: 1,
  },
  "pilotlight/useTool": { name: "read", input: { path: "a", line: 1 } },
  "pilotlight/applyCode": {
    uri: URI,
    language: "python",
    text: "x = 1\n",
    code: "x = 2",
    mode: "fix",
    selection: { text: "x = 1", line: 0 },
    cursor: position,
  },
  "pilotlight/countTokens": { text: "a" },
  "pilotlight/secrecy": { uri: URI, text: "a" },
  "pilotlight/search": { query: "a", limit: 1, folder: folder.uri, within: `${folder.uri}/b`, waitMs: 1 },
  "pilotlight/findSymbols": { query: "a", limit: 1, folder: folder.uri },
  "pilotlight/projectRules": { folder: folder.uri },
  "pilotlight/useChatModel": { model: "absent" },
  "pilotlight/loadModel": { role: "completion" },
  "pilotlight/lendIfMatching": { id: "1", commandLine: "ls" },
  "pilotlight/writeSettings": { values: { unknown: 1 }, onlyIfAbsent: true },
  "pilotlight/status": {},
  "pilotlight/hello": {},
  "pilotlight/lastPrompt": {},
};
/** Their valid forms end the engine, as they should. */
const RELEASING = {
  "pilotlight/sleep": { tier: "evicted" },
  "pilotlight/unloadModel": { role: "chat" },
  "pilotlight/lend": { id: "1", name: "a" },
};
const NOTIFICATIONS = {
  "textDocument/didOpen": { textDocument },
  "textDocument/didChange": { textDocument: { uri: URI }, contentChanges: [{ range, text: "" }] },
  "textDocument/didClose": { textDocument: { uri: URI } },
  "notebookDocument/didOpen": { notebookDocument, cellTextDocuments: [cell] },
  "notebookDocument/didChange": {
    notebookDocument: { uri: notebookDocument.uri },
    change: {
      cells: {
        structure: { array: { start: 0, deleteCount: 1, cells }, didOpen: [cell], didClose: [{ uri: "cell:2" }] },
        textContent: [{ document: { uri: "cell:1" }, changes: [{ text: "x = " }] }],
      },
    },
  },
  "notebookDocument/didClose": {
    notebookDocument: { uri: notebookDocument.uri },
    cellTextDocuments: [{ uri: "cell:1" }],
  },
  "workspace/didChangeWorkspaceFolders": { event: { added: [folder], removed: [folder] } },
  "workspace/didChangeConfiguration": { settings },
  "pilotlight/intent": { uri: URI, position, role: "completion" },
  "pilotlight/dismissEdit": { id: "1" },
  "pilotlight/references": { textDocument: { uri: URI, version: 0 }, declaration: position, references: [position] },
  "pilotlight/indexProject": { folder: folder.uri },
  "pilotlight/focusChanged": { focused: true },
  "pilotlight/endLease": { id: "1" },
  "$/cancelRequest": { id: 1e6 },
};

/** A good client, and a check that neither its service, its engine nor its cache has been disturbed. */
async function bystander(sandbox) {
  const client = await sandbox.connect();
  const document = await client.open("a.py", "count = 1\ntotal = ");
  await document.complete();
  const { servicePid, enginePid } = await client.status();
  return async () => {
    await document.type("7");
    expect((await document.complete()).report.promptTokensReused).toBeGreaterThan(0);
    expect(await client.status()).toMatchObject({ servicePid, enginePid });
    expect(readFileSync(sandbox.home.log, "utf8")).not.toMatch(/Error/);
  };
}

async function exchange(sandbox, ...pieces) {
  const socket = await dial(sandbox.home);
  const [frames, replies] = [new FrameReader(), []];
  socket.on("data", (chunk) => {
    frames.append(chunk);
    for (let frame; (frame = frames.next());) replies.push(frame.message);
    if (replies.at(-1)?.id === "last") socket.destroy();
  });
  for (const piece of [...pieces, framed({ id: "last", method: "pilotlight/hello" })]) {
    // A number is milliseconds in which the client is too busy to read.
    if (typeof piece === "number") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, piece);
    else socket.write(piece);
  }
  await new Promise((resolve) => socket.on("close", resolve));
  return replies.map(({ id, error }) => `${id} ${error?.data?.problem ?? "ok"}`).join("\n");
}

test("bad framing, bad JSON and oversized messages are refused, and harm no other client", async () => {
  await using sandbox = new Sandbox(onCpu());
  const expectUnharmed = await bystander(sandbox);
  for (const header of [
    "GET / HTTP/1.1\r\n\r\n",
    "Content-Length: -5\r\n\r\n",
    "Content-Length: x\r\n\r\n",
    "a".repeat(5000),
  ])
    expect(await exchange(sandbox, header, 100)).toBe("null A message has no valid Content-Length header.");
  for (const body of ["{", "", "null", "[]", "\xff"])
    expect(await exchange(sandbox, framed(Buffer.from(body, "latin1")))).toBe(
      "null A message is not a JSON object.\nlast ok",
    );
  for (const message of [{}, { id: { toString: 1 }, result: 1 }, { id: 1, error: 7 }, { method: "$/cancelRequest" }])
    await exchange(sandbox, framed(message));

  const text = "a".repeat(MESSAGE_BYTES_MAX);
  const huge = framed({ id: 7, method: "pilotlight/countTokens", params: { id: 8, text } });
  expect(await exchange(sandbox, huge)).toMatch(/^7 A message has \d+ bytes.*\nlast ok$/);
  const dense = framed({ params: { values: Array(300_000).fill({}) }, method: "pilotlight/writeSettings", id: "z" });
  expect(await exchange(sandbox, dense)).toMatch(/^z A message has more than \d+ values.\nlast ok$/);
  const endless = await dial(sandbox.home);
  endless.write("Content-Length: 99999999999999999999\r\n\r\n{");
  await expectUnharmed();
  endless.destroy();
});

test("a client that writes on after a bad header is hung up on", async () => {
  await using sandbox = new Sandbox(onCpu());
  const expectUnharmed = await bystander(sandbox);
  const deaf = Object.assign(await dial(sandbox.home), { allowHalfOpen: true }).resume();
  deaf.write("GET / HTTP/1.1\r\n\r\n");
  while (!deaf.destroyed) {
    deaf.write(framed({ id: 1, method: "pilotlight/sleep", params: { tier: "released" } }));
    await delay(100);
  }
  await expectUnharmed();
});

test("after a change that cannot be used, a document gets no suggestion for its stale text", async () => {
  await using sandbox = new Sandbox(onCpu());
  const client = await sandbox.connect();
  for (const contentChanges of [[{ text: 1 }], Array(300_000).fill({ text: "" })]) {
    const document = await client.open("a.py", "total = ");
    await client.connection.sendNotification("textDocument/didChange", { ...document.place, contentChanges });
    await expect(document.complete()).rejects.toThrow(/is not open/);
  }
});

test("a client that floods and never reads is hung up on, and one that asks too much at once is told", async () => {
  await using sandbox = new Sandbox(onCpu());
  const expectUnharmed = await bystander(sandbox);
  const deaf = (await dial(sandbox.home)).pause();
  const closed = new Promise((resolve) => deaf.on("close", resolve));
  // Each answer repeats its long id.
  for (let id = 0; id < 2000; id++) deaf.write(framed({ id: String(id).padEnd(10_000), method: "pilotlight/status" }));
  await Promise.all([closed, expectUnharmed()]);

  const { enginePid } = await sandbox.status();
  process.kill(enginePid, "SIGSTOP");
  const eager = rpcOver(await dial(sandbox.home));
  eager.listen();
  const asked = Array.from({ length: 65 }, () => eager.sendRequest("pilotlight/sleep").catch((error) => error.data));
  const last = await asked.at(-1);
  process.kill(enginePid, "SIGCONT");
  expect(last).toMatchObject({ code: "busy" });
  await Promise.all(asked);
  await expectUnharmed();
  eager.dispose();
});

test("wrong types anywhere in any message are refused in plain words, and harm no other client", async () => {
  await using sandbox = new Sandbox(onCpu());
  const expectUnharmed = await bystander(sandbox);
  const random = seeded(1);
  const oddOf = () => (process.env.PILOTLIGHT_SEEDS ? ODD_VALUES : [random.pick(ODD_VALUES), ODD_VALUES.at(-2)]);
  const unexplained = [];

  async function attempt(method, params, isRequest) {
    const socket = await dial(sandbox.home);
    const connection = rpcOver(socket);
    connection.listen();
    const note = ({ data, message }) => {
      if (data?.code === "internal" || /failed with message/.test(message))
        unexplained.push(`${method} ${JSON.stringify(params)}: ${message}`);
    };
    const send = (message) => socket.write(framed(message));
    send({ method: "workspace/didChangeConfiguration", params: { settings } });
    for (const name of ["textDocument/didOpen", "notebookDocument/didOpen"])
      send({ method: name, params: NOTIFICATIONS[name] });
    if (isRequest) await connection.sendRequest(method, ...(params === undefined ? [] : [params])).catch(note);
    else send({ method, params });
    // What a bad message left behind shows when it is next used.
    const uri = method.startsWith("notebook") ? "cell:1" : URI;
    if (!isRequest || method === "initialize")
      await Promise.resolve()
        .then(() => connection.sendRequest("textDocument/inlineCompletion", { textDocument: { uri }, position }))
        .catch(note);
    const closed = socket.closed || once(socket, "close");
    connection.dispose();
    await closed;
  }
  async function attemptAll(messages, isRequest) {
    for (const [method, valid] of Object.entries(messages))
      for (const params of corruptions(valid, oddOf)) await attempt(method, params, isRequest);
  }

  await attemptAll(NOTIFICATIONS, false);
  await attemptAll(REQUESTS, true);
  expect(unexplained).toEqual([]);
  await expectUnharmed();
  await attemptAll(RELEASING, true);
  expect(unexplained).toEqual([]);
  expect(await sandbox.status()).toMatchObject({ leases: [], problem: null });
});

test("a file past the limits is declined unread, and has suggestions again once it is sent shorter", async () => {
  await using sandbox = new Sandbox({ ...onCpu(), "completion.maxTokens": 1 });
  const client = await sandbox.connect();
  const textDocument = { uri: "file:///project/a.py" };
  const send = (method, params) => client.connection.sendNotification(`textDocument/${method}`, params);
  const codeAfter = async (change) => {
    await send("didChange", { textDocument, contentChanges: [change] });
    const params = { textDocument, position: { line: 0, character: 0 }, context: { triggerKind: 1 } };
    return (await client.connection.sendRequest("textDocument/inlineCompletion", params)).declined?.code;
  };
  const typing = { range: { start: { line: 0, character: 0 }, end: { line: 0, character: 0 } }, text: "b" };
  await send("didOpen", { textDocument: { ...textDocument, text: "a\r\n".repeat(DOCUMENT_LINES_MAX) } });
  expect(await codeAfter(typing)).toBe("too-large");
  expect(await codeAfter({ text: "a\r\n".repeat(DOCUMENT_LINES_MAX - 1) })).toBeUndefined();
  expect(await codeAfter({ ...typing, text: "\n" })).toBe("too-large");
});
