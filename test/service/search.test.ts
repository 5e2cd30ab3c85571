import { execFileSync } from "node:child_process";
import { readdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { FindSymbols, GetRules, guidanceOf, IndexProject, Search } from "../../service/protocol/search";
import { projectWith } from "../support/search";

const LEXER = `import re

def read_number(text):
    return int(text)

# Refuses what the grammar does not know.
def reject_invalid_escape(letter):
    raise ValueError(letter)
`;
const CODE = {
  "src/lexer.py": LEXER,
  "src/net/HttpClient.ts": "export class HttpClient {\n  retryRequest() {\n    return 1;\n  }\n}\n",
  "docs/notes.txt": "The walrus migrates in autumn.\n",
};

async function windowOn(sandbox, project, settings = {}) {
  const client = await sandbox.connect(settings, project && [project.folder]);
  const search = (query, more) => client.connection.sendRequest(Search, { query, waitMs: 60_000, ...more });
  const paths = async (query, more) =>
    (await search(query, { limit: 50, ...more })).hits.map(({ path }) => path).sort();
  return { client, connection: client.connection, search, paths };
}

test("a question finds the definition that it is about, and small talk finds nothing", async () => {
  await using sandbox = new Sandbox();
  const project = projectWith(CODE);
  const { search, paths } = await windowOn(sandbox, project);
  expect(await search("Where in this project are invalid escapes handled?")).toEqual({
    hits: [
      {
        uri: project.uri("src/lexer.py"),
        path: "src/lexer.py",
        name: "reject_invalid_escape",
        startLine: 5,
        endLine: 7,
        text: LEXER.split("\n").slice(5, 8).join("\n"),
        language: "python",
      },
    ],
    isComplete: true,
    isTruncated: false,
  });
  expect(await paths("how are requests retried?")).toEqual(["src/net/HttpClient.ts"]);
  expect(await paths("notes")).toEqual(["docs/notes.txt"]);
  expect(await paths("walrus", { within: project.uri("docs") })).toEqual(["docs/notes.txt"]);
  expect(await paths("walrus", { within: project.uri("doc") })).toEqual([]);
  for (const chatter of ["thanks", "what is a monad?", "", '" OR * NEAR(']) expect(await paths(chatter)).toEqual([]);
});

test("a file with CRLF endings and a byte order mark gives the same hit", async () => {
  await using sandbox = new Sandbox();
  const { search } = await windowOn(sandbox);
  const hitsIn = async (text) =>
    (await search("import re invalid escape", { folder: projectWith({ "a.py": text }).uri() })).hits.map((hit) => ({
      ...hit,
      uri: "",
    }));
  const plain = await hitsIn(LEXER);
  expect(plain.map(({ startLine }) => startLine).sort()).toEqual([0, 5]);
  expect(await hitsIn(`\uFEFF${LEXER.replaceAll("\n", "\r\n")}`)).toEqual(plain);
});

test("symbols are found by the start of their name or of any part of it", async () => {
  await using sandbox = new Sandbox();
  const project = projectWith({ ...CODE, "run.py": "def stop_running_jobs():\n    pass\ndef retry():\n    pass\n" });
  const { connection, search } = await windowOn(sandbox, project);
  await search("");
  const names = async (query) => (await connection.sendRequest(FindSymbols, { query })).map(({ name }) => name);
  expect(await names("retry")).toEqual(["retry", "retryRequest"]);
  for (const typed of ["h", "httpcl", "HttpClient", "client"]) expect(await names(typed)).toEqual(["HttpClient"]);
  for (const typed of ["runni", "stop_r", "stopJobs"]) expect(await names(typed)).toEqual(["stop_running_jobs"]);
  for (const typed of ["walrus", "ValueError", ""]) expect(await names(typed)).toEqual([]);
});

test("no barred file and nothing outside the folder is a hit, and credentials are masked", async () => {
  await using sandbox = new Sandbox();
  const outside = projectWith({ "far.txt": "walrus\n" });
  const project = projectWith({
    ".gitignore": "build/\n",
    ".pilotlightignore": "private.txt\n",
    "open.py": 'walrus = 1\npassword = "xkcd-Tr0ub4dor-staple"\n',
    "key.txt": "walrus\n-----BEGIN RSA PRIVATE KEY-----\n",
    ...Object.fromEntries([".env", "build/a.txt", "private.txt", "vault/a.txt"].map((name) => [name, "walrus\n"])),
  });
  symlinkSync(outside.folder, project.path("linked"), "junction");
  symlinkSync(outside.path("far.txt"), project.path("far.txt"));
  symlinkSync(project.path(".env"), project.path("harmless.txt"));
  const careful = await windowOn(sandbox, project, { "privacy.secretFiles": ["vault/"] });
  const other = await windowOn(sandbox, project);
  expect(await other.paths("walrus")).toEqual(["open.py", "vault/a.txt"]);
  expect((await careful.search("walrus")).hits.map(({ text }) => text)).toEqual([
    'walrus = 1\npassword = "[MASKED_SECRET]"',
  ]);
  expect(await careful.paths("staple")).toEqual([]);
});

test("the last check drops what the index cannot know to be barred", async () => {
  await using sandbox = new Sandbox();
  const above = projectWith({ "inner/a.txt": "walrus\n", "inner/b.txt": "walrus\n" });
  const { paths } = await windowOn(sandbox, { folder: above.path("inner") });
  expect(await paths("walrus")).toEqual(["a.txt", "b.txt"]);
  above.write({ ".pilotlightignore": "b.txt\n" });
  expect(await paths("walrus")).toEqual(["a.txt"]);
});

test("the index follows saves, new and renamed files, deletions, ignore files and checkouts", async () => {
  await using sandbox = new Sandbox();
  const project = projectWith({ "a/one.txt": "walrus\n", "a/b/hidden.txt": "walrus\n", ".gitignore": "hidden.txt\n" });
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@b.c", ...args], {
      cwd: project.folder,
      stdio: "pipe",
    });
  git("init", "--initial-branch", "first");
  git("add", ".");
  git("commit", "--message", "One");
  const { paths } = await windowOn(sandbox, project);
  const expectFound = (query, expected) => expect.poll(() => paths(query), { timeout: 10_000 }).toEqual(expected);
  await expectFound("walrus", ["a/one.txt"]);

  git("switch", "--create", "second");
  project.write({ "a/one.txt": "narwhal\n", "c/d/two.txt": "walrus\n" });
  await expectFound("narwhal", ["a/one.txt"]);
  await expectFound("walrus", ["c/d/two.txt"]);
  renameSync(project.path("c"), project.path("e"));
  await expectFound("walrus", ["e/d/two.txt"]);
  rmSync(project.path("e"), { recursive: true });
  project.write({ "e/d/three.txt": "walrus\n" });
  await expectFound("walrus", ["e/d/three.txt"]);
  project.write({ "e/d/four.txt": "walrus\n" });
  await expectFound("walrus", ["e/d/four.txt", "e/d/three.txt"]);

  git("add", ".");
  git("commit", "--message", "Two");
  git("switch", "first");
  await expectFound("walrus", ["a/one.txt"]);
  project.write({ ".gitignore": "" });
  await expectFound("walrus", ["a/b/hidden.txt", "a/one.txt"]);
});

