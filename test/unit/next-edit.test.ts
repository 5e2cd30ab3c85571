import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { RECORDED_CASES, replayRecorded } from "../../scripts/eval/next-edits/recorded";
import { replayChange } from "../../scripts/eval/next-edits/commits";
import { replayTrace } from "../../scripts/eval/next-edits/traces";
import { seeded } from "../../scripts/lib/random";
import { stepMsOnCard } from "../../scripts/lib/scripted-card";
import { RemoteBackend } from "../../service/backends/remote/remote-backend";
import { EditHistory, regionsOf } from "../../service/next-edit/history";
import { MASK } from "../../service/protocol/privacy";
import { sampleSource } from "../support/editing";
import { FakeEngine, fakeLoadedModel } from "../support/fake-engine";
import { scriptedModel, tokenize } from "../support/fake-model";
import { ManualClock } from "../support/manual-clock";
import { MockTeamServer } from "../support/mock-team-server";
import { Author, backendWith, MARKERS } from "../support/next-edits";

const SOURCE = "def f(bs):\n    a = bs\n    b = bs\n    return a + b\n";
const SECRET = ["ghp", "x7Kq2LmP9vRt4WyZ8bNc3JdF6hSg1AeU5oTi"].join("_");

function renamed(options, path = "a.py", text = SOURCE) {
  const author = new Author(path, text, options);
  author.retype("f(", "bs", "size");
  return author;
}

describe("the history", () => {
  function watched(text) {
    const [author, history] = [new Author("a.js", text), new EditHistory()];
    author.client.documents.events.on("changed", (_uri, _line, revisions) => history.record(revisions));
    const typed = () =>
      history.edits.map((edit) => regionsOf(edit).map(({ fresh }) => edit.after.sliceString(fresh.from, fresh.to)));
    return { author, history, typed };
  }

  test("joins keys into edits, through closers that the editor types and for each of several cursors", () => {
    const { author, typed } = watched("a\nb\n");
    author.typeOver(1, 0, ".f");
    author.type("()");
    author.cursor--;
    for (const key of "xy") author.type(key);
    author.change({ from: author.cursor, to: author.cursor + 1, insert: ")" });
    author.type(";");
    for (const [shift, insert] of [..."pq"].entries())
      author.change(...[10 + 2 * shift, shift].map((from) => ({ from, to: from, insert })));
    expect(author.text).toBe("pqa.f(xy);\nbpq\n");
    expect(typed()).toEqual([[".f(xy);"], ["pq", "pq"]]);
  });

  test("reads the same from a client that sends the whole text, and forgets what is undone", () => {
    const { author, typed } = watched("one two three");
    const send = (text) => author.client.documents.edit(author.uri, [{ text }]);
    ["one t three", "one te three", "one ten three", "one ten three!"].forEach(send);
    expect(typed()).toEqual([["en"], ["!"]]);
    send("one ten three");
    expect(typed()).toEqual([["en"]]);
  });

  test("is bounded, and ends with a reload", () => {
    const { author, history } = watched("x y\n".repeat(600));
    for (let line = 0; line < 600; line++) author.typeOver(4 * line, 1, "z");
    expect(history.edits).toHaveLength(256);
    author.change({ from: 0, to: author.text.length, insert: "w".repeat(30_000) });
    expect(history.edits).toEqual([]);
  });
});

