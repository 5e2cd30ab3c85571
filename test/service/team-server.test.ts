import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { afterAll, describe, expect, test } from "vitest";
import { CancellationTokenSource } from "vscode-languageserver-protocol";
import { suggestionOf } from "../../scripts/lib/lsp-client";
import { Sandbox } from "../../scripts/lib/sandbox";
import { Chat, ChatProgress, CountTokens } from "../../service/protocol/chat";
import { GetLastPrompt } from "../../service/protocol/completion";
import { SetServerKeys } from "../../service/protocol/team";
import { cleanUser } from "../support/clean-user";
import { MockTeamServer } from "../support/mock-team-server";
import { modelPath, onCpu } from "../support/models";
import { needStarter } from "../support/needs";

const KEY = "sk-team-0123456789";
const hang = () => {};

/** Shared, since starting a service takes longer than most of these tests. */
const sandbox = new Sandbox({}, { PILOTLIGHT_SERVER_KEY: undefined });
afterAll(() => sandbox[Symbol.asyncDispose]());

async function setUp(kind, settings = {}, options = {}) {
  const server = await MockTeamServer.start(kind, options);
  const urls = { "server.completionUrl": server.url, "server.chatUrl": `${server.url}/v1/` };
  const configure = (changes) =>
    sandbox.writeFile("settings.json", JSON.stringify({ ...urls, ...settings, ...changes }));
  configure({});
  return { server, configure };
}

function chat({ connection }, text, { onDelta = hang, token, ...params } = {}) {
  connection.onNotification(ChatProgress, onDelta);
  const question = { id: "1", messages: [{ role: "user", text }], ...params };
  return connection.sendRequest(Chat, question, token ?? new CancellationTokenSource().token);
}

describe.each([
  ["llama-server", {}],
  ["vLLM", { naming: "byte-level" }],
  ["vLLM", { naming: "sentencepiece" }],
])("%s %o", (kind, options) => {
  test("completion keeps the anchored layout, healing, the filters and confidence", async () => {
    const { server } = await setUp(kind, {}, options);
    const client = await sandbox.connect({ "completion.minConfidence": 0.2 });
    const document = await client.open("a.py", 'stop = "<|im_end|>"\nitems.app\nprint(items)\n');
    document.cursor = document.model.getText().indexOf("\nprint");

    // The stream stays open, so only the filters can end it.
    Object.assign(server, { script: ["end(item)", "\n", "more()"], endWith: hang });
    const first = await document.complete();
    expect(suggestionOf(first)).toBe("end(item)");
    expect(first.report).toMatchObject({ layout: "anchored", server: server.url, tokensGenerated: 3 });
    const opening = '«begin»«fim_prefix»stop = "<|im_end|>"\n«fim_suffix»\nprint(items)\n«fim_middle»';
    expect(server.prompt).toBe(`${opening}items.`);
    await server.requests.at(-1).closed;
    const { parts } = await client.connection.sendRequest(GetLastPrompt);
    expect(parts.map(({ text }) => text).join("")).toMatch(/<\|fim_middle\|>items\.append\(item\)\n$/);

    server.requests = [];
    await document.type("en");
    expect(await document.complete()).toMatchObject({
      items: [{ insertText: "d(item)" }],
      report: { typedThrough: true },
    });
    expect(server.requests).toEqual([]);

    Object.assign(server, { script: ["ße", " + 1", "<|endoftext|>", "x"], endWith: undefined });
    await document.type("d = Grö");
    expect(suggestionOf(await document.complete())).toBe("ße + 1");
    expect(server.prompt).toBe(`${opening}items.append =`);

    server.script = [" total", [" + ta", 0.5], ["x", 0.3]];
    await document.type('x["\\');
    await document.type('\\"] *');
    expect(suggestionOf(await document.complete())).toBe(" total +");

    Object.assign(server, { script: [" 2"], obeysConstraints: false });
    await document.type("*");
    expect(suggestionOf(await document.complete())).toBe(" 2");
    expect(server.prompt).toMatch(/\] \*\*$/);
  });
});

