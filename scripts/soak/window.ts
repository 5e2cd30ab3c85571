// One editor window, in a process of its own so that it can be killed and stopped. It chats through the extension's own code.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { Duplex } from "node:stream";
import {
  CancellationTokenSource,
  DidChangeTextDocumentNotification,
  DidCloseTextDocumentNotification,
  DidOpenTextDocumentNotification,
  InitializeRequest,
  InlineCompletionTriggerKind,
  type MessageConnection,
} from "vscode-languageserver-protocol/node";
import { History } from "../../extension/chat/history";
import type { Ask } from "../../extension/chat/answering";
import { Session } from "../../extension/chat/session";
import { messageOf, problemOf } from "../../service/base/errors";
import { findHome } from "../../service/base/home";
import { connectToService } from "../../service/client/connect";
import { rpcOver } from "../../service/client/transport";
import { Chat, ChatProgress } from "../../service/protocol/chat";
import { Complete } from "../../service/protocol/completion";
import * as messages from "../../service/protocol/messages";
import { GetNextEdit } from "../../service/protocol/next-edit";
import { Screen } from "../../service/protocol/privacy";
import { seeded } from "../lib/random";
import {
  CLIENT_SETTINGS,
  fileAt,
  FILES,
  type FromWindow,
  isChoice,
  LINE,
  MODELS,
  TOOL,
  type WindowOptions,
  WORKSPACE,
} from "./plan";

const PAUSE_MS = { min: 60, max: 240 };
const MESSAGES_MAX = 8;

const options = JSON.parse(process.argv[2] ?? "") as WindowOptions;
const random = seeded(options.seed);
const home = findHome();
const history = new History(home.chats, WORKSPACE);
const typed = Array.from({ length: FILES }, () => random.int(1, LINE.length));
let file = random.int(0, FILES - 1);
let sparesEngines = false;
let link: Promise<MessageConnection> | undefined;

const report = (event: FromWindow): void => void process.send?.(event);
const spot = (which: number = file): { file: number; typed: number } => ({ file: which, typed: typed[which] ?? 0 });

function bridge(): Duplex {
  const child = spawn(process.execPath, [join(options.distFolder, "cli.js"), "lsp"], {
    stdio: ["pipe", "pipe", "ignore"],
  });
  const stream = Duplex.from({ readable: child.stdout, writable: child.stdin });
  child.on("close", () => stream.destroy());
  return stream;
}

async function open(): Promise<MessageConnection> {
  const connection = rpcOver(options.usesBridge ? bridge() : await connectToService(home, options.distFolder));
  connection.onDispose(() => (link = undefined));
  connection.listen();
  const workspaceFolders = [{ uri: WORKSPACE, name: "project" }];
  const initializationOptions = { settings: CLIENT_SETTINGS, watchStatus: true };
  const params = { processId: process.pid, rootUri: null, workspaceFolders, capabilities: {}, initializationOptions };
  await connection.sendRequest(InitializeRequest.type, params);
  for (let each = 0; each < FILES; each++) {
    const { uri, text } = fileAt(spot(each));
    const textDocument = { uri, text, languageId: "python", version: 0 };
    await connection.sendNotification(DidOpenTextDocumentNotification.type, { textDocument });
  }
  return connection;
}

function connect(): Promise<MessageConnection> {
  return (link ??= open().catch((error: unknown) => {
    link = undefined;
    throw error;
  }));
}

async function press(connection: MessageConnection): Promise<void> {
  const before = spot().typed;
  const after = before === LINE.length || random.chance(0.1) ? random.int(1, before) : before + 1;
  const { uri, line } = fileAt(spot());
  const at = (character: number): { line: number; character: number } => ({ line, character });
  const change = { range: { start: at(Math.min(before, after)), end: at(before) }, text: LINE.slice(before, after) };
  typed[file] = after;
  await connection.sendNotification(DidChangeTextDocumentNotification.type, {
    textDocument: { uri, version: 0 },
    contentChanges: [change],
  });

  const servingModel = async (): Promise<string> =>
    String((await connection.sendRequest(messages.GetStatus)).model?.name);
  const first = await servingModel();
  const cancel = new CancellationTokenSource();
  if (random.chance(0.1)) setTimeout(() => cancel.cancel(), random.int(0, 10));
  const context = { triggerKind: InlineCompletionTriggerKind.Automatic };
  const answer = await connection.sendRequest(
    Complete,
    { textDocument: { uri }, position: at(after), context },
    cancel.token,
  );
  if (!answer.report || answer.report.typedThrough) return;
  const insertText = answer.items[0]?.insertText;
  const suggestion = typeof insertText === "string" ? insertText : "";
  report({ type: "suggested", ...spot(), models: [first, await servingModel()], suggestion });
}

const ask: Ask = async (params, signal, onDelta) => {
  // The session has saved the question by now.
  reportKept();
  const connection = await connect();
  const cancel = new CancellationTokenSource();
  signal.addEventListener("abort", () => cancel.cancel());
  let streamed = "";
  connection.onNotification(ChatProgress, ({ text, thinking }) => {
    streamed += text;
    onDelta({ text, thinking });
  });
  const answer = await connection.sendRequest(Chat, params, cancel.token).catch((error: unknown) => {
    reportRefusal(error);
    throw error;
  });
  if (answer.text !== streamed) report({ type: "wrong", problem: "An answer is not what was streamed." });
  if (answer.ending !== "stopped") report({ type: "answered" });
  return answer;
};