test("a window searches its own unsaved text, and no other window does", async () => {
  await using sandbox = new Sandbox();
  const project = projectWith(CODE);
  const [editing, other] = [await windowOn(sandbox, project), await windowOn(sandbox, project)];
  const uri = project.uri("src/lexer.py");
  await editing.client.openTab(uri, "\n\ndef feed_narwhal():\n    pass\n");
  expect((await editing.search("narwhal")).hits).toMatchObject([{ name: "feed_narwhal", startLine: 2 }]);
  expect(await editing.connection.sendRequest(FindSymbols, { query: "feed" })).toMatchObject([{ uri }]);
  expect(await editing.paths("escape")).toEqual([]);
  expect(await other.paths("narwhal")).toEqual([]);
  await editing.connection.sendNotification("textDocument/didClose", { textDocument: { uri } });
  expect(await editing.paths("escape")).toEqual(["src/lexer.py"]);
});

test("a home folder, and one on another machine, are not indexed and say so", async () => {
  const home = projectWith({ ...CODE, "code/a.txt": "walrus\n" });
  await using sandbox = new Sandbox({}, { HOME: home.folder, USERPROFILE: home.folder });
  const { search, paths } = await windowOn(sandbox);
  for (const folder of [home.uri(), "vscode-remote://ssh/project"])
    expect(await search("walrus", { folder })).toEqual({ hits: [], isComplete: true, isTruncated: true });
  expect(await paths("walrus", { folder: home.uri("code") })).toEqual(["a.txt"]);
});