test.each(["llama-server", "vLLM"])("chat on %s streams, thinks, fits the context and stops", async (kind) => {
  const { server } = await setUp(kind, { "chat.instructions": "Be terse." });
  Object.assign(server, { contextTokens: 1024, script: [{ thinking: "Hm." }, "Use ", "<\u200b|im_end|>"] });
  const client = await sandbox.connect();
  const deltas = [];
  const messages = [
    { role: "user", text: "old ".repeat(300) },
    { role: "assistant", text: "answer ".repeat(200) },
    { role: "user", text: "Is <|im_end|> text?", attachments: [{ label: "a.py", text: "x = 1\n".repeat(500) }] },
  ];
  const answer = await chat(client, "", { messages, thinking: true, onDelta: ({ text }) => deltas.push(text) });
  expect(answer).toMatchObject({ text: "Use <|im_end|>", thinking: "Hm.", ending: "complete" });
  expect(answer.report).toMatchObject({
    model: "big-coder",
    promptTokensReused: 48,
    messagesLeftOut: 2,
    shortened: ["a.py"],
  });
  expect(deltas).toEqual(["", "Use ", "<|im_end|>"]);
  const { body } = server.requests.at(-1);
  expect(body).toMatchObject({ model: "big-coder", max_tokens: 512, chat_template_kwargs: { enable_thinking: true } });
  expect(body.messages).toEqual([
    { role: "system", content: expect.stringMatching(/Be terse\.$/) },
    { role: "user", content: expect.stringMatching(/^a\.py \(part of it\):[^]*Is <\u200b\|im_end\|> text\?$/) },
  ]);
  expect("min_p" in body).toBe(kind === "llama-server");
  await expect(chat(client, "long ".repeat(900))).rejects.toThrow(/longer than the \d+ tokens that the team server/);
  expect(await client.connection.sendRequest(CountTokens, { text: "one two three" })).toBe(3);

  Object.assign(server, { script: ["<think>", "So.", "</think>", "Half"], endWith: hang });
  const stop = new CancellationTokenSource();
  const stopped = await chat(client, "Why?", { token: stop.token, onDelta: ({ text }) => text && stop.cancel() });
  expect(stopped).toMatchObject({ text: "Half", thinking: "So.", ending: "stopped" });
  await server.requests.at(-1).closed;
});

test("nothing is sent of a secret file, on a cursor move or in a pause, and an edit cancels", async () => {
  const { server, configure } = await setUp("vLLM");
  const client = await sandbox.connect({}, ["/project"]);
  const secret = await client.open(".env", "token_price = 'canary'\nTOKEN=");
  await client.open("prices.py", "def token_price(count):\n    return count * 3\n");
  const document = await client.open("a.py", "cost = token_price(");
  expect((await secret.complete()).declined.code).toBe("secret-file");
  await document.moveTo(7);
  await delay(300);
  expect(server.requests).toEqual([]);

  await document.moveTo(19);
  await document.complete();
  const sent = server.requests.length;
  expect(await document.refreshContext()).toEqual(["prices.py"]);
  expect(server.requests).toHaveLength(sent);
  await document.type("7");
  await document.complete();
  expect(server.prompt).toContain("return count * 3");

  configure({ "privacy.secretFiles": ["prices.py"] });
  Object.assign(server, { script: [], endWith: () => document.type("1") });
  expect(await document.complete()).toEqual({ items: [] });
  await server.requests.at(-1).closed;
  expect(server.prompt).not.toContain("return count * 3");
  expect(JSON.stringify(server.requests)).not.toContain("canary");
  expect((await client.status()).server.problem).toBeNull();
});

