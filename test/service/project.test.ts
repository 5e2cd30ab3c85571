import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { Complete, FindDefinitions, GetLastPrompt, ReadFile, RefreshContext } from "../../service/protocol/completion";
import { onCpu } from "../support/models";

const settings = { ...onCpu("dense"), "completion.maxTokens": 2 };
const lastPrompt = async ({ connection }) =>
  (await connection.sendRequest(GetLastPrompt)).parts.map(({ text }) => text).join("");

function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

test("a pause brings in other open files, and never a secret, ignored or foreign one", async () => {
  await using sandbox = new Sandbox({ ...settings, "privacy.secretFiles": ["vault/"] });
  const at = (path) => join(sandbox.home.folder, "repository", "shop", path);
  write(at("../.git/HEAD"), "");
  write(at("../.gitignore"), "*.local.py\n");
  write(at(".gitignore"), "\uFEFFbuild/\r\n*.gen.py\r\nscratch.py\r\n");
  write(at(".pilotlightignore"), "private/**\n!scratch.py\n");
  write(at("src/.gitignore"), "nested.py\n");
  write(at("build/.gitignore"), "!out.py\n");
  const links = { "to-env.py": ".env", "to-ignored.py": "a.gen.py", "to-outside.py": "../../outside.py" };
  for (const [link, target] of Object.entries(links)) {
    write(at(target), "");
    symlinkSync(target, at(link));
  }
  const barred = [
    ...[".env", ".env.local", "server.PEM", "id_rsa", ".npmrc", ".aws/config", "vault/a.py", "key.py", "to-env.py"],
    ...["build/out.py", "a.gen.py", "a.local.py", "src/nested.py", "private/a.py", "to-ignored.py"],
  ];
  const foreign = ["to-outside.py", "../other/a.py", "../shop-2/a.py", "../../outside.py"];

  const client = await sandbox.connect({}, [at("."), at("../other")]);
  await (await sandbox.connect({}, [at(".")])).open(at("other-window.py"), 'token_price = "canary"\n');
  for (const path of [...barred, ...foreign]) {
    const header = path === "key.py" ? ["-----BEGIN", "PRIVATE KEY-----"].join(" ") : "";
    const document = await client.open(at(path), `token_price = "canary ${path}"\n${header}`);
    await document.edit(0, 0, " ");
    if (barred.includes(path))
      expect((await document.complete()).declined?.code, path).toMatch(/(secret|ignored)-file/);
  }
  expect(await client.status()).toMatchObject({ enginePid: null });
  await client.open(at("src/prices.py"), "def token_price(order):\n    return 7\n");
  await client.open(at("scratch.py"), "token_price(None)\n");

  const app = await client.open(at("app.py"), "total = token_price(");
  await app.complete();
  expect(await lastPrompt(client)).not.toContain("prices.py");
  await expect.poll(async () => (await client.status()).counters.backgroundTokensComputed).toBeGreaterThan(30);
  expect((await app.refreshContext()).sort()).toEqual(["scratch.py", "src/prices.py"]);
  await app.type("q");
  expect((await app.complete()).report.promptTokensComputed).toBeLessThanOrEqual(2);
  expect(await lastPrompt(client)).toContain("def token_price(order)");
  expect(`${await lastPrompt(client)}${readFileSync(sandbox.home.log)}`).not.toContain("canary");

  // With no pause in between.
  write(at("src/.pilotlightignore"), Buffer.from("\uFEFFother.py", "utf16le"));
  await expect
    .poll(() =>
      app
        .type("q")
        .then(() => app.complete())
        .then(() => lastPrompt(client)),
    )
    .not.toContain("prices.py");
  expect((await (await client.open(at("src/b.py"), "x")).complete()).declined.reason).toMatch(/not readable UTF-8/);
});

test("a client brings definitions, a remote workspace's ignore files, and notebooks", async () => {
  await using sandbox = new Sandbox(settings);
  const client = await sandbox.connect();
  const { connection } = client;
  const uri = (path) => `vscode-remote://box/shop/${path}`;
  const open = (path, text) =>
    connection.sendNotification("textDocument/didOpen", {
      textDocument: { uri: uri(path), languageId: "python", version: 0, text },
    });
  const initialize = (sharesProject) =>
    connection.sendRequest("initialize", { rootUri: uri(""), initializationOptions: { sharesProject } });
  const position = { line: 0, character: 4 };
  connection.onRequest(ReadFile, (file) => (file.uri === uri(".gitignore") ? "hidden.py" : null));
  connection.onRequest(FindDefinitions, () => ["unlike.py", "hidden.py"].map((path) => ({ uri: uri(path), position })));
  for (const [path, text] of Object.entries({
    "unlike.py": "a = 1",
    "unrelated.py": "b = 2",
    "hidden.py": "c = 3",
    "app.py": "x = ",
  }))
    await open(path, text);
  const refresh = () => connection.sendRequest(RefreshContext, { textDocument: { uri: uri("app.py") }, position });
  await initialize(true);
  expect(await refresh()).toEqual(["unlike.py"]);
  await initialize(false);
  expect(await refresh()).toEqual([]);

  const texts = ["import math", "Some prose", "r = ", "print(r)", "first = 1"];
  const cellTextDocuments = texts.map((text, index) => ({
    uri: `cell:${index}`,
    languageId: "python",
    version: 0,
    text,
  }));
  const cells = cellTextDocuments.map((cell, index) => ({ kind: index === 1 ? 1 : 2, document: cell.uri }));
  const notebookDocument = { uri: uri("a.ipynb"), cells: cells.slice(0, 4) };
  await connection.sendNotification("notebookDocument/didOpen", {
    notebookDocument,
    cellTextDocuments: cellTextDocuments.slice(0, 4),
  });
  const structure = { array: { start: 0, deleteCount: 0, cells: cells.slice(4) }, didOpen: cellTextDocuments.slice(4) };
  const textContent = [{ document: { uri: "cell:0" }, changes: [{ text: "import cmath" }] }];
  await connection.sendNotification("notebookDocument/didChange", {
    notebookDocument,
    change: { cells: { structure, textContent } },
  });
  await connection.sendRequest(Complete, { textDocument: { uri: "cell:2" }, position });
  expect(await lastPrompt(client)).toContain(
    "<fim_prefix>first = 1\n\nimport cmath\n\n<fim_suffix>\n\nprint(r)<fim_middle>r =",
  );
});

test("eval retypes a folder and compares layouts and features, or says why it cannot", async () => {
  await using sandbox = new Sandbox(settings);
  const folder = join(sandbox.home.folder, "my code");
  write(join(folder, "a.py"), "# a\r\na = 1\r\nb = 2\r\nc = 3\r\n");
  const { replay } = JSON.parse((await sandbox.cli("eval", folder, "--passages", "3", "--json")).stdout);
  expect(replay.keys).toBe(3 * 17);
  expect(replay.rows.map(({ variant }) => variant)).toEqual([
    "as set",
    "no confidence",
    "no project context",
    "shortest prompt",
    "classic layout",
    "plain layout",
  ]);
  expect(replay.rows[0].wrongShown.value).toBeLessThan(replay.rows[1].wrongShown.value);

  write(join(folder, ".gitignore"), "*.py");
  expect(await sandbox.cli("eval", folder)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("has no source file"),
  });
});