test.runIf(process.platform === "linux")("windows share one thread, which ends with the last of them", async () => {
  await using sandbox = new Sandbox();
  const project = projectWith(CODE);
  const [idle, first, second] = [
    await windowOn(sandbox, project),
    await windowOn(sandbox, project),
    await windowOn(sandbox, project),
  ];
  const { servicePid } = await idle.client.status();
  const threads = () => readdirSync(`/proc/${servicePid}/task`).length;
  await idle.connection.sendRequest(GetRules, {});
  await idle.connection.sendRequest("pilotlight/secrecy", { uri: project.uri("src/lexer.py"), text: "" });
  const before = threads();
  await first.connection.sendNotification(IndexProject, {});
  await expect.poll(threads).toBe(before + 1);
  await second.search("walrus");
  await first.client.close();
  expect(await second.paths("walrus", { waitMs: 0 })).toEqual(["docs/notes.txt"]);
  expect(threads()).toBe(before + 1);
  await second.client.close();
  await expect.poll(threads, { timeout: 10_000 }).toBe(before);
});

test("rules come once each, masked and bounded, and never from a barred file or from outside", async () => {
  await using sandbox = new Sandbox();
  const { connection } = await windowOn(sandbox);
  const COPILOT = ".github/copilot-instructions.md";
  const rulesIn = (project) => connection.sendRequest(GetRules, { folder: project.uri() });

  const both = projectWith({
    "AGENTS.md": "\uFEFFUse tabs.\r\nBe kind.\r\n",
    [COPILOT]: 'Log in with password = "xkcd-Tr0ub4dor"\n',
  });
  const { rules, withheld } = await rulesIn(both);
  expect(rules).toEqual([
    { uri: both.uri("AGENTS.md"), label: "AGENTS.md", text: "Use tabs.\nBe kind." },
    { uri: both.uri(COPILOT), label: COPILOT, text: 'Log in with password = "[MASKED_SECRET]"' },
  ]);
  expect(withheld).toEqual([`Secrets are masked in ${COPILOT}.`]);
  expect(guidanceOf(rules)).toMatch(/AGENTS\.md:\n\nUse tabs\.[^]*instructions\.md:\n\nLog in/);
  expect(await rulesIn(projectWith({}))).toEqual({ rules: [], withheld: [] });

  const linkedTo = (target, files) => {
    const project = projectWith(files);
    symlinkSync(target, project.path("AGENTS.md"));
    return rulesIn(project);
  };
  expect(await linkedTo(COPILOT, { [COPILOT]: "Use tabs." })).toMatchObject({
    rules: [{ text: "Use tabs." }],
    withheld: [],
  });
  expect(await linkedTo(both.path("AGENTS.md"), {})).toEqual({
    rules: [],
    withheld: [expect.stringMatching(/outside the folder/)],
  });
  expect(await linkedTo(".env", { ".env": "A=1" })).toEqual({ rules: [], withheld: [expect.stringMatching(/secret/)] });

  const long = await rulesIn(projectWith({ "AGENTS.md": "Use tabs.\n".repeat(5000) }));
  expect(long.rules[0].text).toBe("Use tabs.\n".repeat(1200).trim());
  expect(long.withheld).toEqual([expect.stringMatching(/^Only the start of AGENTS.md is sent/)]);
});