const session = new Session({
  history,
  ask,
  show: () => undefined,
  screen: async (message) => (await connect()).sendRequest(Screen, { message }),
  onSaveFailed: (error) => report({ type: "wrong", problem: `A chat was not saved (${messageOf(error)}).` }),
});

function reportKept(): void {
  report({ type: "kept", messages: session.conversation.messages.map(({ role, text }) => ({ role, text })) });
}

function reportRefusal(error: unknown): void {
  const isClosed = /^Connection is (closed|disposed)/.test(messageOf(error));
  const { code, problem } = problemOf(messages.fromResponseError(error));
  report({ type: "refused", code: isClosed ? "service-unavailable" : code, problem });
}

async function chat(): Promise<void> {
  if (session.conversation.messages.length >= MESSAGES_MAX) await session.open();
  const stop = random.chance(0.2) ? setTimeout(() => session.stop(), random.int(0, 60)) : undefined;
  await session.ask(`What is ${random.int(0, 1e9)}?`, {});
  clearTimeout(stop);
  reportKept();
}

async function callTool(connection: MessageConnection): Promise<void> {
  const question = { role: "user" as const, text: `Is ${random.int(0, 50)} even?` };
  const params = { id: `call ${options.seed}`, messages: [question], tools: [TOOL], toolChoice: "required" as const };
  const { ending, toolCalls: [call] = [] } = await connection.sendRequest(Chat, params);
  if (!call && ending !== "complete") return;
  if (isChoice(call?.input)) report({ type: "counted", what: "calls" });
  else report({ type: "wrong", problem: `A required call was ${JSON.stringify(call)}.` });
}

/** Renames a parameter, which the rules carry on, or types at the end, where only the model may have an idea. */
async function editAndAsk(connection: MessageConnection): Promise<void> {
  const uri = `${WORKSPACE}/edited.py`;
  const name = `size${random.int(0, 99)}`;
  const opened = { uri, text: "def f(bs):\n    return bs\n", languageId: "python", version: 1 };
  await connection.sendNotification(DidOpenTextDocumentNotification.type, { textDocument: opened });
  const [line, from, to] = random.pick([[0, 6, 8] as const, [2, 0, 0] as const]);
  const range = { start: { line, character: from }, end: { line, character: to } };
  const textDocument = { uri, version: 2 };
  const contentChanges = [{ range, text: name }];
  await connection.sendNotification(DidChangeTextDocumentNotification.type, { textDocument, contentChanges });

  const position = { line, character: from + name.length };
  const answer = await connection.sendRequest(GetNextEdit, { textDocument, position });
  await connection.sendNotification(DidCloseTextDocumentNotification.type, { textDocument });
  const [edit] = answer.edits;
  if (answer.report) report({ type: "counted", what: "predictions" });
  if (edit?.source !== "rename") return;
  if (edit.text === name && edit.range.start.line === 1) report({ type: "counted", what: "renames" });
  else report({ type: "wrong", problem: `A rename to ${name} went on with ${JSON.stringify(edit)}.` });
}

async function lendBriefly(connection: MessageConnection): Promise<void> {
  await connection.sendRequest(messages.Lend, { id: "soak", name: "soak" });
  await press(connection);
  await connection.sendNotification(messages.EndLease, { id: "soak" });
}

/** Each with its weight. */
function actions(): [number, (connection: MessageConnection) => unknown][] {
  const ending = sparesEngines ? 0 : 1;
  const values = { [random.pick(["completion.model", "chat.model"])]: options.modelPaths[random.pick(MODELS)] };
  return [
    [300, press],
    [30, () => (file = random.int(0, FILES - 1))],
    [16, chat],
    [8, callTool],
    [16, editAndAsk],
    [6, (connection) => connection.sendNotification(messages.FocusChanged, { focused: random.chance(0.5) })],
    [6, (connection) => connection.sendNotification(messages.Intent, { uri: fileAt(spot()).uri })],
    [
      4,
      (connection) =>
        connection.sendRequest(messages.Sleep, { tier: random.pick(["weights-evicted", "evicted"] as const) }),
    ],
    // As a user would, on reading that the engine keeps crashing.
    [4, (connection) => connection.sendRequest(messages.Wake)],
    [ending, (connection) => connection.sendRequest(messages.Sleep, { tier: "released" })],
    [ending, lendBriefly],
    [2 * ending, (connection) => connection.sendRequest(messages.WriteSettings, { values })],
  ];
}

async function main(): Promise<void> {
  process.on("message", () => (sparesEngines = true)).on("disconnect", () => process.exit());
  // Every window takes up the latest conversation, so two often write to one.
  await session.open((await history.list()).conversations[0]);
  for (;;) {
    const act = random.pick(actions().flatMap(([weight, action]) => Array<typeof action>(weight).fill(action)));
    await connect().then(act).catch(reportRefusal);
    report({ type: "acted" });
    await delay(random.int(PAUSE_MS.min, PAUSE_MS.max));
  }
}

void main();