describe("an offer", () => {
  test("has Copilot's shape, and is only for the version that was asked about", async () => {
    using author = renamed();
    const range = { start: { line: 1, character: 8 }, end: { line: 1, character: 10 } };
    const textDocument = { uri: author.uri, version: author.version };
    expect(await author.offer()).toMatchObject({
      textDocument,
      range,
      text: "size",
      command: { title: "Rename bs to size" },
    });
    const overtaken = author.offer();
    author.type("s");
    expect(await overtaken).toBeUndefined();
    author.version--;
    expect(await author.offer()).toBeUndefined();
  });

  test.for([
    [{ "nextEdit.enabled": false }],
    [{ "completion.enabled": false }],
    [{ "completion.trigger": "manual" }],
    [{ "completion.disabledLanguages": ["python"] }],
    [{ "completion.disabledFiles": ["a.*"] }],
    [{ "privacy.secretFiles": ["a.py"] }],
  ])("is not made with %j, and the history is dropped unasked", async ([settings]) => {
    const clock = new ManualClock();
    using author = renamed({ settings, clock });
    expect(author.session.remembered.size).toBe(1);
    await clock.advance(100);
    await expect.poll(() => author.session.remembered.size).toBe(0);
    author.retype("f(", "size", "bs");
    author.retype("f(", "bs", "size");
    expect(await author.offer()).toBeUndefined();
  });

  test("that is dismissed ends its rename for good, unless the name changes", async () => {
    using author = renamed();
    author.session.dismiss((await author.offer()).id);
    expect(await author.offer()).toBeUndefined();
    author.type(": int");
    expect(await author.offer()).toBeUndefined();
    author.retype("f(size", "", "s");
    expect(await author.offer()).toMatchObject({ text: "sizes" });
  });

  test("that is dismissed stays so when its line moves, while its shape goes on elsewhere", async () => {
    using author = new Author("a.js", [1, 2, 3, 4, 5].map((n) => `alpha(${n});\n`).join(""));
    for (const n of [1, 2]) author.retype("", `alpha(${n}`, `beta(${n}`);
    const { id } = await author.offer();
    author.typeOver(0, 0, "\n\n");
    author.session.dismiss(id);
    author.retype("", "alpha(4", "beta(4");
    await author.acceptAll();
    expect(author.text).toBe("\n\nbeta(1);\nbeta(2);\nalpha(3);\nbeta(4);\nbeta(5);\n");
  });

  test("may be the editor's quick fix, in the file's own line endings, unless that takes back the user's edit", async () => {
    using author = new Author("a.ts", "let a;\r\n");
    author.retype("let a", "", " = join()");
    const fix = (character, length, newText) => ({
      title: "Fix",
      edits: [{ range: { start: { line: 0, character }, end: { line: 0, character: character + length } }, newText }],
    });
    const quickFixes = [fix(5, 9, ""), fix(0, 0, 'import { join } from "path";\n')];
    expect(await author.offer({ quickFixes })).toMatchObject({
      source: "quick-fix",
      text: 'import { join } from "path";\r\n',
    });
  });

  test("does not take away the async that an await needs", async () => {
    const range = { start: { line: 0, character: 0 }, end: { line: 0, character: 6 } };
    const offerFor = async (body) => {
      using author = new Author("a.ts", `async function f() {\n  ${body};\n}\n`);
      author.retype("g(", "", "1");
      return await author.offer({ quickFixes: [{ title: "Fix", edits: [{ range, newText: "" }] }] });
    };
    expect(await offerFor("g()")).toMatchObject({ source: "quick-fix" });
    expect(await offerFor("await g()")).toBeUndefined();
  });
});

describe.for(Object.keys(MARKERS))("with %s on a server", (format) => {
  const CODE = "def total(items):\n    result = 0\n    for item in items:\n        result += item\n    return result\n";

  async function withModel(text = CODE, options = {}) {
    const server = await MockTeamServer.start("llama-server", { moreMarkers: MARKERS[format] });
    const clock = new ManualClock();
    const backend = new RemoteBackend({ role: "nextEdit", clock: new ManualClock(), onChange: () => {} });
    const author = new Author("a.py", text, {
      clock,
      backend,
      settings: { "server.nextEditUrl": server.url },
      ...options,
    });
    /** The model writes the window out again with one replacement. */
    const answer = async (old = "", fresh = "", pauseMs = 2000) => {
      server.script = [
        author.text.replace(SECRET, MASK).replace(old, fresh),
        format === "Sweep" ? "<|file_sep|>" : ">>>>>>> UPDATED\n",
      ];
      const offered = author.offer();
      await clock.advance(pauseMs);
      return offered;
    };
    return { author, server, clock, answer };
  }

  test("the prompt is in the model's format, and its answer becomes the least edit", async () => {
    const { author, server, answer } = await withModel("a = 1\nb = 2\nc = a\n");
    author.retype("a = ", "1", "[1]");
    author.retype("b = ", "2", "[2]");
    author.accept(await answer("c = a", "c = a + b"));
    expect(author.text).toBe("a = [1]\nb = [2]\nc = a + b\n");
    expect(server.prompt).toBe(
      format === "Sweep"
        ? "«file_sep»a.py\na = [1]\nb = 2\nc = a\n«file_sep»a.py.diff\noriginal:\na = 1\nupdated:\na = [1]\n«file_sep»original/a.py\na = [1]\nb = 2\nc = a\n«file_sep»current/a.py\na = [1]\nb = [2]\nc = a\n«file_sep»updated/a.py\n"
        : "«begin»«fim-suffix»\n«fim-prefix»<filename>edit_history\n--- a/a.py\n+++ b/a.py\n@@ -1,1 +1,1 @@\n-a = 1\n+a = [1]\n--- a/a.py\n+++ b/a.py\n@@ -2,1 +2,1 @@\n-b = 2\n+b = [2]\n\n<filename>a.py\n<<<<<<< CURRENT\na = [1]\nb = [2]<|user_cursor|>\nc = a\n=======\n«fim-middle»",
    );
  });

  test.for([
    ["undoes the user's edit", "item.price", "item"],
    ["undoes it among other changes", "item.price\n    return result", "item\n    return round(result)"],
    ["only moves white space", "result = 0", "result=0\n"],
    ["leaves a bracket open", "return result", "return round(result"],
    ["does not parse", "return result", "return result result"],
    ["breaks the indentation", "    return result", "    a()\n      return result"],
    ["stops early", "        result += item.price\n    return result\n", ""],
    ["writes a mask", "result = 0", `result = "${MASK}"`],
  ])("an answer that %s is not shown", async ([, old, fresh]) => {
    const { author, answer } = await withModel();
    author.retype("+= item", "", ".price");
    expect(await answer(old, fresh)).toBeUndefined();
    expect(await answer("result = 0", "result = 0.0")).toMatchObject({ source: "model", text: ".0" });
  });

  test("no credential is sent, even one that was pasted before it was named or has been deleted", async () => {
    const { author, server, answer } = await withModel(
      `a = 1\nkey = "${SECRET}"\nb = 2\n\n\nc = 3\n\n\nd = 4\n\n\ne = 5\n`,
    );
    author.retype("c = ", "3", '"hunter2-Zq81xW"');
    author.retype("d = ", "4", "40");
    await answer();
    author.retype("\n", "c", "password");
    author.retype("e = ", "5", "50");
    expect(await answer(`"${MASK}"\nb`, "None\nb")).toBeUndefined();
    expect(server.prompt).toContain(MASK);
    expect(server.prompt).not.toMatch(/hunter2|ghp_/);

    author.retype("password = ", '"hunter2-Zq81xW"', "ask()");
    author.retype("e = ", "50", "51");
    author.accept(await answer(/a = 1([^]*)b = 2/, "a = 7$1b = 8"));
    expect(server.prompt).not.toMatch(/hunter2|ghp_/);
    expect(author.text).toContain(`a = 7\nkey = "${SECRET}"\nb = 8`);
  });

  test("it is asked only in a pause, behind a suggestion, and where nothing simpler is offered", async () => {
    let answerSuggestion;
    const suggested = new Promise((resolve) => (answerSuggestion = () => resolve(new AbortController().signal)));
    const { author, server, clock } = await withModel(CODE, { completion: { afterRequests: () => suggested } });
    author.retype("total(", "items", "rows");
    author.accept(await author.offer());
    const overtaken = author.offer();
    await clock.advance(200);
    author.type(" ");
    await overtaken;
    void author.offer();
    await clock.advance(5000);
    expect(server.requests).toEqual([]);
    answerSuggestion();
    await expect.poll(() => server.to("/v1/completions")).toHaveLength(1);
  });
});