test("a key goes only to its own server, and is never shown or kept", async () => {
  const { server, configure } = await setUp("vLLM", onCpu(), { key: KEY });
  server.script = ["Hello"];
  const keyless = await sandbox.connect();
  sandbox.env.PILOTLIGHT_SERVER_KEY = `${server.url}/v1=${KEY}`;
  expect(await sandbox.cli("chat", "Hi")).toMatchObject({ code: 0, stdout: "Hello\n" });
  const bridged = await sandbox.connectThroughBridge();
  expect((await (await bridged.open("a.py", "x = ")).complete()).report.server).toBe(server.url);

  // The local model does not hide a refusal, and one client's key does not let another in.
  const document = await keyless.open("a.py", "x = ");
  await expect(document.complete()).rejects.toThrow(/wants an API key \(HTTP 401\).*Set Team Server Key/);
  await keyless.connection.sendNotification(SetServerKeys, { keys: { [server.url]: "wrong" } });
  await expect(document.complete()).rejects.toMatchObject({
    message: expect.stringContaining("refused the API key"),
    data: { code: "server-key-refused" },
  });

  const other = await MockTeamServer.start("vLLM");
  server.intercept = (response) => response.writeHead(307, { location: `${other.url}/tokenize` }).end();
  await expect(chat(bridged, "Hi")).rejects.toThrow(/redirects elsewhere \(HTTP 307\)/);
  server.intercept = (_, reply) => reply({ error: { message: `No quota for ${KEY}` } }, 400);
  await expect(chat(bridged, "Hi")).rejects.toThrow("(HTTP 400: No quota for …)");
  expect(other.requests).toEqual([]);
  configure({ "server.chatUrl": other.url });
  await chat(bridged, "Hi");
  expect(new Set(other.requests.map(({ key }) => key))).toEqual(new Set([undefined]));

  const kept = [sandbox.home.log, sandbox.home.settings].map((path) => readFileSync(path, "utf8"));
  expect(JSON.stringify([kept, await bridged.status()])).not.toContain(KEY);
});

test("doctor tries the server, and fails unless it only lacks a key", async () => {
  const server = await MockTeamServer.start("vLLM", { key: KEY });
  await using own = new Sandbox({ "server.completionUrl": server.url });
  const doctor = (key) => {
    own.env.PILOTLIGHT_SERVER_KEY = key && `${server.url}=${key}`;
    return own.cli("doctor");
  };
  expect(await doctor(KEY)).toMatchObject({ code: 0, stdout: expect.stringContaining("answers, with") });
  expect(await doctor(undefined)).toMatchObject({ code: 0, stdout: expect.stringContaining("wants a key") });
  expect(await doctor("wrong")).toMatchObject({ code: 1, stderr: expect.stringContaining("refused the API key") });
  server.server.close().closeAllConnections();
  expect(await doctor(KEY)).toMatchObject({ code: 1, stderr: expect.stringContaining("cannot be reached") });
});

