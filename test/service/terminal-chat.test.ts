import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { Chat } from "../../service/protocol/chat";
import { UseChatModel } from "../../service/protocol/messages";
import { writeChatModel } from "../support/chat-cases";
import { MockTeamServer } from "../support/mock-team-server";
import { modelFolder, onCpu } from "../support/models";
import { projectWith } from "../support/search";

const PASSWORD = 'password = "xkcd-Tr0ub4dor"';
const pathOf = (name) => join(modelFolder, `terminal-${name}.gguf`);

beforeAll(async () => {
  for (const name of ["usual", "other"]) await writeChatModel(pathOf(name), "dense", "Qwen-Qwen2.5-7B-Instruct");
});

/** A team server shows exactly what a model is given. */
async function withServer(settings = {}) {
  const server = await MockTeamServer.start("llama-server");
  server.script = ["Hello"];
  const sandbox = new Sandbox({ "server.chatUrl": server.url, ...settings });
  onTestFinished(() => sandbox[Symbol.asyncDispose]());
  const chats = () => server.to("/v1/chat/completions").filter(({ body }) => body.stream);
  return {
    sandbox,
    chats,
    lastSent: () =>
      chats()
        .at(-1)
        .body.messages.map(({ content }) => content),
  };
}

test("--project sends the rules and the hits, names them, and first says where they go", async () => {
  const { sandbox, lastSent } = await withServer();
  const project = projectWith({
    "AGENTS.md": "Answer in rhyme.\n",
    "src/lexer.py": "import re\n\ndef reject_invalid_escape(letter):\n    raise ValueError(letter)\n",
    ".env": "INVALID_ESCAPE=hidden\n",
  });
  const { stdout, stderr } = await sandbox.cli(
    "chat",
    "--project",
    project.folder,
    "Where are invalid escapes handled?",
  );
  expect(stdout).toBe("Hello\n");
  expect(stderr).toMatch(
    /will be sent to the team server[^]*rules in AGENTS\.md[^]*src\/lexer\.py:3-4 reject_invalid_escape/,
  );
  const [system, question] = lastSent();
  expect(system).toMatch(/programming assistant[^]*Answer in rhyme/);
  expect(question).toContain("raise ValueError(letter)");
  expect(question).not.toMatch(/import re|hidden/);

  const thanks = await sandbox.cli("chat", "--continue", "--system", "Be a pirate.", "thanks");
  expect(thanks.stderr).toMatch(/will be sent[^]*Nothing in the project matches/);
  expect(lastSent()).toEqual([expect.stringMatching(/^Be a pirate\.[^]*in rhyme/), question, "Hello", "thanks"]);
  expect(await sandbox.cli("chat", "--project", project.path("AGENTS.md"), "Hi")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/is not a folder.*with --project/),
  });
});

test("--continue goes on from a plain chat, of which only screened text is stored, for its owner alone", async () => {
  const { sandbox, lastSent } = await withServer();
  const stored = sandbox.home.terminalChat;
  expect((await sandbox.cli("chat", "--continue", "Hi")).stderr).toMatch(/no conversation to continue/);
  await sandbox.cli("chat", "--no-save", "Hi");
  expect(existsSync(stored)).toBe(false);

  await sandbox.cli("chat", "An older one");
  await sandbox.pipe(PASSWORD, "chat", "--system", `Mine is ${PASSWORD}`, `Is ${PASSWORD} good?`);
  const first = lastSent();
  expect(readFileSync(stored, "utf8")).not.toMatch(/Tr0ub4dor|older/);
  if (process.platform !== "win32") expect(statSync(stored).mode & 0o777).toBe(0o600);
  await sandbox.cli("chat", "--continue", "Why?");
  await sandbox.cli("chat", "-c", "And then?");
  expect(lastSent()).toEqual([...first, "Hello", "Why?", "Hello", "And then?"]);

  writeFileSync(stored, "{");
  expect((await sandbox.cli("chat", "--continue", "Hi")).stderr).toMatch(/cannot be read.*without --continue/);
});

test("--model answers on this machine, and changes nothing for anyone else", async () => {
  const { sandbox, chats } = await withServer({ ...onCpu(), "chat.maxTokens": 2, "chat.temperature": 0 });
  const settings = readFileSync(sandbox.home.settings, "utf8");
  const reportOf = async (...args) => JSON.parse((await sandbox.cli("chat", "--json", ...args, "Hi")).stdout).report;
  expect(await reportOf("--model", pathOf("usual"))).toMatchObject({ model: "terminal-usual" });
  expect(await reportOf("--continue")).toMatchObject({ model: "terminal-usual" });
  expect(chats()).toEqual([]);
  expect(await reportOf()).toMatchObject({ model: "big-coder" });
  expect(readFileSync(sandbox.home.settings, "utf8")).toBe(settings);
  expect(await sandbox.cli("chat", "--model", "no-such-model", "Hi")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no-such-model"),
  });
});

test("a client's own model stays beside the editor's, through a change of settings, until that client leaves", async () => {
  await using sandbox = new Sandbox({ ...onCpu(), "chat.model": pathOf("usual"), "chat.maxTokens": 2 });
  const [editor, terminal] = [await sandbox.connect(), await sandbox.connect()];
  const ask = async ({ connection }, id) =>
    (await connection.sendRequest(Chat, { id, messages: [{ role: "user", text: "Hello" }] })).report;
  await ask(editor, "a");
  const before = await editor.status();
  await terminal.connection.sendRequest(UseChatModel, { model: pathOf("other") });
  expect(await ask(terminal, "b")).toMatchObject({ model: "terminal-other", promptTokensReused: 0 });
  await editor.connection.sendRequest("pilotlight/writeSettings", { values: { "idle.stepAside": false } });
  expect((await ask(terminal, "b")).promptTokensReused).toBeGreaterThan(0);
  expect(await ask(editor, "a")).toMatchObject({ model: "terminal-usual" });
  expect((await editor.status()).roles.chat).toEqual(before.roles.chat);

  await terminal.close();
  const later = await sandbox.connect();
  await later.connection.sendRequest(UseChatModel, { model: pathOf("other") });
  expect(await ask(later, "b")).toMatchObject({ promptTokensReused: 0 });
});