test("on a card a rewrite takes few steps: the prompt goes in large pieces, and the old text is the guess", async () => {
  const source = `first = 1\n${sampleSource(seeded(1), 9).trimEnd().split("\n").slice(0, 9).join("\n")}\nlast = 1\n`;
  const rewritten = source.replace("first = 1", "first = 2").replace("last = 1", "last = 2");
  const engine = new FakeEngine(scriptedModel(rewritten));
  let nowMs = 0;
  engine.beforeStep = async ([{ tokens }]) => void (nowMs += stepMsOnCard(tokens.length));
  const clock = Object.assign(new ManualClock(), { nowMs: () => nowMs });
  using author = new Author("a.py", source, { backend: backendWith(fakeLoadedModel(engine, { clock })) });
  author.retype("first = ", "1", "2");
  author.accept(await author.offer());
  expect(author.text).toBe(rewritten);
  expect(engine.steps.length).toBeLessThan(tokenize(rewritten).length / 4);
});

test("a model of another kind is refused with the reason", async () => {
  const server = await MockTeamServer.start("vLLM");
  const backend = new RemoteBackend({ role: "nextEdit", clock: new ManualClock(), onChange: () => {} });
  using author = new Author("a.py", "a = 1\n", { backend, settings: { "server.nextEditUrl": server.url } });
  author.type("b");
  await expect(author.offer()).rejects.toThrow(/neither Sweep nor Zeta 2.*nextEdit.model/);
  expect(server.to("/v1/completions")).toEqual([]);
});

test("every recorded answer that is right becomes the expected document", async (context) => {
  if (!existsSync(RECORDED_CASES)) context.skip(`${RECORDED_CASES} is not there (see docs/quality.md)`);
  const right = (await replayRecorded()).filter(({ verdict }) => verdict === "right");
  expect(right).toHaveLength(13);
  for (const { name, model, result, expected } of right) expect(result, `${name}, ${model}`).toBe(expected);
});

test("the replays call an offer right only if the author made it", async () => {
  const before = "alpha(1);\nalpha(2);\nalpha(3);\nalpha(4);\n";
  const verdicts = ({ offers }) => offers.map(({ isRight }) => isRight);
  const after = "beta(1);\nbeta(2);\nbeta(3);\ngamma(4);\n";
  expect(verdicts(await replayChange({ path: "a.js", before, after }))).toEqual([true, false]);
  const keys = ["beta", "beta", "beta", "betas"].map((word, line) => [[9 * line, 5, word]]);
  expect(
    verdicts(await replayTrace({ fileName: "a.js", startText: before, keys, pauseBefore: new WeakMap() })),
  ).toEqual([true, false]);
});
