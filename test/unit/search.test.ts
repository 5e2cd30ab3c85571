import { symlinkSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { URI } from "vscode-uri";
import { seeded } from "../../scripts/lib/random";
import { grammarSource } from "../../scripts/paths";
import { parseSettings } from "../../service/protocol/settings";
import { checkedHits } from "../../service/search/last-check";
import { INDEX_MAX, PIECE_MAX } from "../../service/search/limits";
import { rootsOf } from "../../service/search/roots";
import { rulesOf } from "../../service/search/rules";
import { callsOn } from "../../service/search/thread/calls";
import { definitionsOf } from "../../service/search/thread/definitions";
import { Indexes } from "../../service/search/thread/indexes";
import { maskedTextOf, piecesOf } from "../../service/search/thread/pieces";
import { readQuestion } from "../../service/search/thread/question";
import { partsOf } from "../../service/search/thread/words";
import { Parsers } from "../../service/syntax/parsers";
import { Client } from "../../service/workspace/client";
import { projectWith } from "../support/search";

const parsers = new Parsers(grammarSource);

function indexesOf(projects, { limits = {}, msSinceKey = () => Infinity } = {}) {
  const indexes = new Indexes(parsers, { ...INDEX_MAX, ...limits }, msSinceKey);
  onTestFinished(() => indexes.keep([]));
  indexes.keep(projects.map(({ folder }) => folder));
  const search = async (text, within = projects) => {
    const roots = within.map(({ folder }) => folder);
    await indexes.catchUp(roots, Infinity);
    const scopes = roots.map((root) => ({ root, prefix: "", openFiles: new Map() }));
    const findings = await callsOn(indexes).search({ text, limit: 50, scopes, secretFiles: [] });
    return { ...findings, paths: findings.found.map(({ path }) => path) };
  };
  return { indexes, search };
}

test.each([
  ["parseHTTPResponse2", "parse http response 2"],
  ["MAX_URLs__count", "max urls count"],
  ["разборСтроки", "разбор строки"],
  ["gro\u0308ßeÄndern", "größe ändern"],
  ["get用户名", "get 用户 户名"],
  ["हिन्दी_नाम", "हिन्दी नाम"],
])("%s has the parts %s", (name, parts) => expect(partsOf(name).join(" ")).toBe(parts));

test("a question loses its filler, unless that is quoted or is all of it", () => {
  expect(readQuestion("Please explain how this code parses `with`").words).toEqual(["pars", "with"]);
  expect(readQuestion("help").words).toEqual(["help"]);
});

test.each([
  ["a.ts", "import a from 'a';\n/** Adds. */\nexport const add = () => {\n  const b = 1;\n};", "add 1-5"],
  [
    "a.py",
    "x = 1  # one\n@cached\ndef add():\n    pass\nclass A:\n    def b(self): pass",
    "x 0-1, add 1-4, A 4-6, b 5-6",
  ],
  ["a.rs", "#[test]\nfn add() {}\nimpl A {\n    fn b() {}\n}", "add 0-2, A 2-5, b 3-4"],
  ["a.c", "#if A\nint add(void) {\n}\n#endif", "add 1-3"],
  ["A.java", "class A {\n  int count;\n  void add() {\n  }\n}", "A 0-5, add 2-4"],
  ["a.kt", "fun add() {}", ""],
])("the definitions of %s", async (name, text, expected) => {
  const found = await definitionsOf(name, text, parsers);
  expect(found.map(({ name, from, to }) => `${name} ${from}-${to}`).join(", ")).toBe(expected);
});

test("pieces are small, follow definitions, and hold every line that is not blank once", async () => {
  const random = seeded(1);
  for (let round = 0; round < 30; round++) {
    const statements = () =>
      Array.from({ length: random.int(1, 90) }, () =>
        random.pick(["", "        pass", `        f("${"a".repeat(90)}")`]),
      );
    const methods = Array.from({ length: random.int(1, 4) }, (_, at) => [
      `    def m${at}(self):`,
      "        pass",
      ...statements(),
    ]);
    const lines = ["import a", "", "class Big:", ...methods.flat()];
    const definitions = round % 3 === 0 ? [] : await definitionsOf("a.py", lines.join("\n"), parsers);
    const pieces = piecesOf(lines, definitions);
    expect(pieces.flatMap((piece) => maskedTextOf(lines, piece).split("\n")).filter(Boolean)).toEqual(
      lines.filter(Boolean),
    );
    for (const { name, from, to } of pieces) {
      expect(to - from).toBeLessThanOrEqual(PIECE_MAX.lines);
      if (name?.startsWith("m")) expect(lines.slice(from + 1, to).join()).not.toContain("def ");
    }
  }
});

test("a credential is masked even if its name is in the piece before", () => {
  expect(maskedTextOf(["password =", '  "xkcd-Tr0ub4dor"'], { from: 1, to: 2 })).toBe('  "[MASKED_SECRET]"');
});

test("code comes before its tests unless they are asked for, and other scripts are found", async () => {
  const text = "def feed_walrus():\n    pass\n";
  const { search } = indexesOf([projectWith({ "tests/a.py": text, "zoo/a.py": text, "b.md": "如何验证用户密码\n" })]);
  expect((await search("feeding a walrus")).paths).toEqual(["zoo/a.py", "tests/a.py"]);
  expect((await search("test of feeding a walrus")).paths).toEqual(["tests/a.py", "zoo/a.py"]);
  expect((await search("用户密码在哪里验证")).paths).toEqual(["b.md"]);
});

test("one word in common by chance is no hit, nor is what a tool made", async () => {
  const made = {
    "a.min.js": "walrus",
    "node_modules/a/a.js": "walrus",
    "b.js": "walrus;".repeat(2000),
    "c.bin": "walrus\0",
  };
  const { search } = indexesOf([projectWith({ "a.txt": "A capital walrus\n", ...made })]);
  expect((await search("what is the capital of France?")).paths).toEqual([]);
  expect((await search("walrus")).paths).toEqual(["a.txt"]);
});

test.each([{ files: 40 }, { folders: 40 }])(
  "past %o the top of a tree is kept, and another folder still has room",
  async (limits) => {
    const deep = Object.fromEntries(Array.from({ length: 60 }, (_, at) => [`deep/${at}/a.txt`, "narwhal"]));
    const [huge, small] = [projectWith({ "top.txt": "walrus", ...deep }), projectWith({ "a/b.txt": "walrus" })];
    const { indexes, search } = indexesOf([huge], { limits });
    expect(await search("walrus")).toMatchObject({ paths: ["top.txt"], isTruncated: true, isComplete: true });
    expect(indexes.get(huge.folder).table.count).toBeLessThanOrEqual(40);
    indexes.keep([huge.folder, small.folder]);
    expect(await search("walrus", [small])).toMatchObject({ paths: ["a/b.txt"], isTruncated: false });
  },
);

test("indexing stands still while the user types, unless a search waits for it", async () => {
  const project = projectWith({ "a.txt": "walrus" });
  const { indexes, search } = indexesOf([project], { msSinceKey: () => 0 });
  for (let turn = 0; turn < 100; turn++) await nextTurn();
  expect(indexes.get(project.folder).folderCount).toBe(0);
  expect((await search("walrus")).paths).toEqual(["a.txt"]);
});

test("a sweep finds what no watcher reports", async () => {
  const above = projectWith({ ".pilotlightignore": "a.txt", "inner/a.txt": "walrus" });
  const inner = { folder: above.path("inner") };
  const { indexes, search } = indexesOf([inner]);
  expect((await search("walrus")).paths).toEqual([]);
  above.write({ ".pilotlightignore": "" });
  const afterSweep = async () => {
    indexes.get(inner.folder).sweep();
    return (await search("walrus")).paths;
  };
  await expect.poll(afterSweep, { timeout: 10_000 }).toEqual(["a.txt"]);
});

test("the last check stands alone, whatever the index offers", async () => {
  const barred = { ".env": "", "ignored.txt": "", "own.vault": "", "key.txt": "-----BEGIN RSA PRIVATE KEY-----\n" };
  const project = projectWith({ "a.txt": "", ".gitignore": "ignored.txt", ...barred });
  symlinkSync(projectWith({ "b.txt": "" }).folder, project.path("linked"), "junction");
  const client = new Client(() => parseSettings({ "privacy.secretFiles": ["*.vault"] }, "the test"), {});
  const offered = ["a.txt", "gone.txt", "linked/b.txt", ...Object.keys(barred)];
  const found = offered.map((path) => ({ root: project.folder, path, text: 'password = "xkcd-Tr0ub4dor"' }));
  expect(await checkedHits(found, rootsOf(client, project.uri()), client)).toEqual([
    { uri: project.uri("a.txt"), path: "a.txt", text: 'password = "[MASKED_SECRET]"' },
  ]);
});

test("a remote project's rules are read only if the client says that they are no link", async () => {
  const folder = URI.parse("vscode-remote://ssh/project");
  const rulesWith = (entry) => {
    const read = async ({ path }) => (path === "/project/AGENTS.md" ? "Use tabs." : undefined);
    const list = async () => [{ name: "AGENTS.md", isFolder: false, ...entry }];
    const client = new Client(() => parseSettings({}, "the test"), {
      read,
      list,
      sizeOf: async (uri) => (await read(uri))?.length,
    });
    client.sharesProject = true;
    return rulesOf(client, folder.toString());
  };
  expect(await rulesWith({ isFile: true })).toMatchObject({ rules: [{ text: "Use tabs." }], withheld: [] });
  expect(await rulesWith({})).toEqual({ rules: [], withheld: [expect.stringMatching(/may be a link/)] });
});
