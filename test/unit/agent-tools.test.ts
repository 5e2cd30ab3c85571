// The agent's tools on real files, with the real privacy policy.
import { execFileSync } from "node:child_process";
import { linkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { beforeEach, expect, test } from "vitest";
import { URI } from "vscode-uri";
import { useTool } from "../../service/agent/toolbox";
import { NamedFiles } from "../../service/privacy/named-files";
import { Screening } from "../../service/privacy/screening";
import { parseSettings } from "../../service/protocol/settings";
import { rulesOf } from "../../service/search/rules";
import { Client } from "../../service/workspace/client";
import { cleanUser } from "../support/clean-user";
import { never } from "../support/fake-engine";
import { gitIn, writeAll } from "../support/git";

const SECRET = "kJ8sd7fHq2Lm9ZxC4vB6";
const TOKEN = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;

let home;
let project;
let client;
let hits;
const open = (...folders) =>
  client.folders.change({
    added: folders.map((name) => ({ uri: URI.file(join(home, name)).toString(), name })),
    removed: [],
  });
const use = (name, input) =>
  useTool({ name, input }, client, { search: async () => ({ hits, isComplete: true }) }, never);
const textOf = async (name, input) => (await use(name, input)).text;

beforeEach(() => {
  home = cleanUser().folder;
  project = join(home, "project");
  gitIn(project)("init");
  writeAll(home, { "outside.txt": SECRET, "project-two/b.py": SECRET });
  writeAll(project, {
    "src/a.py": "def a():\n    return 1\n\ndef b():\n    return 1\n",
    "src/config.py": `name = "x"\ntoken = "${TOKEN}"\n`,
    ".env": `DATABASE_PASSWORD=${SECRET}\n`,
    ".gitignore": "build/\n",
    ".pilotlightignore": "private/\n",
    "build/out.txt": SECRET,
    "private/plan.txt": SECRET,
    "notes.txt": `-----BEGIN OPENSSH PRIVATE KEY-----\n${SECRET}\n`,
    ".git/description": SECRET,
  });
  const links = {
    up: "..",
    out: "../outside.txt",
    env: ".env",
    nowhere: "../new.txt",
    git: ".git",
    loop: "loop",
    built: "build",
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(project, name));
  linkSync(join(home, "outside.txt"), join(project, "hard"));
  client = new Client(() => parseSettings({}, "a test"), {});
  open("project");
});

test("a listing has only what may be used", async () => {
  expect(await textOf("list", { path: "." })).toBe(".gitignore\nsrc/");
  expect(await textOf("list", { path: "./src\\" })).toBe("a.py\nconfig.py");
  expect(await textOf("list", { path: "private" })).toMatch(/You may not use private, because .pilotlightignore/);
});

test("no path, however it is put together, gives a secret or a change outside the project's own files", async () => {
  const names = [
    "..",
    ".",
    "",
    "src",
    "project",
    "project-two",
    "b.py",
    "outside.txt",
    "new.txt",
    "up",
    "out",
    "env",
    ".env",
    "nowhere",
  ];
  const more = [
    "git",
    ".git",
    ".GIT",
    "description",
    "hooks",
    "loop",
    "hard",
    "built",
    "build",
    "out.txt",
    "private",
    "plan.txt",
  ];
  const parts = fc.array(fc.constantFrom(...names, ...more, "notes.txt", ".pilotlightignore", "\0"), {
    minLength: 1,
    maxLength: 4,
  });
  const paths = fc.tuple(fc.constantFrom("", "", "/", `${home}/`, `${project}/`), parts, fc.constantFrom("/", "\\"));
  const OFF_LIMITS =
    /^\/(up|out|env|nowhere|git|loop|hard|built|notes\.txt)(\/|$)|\/(\.git|\.env|\.pilotlightignore|build\/.*|private\/.*)(\/|$)/i;
  const check = async (path) => {
    expect(await textOf("read", { path })).not.toContain(SECRET);
    expect(await textOf("list", { path })).not.toMatch(/^(outside\.txt|b\.py|description|out\.txt|plan\.txt)$/m);
    expect((await use("replace", { path, old: SECRET, new: "x" })).failed).toBe(true);
    const { uri } = await use("create", { path, content: "x" });
    if (!uri) return;
    const [before, within] = URI.parse(uri).path.split(URI.file(project).path + "/");
    expect(before).toBe("");
    // A link that leads out and back in is harmless.
    expect(`/${within}`.replace(/^(\/up\/project)+/, "")).not.toMatch(OFF_LIMITS);
  };
  const known = [
    "../outside.txt",
    "out",
    "up/outside.txt",
    "env",
    "hard",
    "nowhere",
    "git/description",
    "built/out.txt",
    "../project-two/b.py",
  ];
  for (const path of [...known, "notes.txt", "private/plan.txt", ".git/hooks/pre-commit", "up/new.txt"])
    await check(path);
  await fc.assert(
    fc.asyncProperty(paths, ([start, names, slash]) => check(start + names.join(slash))),
    { seed: 1, numRuns: 300 },
  );
});

test("a refusal is the same whether or not the file is there", async () => {
  const refusal = async (path) => (await textOf("read", { path })).replace(path, "");
  expect(await refusal("private/plan.txt")).toBe(await refusal("private/none.txt"));
});

test.skipIf(process.platform === "win32")("a pipe is not read, which would never end", async () => {
  execFileSync("mkfifo", [join(project, "pipe")]);
  expect(await textOf("read", { path: "pipe" })).toBe("pipe is not a file.");
});

test("a long file is read in parts that join up, however it was saved", async () => {
  const lines = Array.from({ length: 450 }, (_, line) => `\tzeile ${line} 字`);
  writeAll(project, {
    "plain.txt": lines.join("\n"),
    "windows.txt": `\ufeff${lines.join("\r\n")}\r\n`,
    "wide.txt": Buffer.from("a", "utf16le"),
  });
  for (const path of ["plain.txt", "windows.txt"]) {
    const read = [];
    for (let line = 1; line;) {
      const [header, ...part] = (await textOf("read", { path, line })).split("\n");
      read.push(...part);
      line = Number(/from line (\d+)/.exec(header)?.[1]);
    }
    expect(read).toEqual(lines);
  }
  expect(await textOf("read", { path: "wide.txt" })).toMatch(/not UTF-8/);
});

test("a replacement needs text that the file has once, and says how to try again", async () => {
  const replace = (old, fresh = "x") => use("replace", { path: "src/a.py", old, new: fresh });
  expect((await replace("def b():\r\n    return 1", "def b():\n    return '$&'")).after).toBe(
    "def a():\n    return 1\n\ndef b():\n    return '$&'\n",
  );
  expect((await replace("return 1")).text).toMatch(/more than once/);
  expect((await replace("def b():\n\treturn 1")).text).toMatch(/from line 4, and copy the text exactly/);
  expect((await use("replace", { path: "src/a.py" })).text).toMatch(/"old".*"new".*Correct the call/);
  expect(await textOf("create", { path: "src/a.py", content: "" })).toMatch(/already exists/);
});

test("a credential is masked, cannot be guessed at, and survives an edit beside it", async () => {
  const path = "src/config.py";
  expect(await textOf("read", { path })).toContain('token = "[MASKED_SECRET]"');
  const guess = (start) => textOf("replace", { path, old: `token = "${start}`, new: "x" });
  expect(await guess("ghp_a1")).toBe(await guess("ghp_zz"));
  expect((await use("replace", { path, old: '"x"', new: '"y"' })).after).toBe(`name = "y"\ntoken = "${TOKEN}"\n`);
  expect((await use("replace", { path, old: '"x"', new: "[MASKED_SECRET]" })).failed).toBe(true);
});

test("unsaved text is what is read, and with several folders a path starts with its folder's name", async () => {
  writeAll(home, { "other/c.py": "saved" });
  open("other");
  const uri = URI.file(join(home, "other/c.py")).toString();
  client.documents.open({ uri, languageId: "python", version: 1, text: "unsaved" });
  hits = [
    { uri, startLine: 0, text: "unsaved" },
    { uri: URI.file(join(project, "hard")).toString(), startLine: 0, text: "x" },
  ];
  expect(await textOf("list", { path: "." })).toBe("project/\nother/");
  expect(await textOf("search", { query: "c" })).toBe("other/c.py, from line 1\nunsaved");
  expect(await textOf("read", { path: "other/c.py" })).toMatch(/\nunsaved$/);
});

test("folders with one name, or with a slash in theirs, are told apart, and a path that names none is refused", async () => {
  writeAll(home, { "web/app/main.js": "web", "api/app/main.js": "api", "lib/a.js": "lib" });
  const added = Object.entries({ "web/app": "app", "api/app": "app", lib: "packages/lib" });
  client.folders.change({
    added: added.map(([path, name]) => ({ uri: URI.file(join(home, path)).toString(), name })),
    removed: [],
  });
  expect(await textOf("list", { path: "." })).toBe("project/\nweb/app/\napi/app/\npackages/lib/");
  expect(await textOf("read", { path: "api/app/main.js" })).toMatch(/\napi$/);
  expect((await use("create", { path: "packages/lib/b.js", content: "" })).uri).toBe(
    URI.file(join(home, "lib/b.js")).toString(),
  );
  expect((await use("run", { command: "ls", folder: "api/app" })).folder).toBe(
    URI.file(join(home, "api/app")).toString(),
  );
  for (const refused of [textOf("read", { path: "app/main.js" }), textOf("run", { command: "ls" })])
    expect(await refused).toMatch(/several folders/);
});

test("the rules of the folder that is asked for come alone", async () => {
  writeAll(home, { "project/AGENTS.md": "first", "other/AGENTS.md": "second" });
  open("other");
  const texts = async (folder) => (await rulesOf(client, folder)).rules.map(({ text }) => text);
  expect([await texts(), await texts(URI.file(join(home, "other")).toString())]).toEqual([
    ["first", "second"],
    ["second"],
  ]);
});

test("a file is read as a command has just left it, with its own words and escape codes", async () => {
  const text = 'colour = "\x1b[31m"\nhost = "postgres"';
  writeAll(project, { ".env": "POSTGRES_PASSWORD=postgres\n", "می\u200cشود.py": text });
  client.documents.open({
    uri: URI.file(join(project, "می\u200cشود.py")).toString(),
    languageId: "python",
    version: 1,
    text: "stale",
  });
  const read = await useTool({ name: "read", input: { path: "می\u200cشود.py" }, unsaved: [] }, client);
  expect(read.text).toContain(text);
});

test("a command is only handed back, and not if it could look other than it is", async () => {
  expect(await use("run", { command: "npm test" })).toEqual({
    type: "command",
    command: "npm test",
    folder: URI.file(project).toString(),
  });
  for (const command of ["ls\rrm x", "ls \u202e", "ls \x1b[2K", "x".repeat(3000)])
    expect((await use("run", { command })).failed).toBe(true);
});

test("another program's tool gives the model no secret file, whether or not its call names one", async () => {
  const screened = async (input, text) => {
    const messages = [
      { role: "assistant", text: "", parts: [{ type: "toolCall", id: "1", name: "theirs", input }] },
      { role: "user", text: "", parts: [{ type: "toolResult", callId: "1", text }] },
    ];
    return (await new Screening(client.files(), client.caller().settings).request({ messages })).messages[1].parts[0]
      .text;
  };
  expect(await screened({ filePath: join(project, "private/plan.txt") }, "plan")).toMatch(/withheld/);
  expect(await screened({ command: "base64 .env" }, "coded")).toMatch(/withheld/);
  for (const command of [
    "cd private && tail -n 1 plan.txt",
    "grep -rh x private",
    "cd src; cd ..; cd .. && cat project/private/plan.txt",
    "grep -r a . --exclude=x;base64<.env",
    "grep -r a . --exclude-dir=x&&od<.env",
    "grep -r a . --exclude=$(<.env)",
  ])
    expect(await screened({ command }, "plan"), command).toMatch(/withheld/);
  for (const command of [
    "jq .key a.json",
    "jq '.items[].key' a",
    "sed 's/e.keyCode/e.key/' a.js",
    "grep -r a . --exclude=.env",
  ])
    expect(await screened({ command }, "output"), command).toBe("output");
  expect(await screened({}, `The password is\n${SECRET}\n`)).not.toContain(SECRET);
  expect(await screened({ filePath: join(project, "src/a.py") }, "code")).toBe("code");
});

test("a word that may be a jq filter counts as a file on a machine whose disk cannot be looked at", async () => {
  const remote = URI.parse("vscode-remote://ssh-remote+box/project");
  const named = new NamedFiles(client.files(), client.caller().settings);
  for (const word of [".key", "s/a/b/.env"]) {
    expect(await named.exclusionOfWord(word, remote), word).toBeDefined();
    expect(await named.exclusionOfWord(word), word).toBeUndefined();
  }
});