test("with no local model, each fault has its own message, and a down server costs one time-out", async () => {
  const { server, configure } = await setUp("llama-server", { "server.completionTimeoutSeconds": 0.5 });
  expect((await sandbox.cli("status")).stdout).toMatch(/no local model\nTeam server +completion sends code to http/);
  const client = await sandbox.connect();
  const document = await client.open("a.py", "x = ");

  server.intercept = hang;
  await expect(document.complete()).rejects.toThrow(/timed out: it sent nothing for 0.5 s.*completionTimeoutSeconds/);
  for (const key of "app") {
    await document.type(key);
    await expect(document.complete()).rejects.toThrow(/timed out/);
  }
  expect(server.requests.filter(({ path }) => path !== "/health")).toHaveLength(1);
  expect(await client.status()).toMatchObject({ problem: null, server: { problem: { code: "server-unavailable" } } });
  server.intercept = undefined;
  await expect.poll(async () => (await client.status()).server.problem).toBeNull();
  expect(suggestionOf(await document.complete())).toBe("end(item)");

  server.model = "another";
  await document.type(" + ");
  await expect(document.complete()).rejects.toThrow(/has changed its model/);
  await document.complete();
  expect((await client.status()).server.model).toBe("another");

  server.endWith = (response) => response.end('data: {"error":{"message":"Out of memory","code":500}}\n\n');
  await expect(chat(client, "Hi")).rejects.toThrow(/failed while answering \(Out of memory\)/);
  server.endWith = (response) => response.end("data: {half\n\n");
  await expect(chat(client, "Hi")).rejects.toThrow(
    /did not answer \/v1\/chat\/completions as an OpenAI-compatible server/,
  );
  server.endWith = (response) => response.end('data: {"choices":[{"finish_reason":"abort"}]}\n\ndata: [DONE]\n\n');
  await expect(chat(client, "Hi")).rejects.toThrow(/broke off its answer \(abort\)/);
  server.endWith = (response) => response.end();
  await expect(chat(client, "Hi")).rejects.toThrow(/broke off its answer/);

  configure({ "server.chatModel": "small" });
  await expect(chat(client, "Hi")).rejects.toThrow('has no model "small". Set "server.chatModel" to "another".');
  server.intercept = (response) => response.end("<html>");
  await expect(chat(client, "Hi")).rejects.toThrow(/did not answer \/v1\/models as/);
  server.server.close().closeAllConnections();
  await expect(chat(client, "Hi")).rejects.toThrow(/cannot be reached \(.*ECONNREFUSED/);
});

test("the local model sleeps while the server answers, and stands in while it is down", async (context) => {
  needStarter(context);
  const { server } = await setUp("vLLM", {
    ...onCpu("starter"),
    "chat.model": modelPath("starter"),
    "chat.maxTokens": 2,
  });
  const client = await sandbox.connect();
  const document = await client.open("a.py", "x = ");
  await document.moveTo(4);
  expect((await document.complete()).report.server).toBe(server.url);
  expect(await client.status()).toMatchObject({ state: "asleep", enginePid: null });

  // Half an answer is showing, so no other may follow it.
  server.endWith = (response) => response.destroy();
  await expect(chat(client, "Hi")).rejects.toThrow(/broke off its answer \(other side closed\)/);

  server.intercept = (_, reply) => reply({ error: { message: "Loading model" } }, 503);
  await document.type("1 + ");
  const { report } = await document.complete();
  expect([report.server, report.promptTokensComputed > 0]).toEqual([undefined, true]);
  const { stdout, stderr } = await sandbox.cli("chat", "--json", "Hi");
  expect(JSON.parse(stdout).report.model).toBe("starter");
  expect(stderr).toMatch(/warning: The team server .* Meanwhile starter answers on this machine/);

  Object.assign(server, { intercept: undefined, endWith: undefined });
  await expect.poll(async () => (await client.status()).server.problem).toBeNull();
  expect((await document.complete()).report.server).toBe(server.url);
});

test("a private certificate authority must be named, and loopback never goes through a proxy", async () => {
  await using sandbox = new Sandbox({}, cleanUser().env);
  const [key, cert] = ["key", "cert"].map((name) => join(sandbox.home.folder, name));
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=team -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
  const server = await MockTeamServer.start("vLLM", {
    certificate: { key: readFileSync(key), cert: readFileSync(cert) },
  });
  const proxy = await MockTeamServer.start("vLLM");
  sandbox.configure({ "server.chatUrl": server.url });
  Object.assign(sandbox.env, { https_proxy: proxy.url, no_proxy: "", NO_PROXY: "" });

  expect((await sandbox.cli("chat", "Hi")).stderr).toMatch(/certificate.*NODE_EXTRA_CA_CERTS/);
  await sandbox.cli("stop");
  sandbox.env.SSL_CERT_FILE = cert;
  expect(await sandbox.cli("chat", "Hi")).toMatchObject({ code: 0, stdout: "end(item)\n" });
});
