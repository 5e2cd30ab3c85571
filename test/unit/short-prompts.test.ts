import { describe, expect, test } from "vitest";
import { seeded } from "../../scripts/lib/random";
import { holdOnFixedModel } from "../../service/backends/backend";
import { chunksOf } from "../../service/completion/context/snippets";
import { createCompletionFeature } from "../../service/completion/feature";
import { CompletionSession } from "../../service/completion/session";
import { parseSettings } from "../../service/protocol/settings";
import { BackgroundBudget } from "../../service/scheduling/background-budget";
import { languageOf } from "../../service/syntax/languages";
import { Client } from "../../service/workspace/client";
import { Document } from "../../service/workspace/document";
import { placeAt, requestAt } from "../support/cursor";
import { editingRun, sampleSource } from "../support/editing";
import { FakeEngine, fakeLoadedModel, never } from "../support/fake-engine";
import { picksWriting } from "../support/fake-model";
import { ManualClock } from "../support/manual-clock";
import { GITHUB_TOKEN, MARKER } from "../support/secrets";

const LINES = Array.from({ length: 400 }, (_, line) => `n${line} = ${line}\n`);
/** The cursor on a new line before `line`. */
const at = (line, typed = "x = ", lines = LINES) =>
  `${lines.slice(0, line).join("")}${typed}▮\n${lines.slice(line).join("")}`;

/** A completer on an engine that takes `msPerToken`, and has been measured on one prompt at line 100. */
async function setUp({ kind = "dense", msPerToken = 7, settings = {} } = {}) {
  const clock = new ManualClock();
  const engine = new FakeEngine(undefined, { kind });
  // It spells the word as typed, so that the prompt which is read back ends at the cursor.
  const [spelling, erratic] = [picksWriting(""), engine.pick];
  engine.pick = (context, required) => (required === "" ? erratic : spelling)(context, required);
  engine.beforeStep = async (feeds) => (clock.now += 5 + msPerToken * feeds[0].tokens.length);
  const hold = holdOnFixedModel(fakeLoadedModel(engine, { clock, tokens: 8192 }));
  const backend = { acquire: async () => hold, acquireIfAwake: () => hold, readiness: () => "awake", anticipate() {} };
  const parsers = { syntaxOf: async () => ({ language: languageOf({ language: "", uri: "a.py" }) }) };
  const feature = createCompletionFeature(backend, { clock, parsers, budget: new BackgroundBudget(clock, {}) });
  const { completer } = feature;
  const values = { "completion.maxTokens": 2, ...settings };
  const request = (marked, place) => requestAt(marked, values, place);
  const ask = async (marked, place) => {
    const answer = await completer.complete(request(marked, place), never);
    const parts = answer.record?.().parts.filter(({ use }) => use !== "generated") ?? [];
    const prompt = parts.map(({ text }) => text).join("");
    const [, prefix = prompt, suffix = "", typed = ""] = prompt.split(/<\|fim_(?:prefix|suffix|middle)\|>/);
    return { ...answer, prompt, prefix, suffix, typed, computed: answer.usage.promptTokensComputed };
  };
  const quote = (marked, path) => {
    const chunks = chunksOf(Document.create("", "", `${path} = 1\n`.repeat(8)).text, 0);
    const files = [{ uri: path, path, chunks, marks: [{ kind: "edited", line: 0, age: 0 }] }];
    return completer.refreshContext(request(marked), files, { signal: never });
  };
  const first = await ask(at(100));
  expect(first.shortPrompt).toBeUndefined();
  return { clock, engine, backend, feature, completer, values, request, ask, quote };
}

describe.each([
  ["dense", "anchored"],
  ["hybrid", "anchored"],
  ["dense", "plain"],
  ["hybrid", "plain"],
])("on a slow %s model in the %s layout", (kind, layout) => {
  const options = { kind, settings: { "completion.layout": layout } };

  test("a jump gets the lines around it, typing appends to them, and the full prompt takes over after a pause", async () => {
    const { ask, completer, request } = await setUp(options);
    const jump = await ask(at(390));
    expect(jump).toMatchObject({ shortPrompt: true, computed: expect.toSatisfy((count) => count <= 70) });
    expect(jump.prefix + jump.typed).toContain("n388 = 388\nn389 = 389\nx = ");
    if (layout === "anchored") expect(jump.suffix).toMatch(/^\nn390 = 390\n/);

    const next = await ask(at(390, "x = 1 + 2"));
    expect(next).toMatchObject({ shortPrompt: true, computed: expect.toSatisfy((count) => count <= 8) });

    await completer.catchUp(request(at(390, "x = 1 + 2")), never);
    const full = await ask(at(390, "x = 1 + 2 + 3"));
    expect(full).toMatchObject({ shortPrompt: undefined, computed: expect.toSatisfy((count) => count <= 8) });
    expect(full.prefix).toContain("n340 = 340");
  });

  test("a jump past the window's end keeps the lines that are cached, and leaves out those between", async () => {
    const { ask } = await setUp(options);
    const { prefix, shortPrompt, computed } = await ask(at(160));
    expect([shortPrompt, computed <= 80]).toEqual([true, true]);
    expect(prefix).toContain("n40 = 40\nn41 = 41\n");
    expect(prefix).not.toContain("n130 = 130");
    expect(prefix).toContain("n159 = 159\n");
  });

  test("whatever came before, a short prompt has only the file's own lines, in order, up to the cursor", async () => {
    const { ask, completer, request } = await setUp(options);
    const random = seeded(5);
    const run = editingRun(random, sampleSource(random, 120));
    let shortOnes = 0;
    for (let key = 0; key < 150; key++) {
      const marked = run.next().value;
      if ("reason" in request(marked)) continue;
      const { shortPrompt, typedThrough, prefix, typed, suffix, computed } = await ask(marked);
      if (random.chance(0.05)) await completer.catchUp(request(marked), never);
      if (!shortPrompt || typedThrough) continue;
      shortOnes++;
      const [before, after] = marked.split("▮");
      const [own, quoted] = [before, prefix + typed].map((text) => text.split("\n"));
      expect(own.pop().trim(), marked).toBe(quoted.pop().trim());
      let next = 0;
      expect(
        quoted.every((line) => (next = own.indexOf(line, next) + 1) > 0),
        marked,
      ).toBe(true);
      expect(after.replace(/^[ )\]",]*(?=\n|$)/, "").startsWith(suffix), marked).toBe(true);
      expect(computed, marked).toBeLessThan(130);
    }
    expect(shortOnes).toBeGreaterThan(30);
  });
});

test("a jump up keeps all of the cached prefix, and shortens only the suffix", async () => {
  const { ask } = await setUp();
  const { prefix, suffix, shortPrompt } = await ask(at(90));
  expect(shortPrompt).toBe(true);
  expect(prefix).toContain(LINES.slice(30, 90).join(""));
  expect(suffix.split("\n").length).toBeLessThan(8);
});

test("a line too long for a short prompt is cut at a word", async () => {
  const { ask } = await setUp();
  const { typed, computed } = await ask(at(100, `# ${"lorem ipsum ".repeat(40)}x = `));
  expect(typed).toMatch(/^( lorem| ipsum){2,} x = /);
  expect(computed).toBeLessThan(70);
});

test.each([
  ["on a fast card", { msPerToken: 0.05 }],
  ["in the classic layout", { settings: { "completion.layout": "classic" } }],
  ["if it is turned off", { settings: { "completion.shortPrompt": "never" } }],
  ["without prefetch", { settings: { "completion.prefetch": false } }],
])("there is no short prompt %s", async (_, options) => {
  const { ask } = await setUp(options);
  expect(await ask(at(390))).toMatchObject({ shortPrompt: undefined, prefix: expect.stringContaining("n340 = 340") });
});

test("there is no short prompt where no pause could compute the full one", async () => {
  const { ask, backend } = await setUp();
  backend.acquireIfAwake = () => undefined;
  expect((await ask(at(390))).shortPrompt).toBeUndefined();
});

test("a manual request waits for the full prompt, even while a suggestion from a short one shows", async () => {
  const { ask, engine } = await setUp();
  engine.pick = picksWriting("12");
  expect(await ask(at(390))).toMatchObject({ shortPrompt: true, items: [{ insertText: "12" }] });
  expect(await ask(at(390))).toMatchObject({ shortPrompt: true, typedThrough: true });
  const manual = await ask(at(390), { isManual: true });
  expect(manual).toMatchObject({ shortPrompt: undefined, prefix: expect.stringContaining("n340 = 340") });
  expect(manual.computed).toBeGreaterThan(500);
});

test("a suggestion from a short prompt is checked against lines that the prompt left out", async () => {
  const { ask, engine } = await setUp({ settings: { "completion.maxTokens": 8 } });
  const lines = LINES.with(300, "items = [\n").with(399, "]\n");
  engine.pick = picksWriting("12]");
  const { shortPrompt, prompt, items } = await ask(at(350, "x, ", lines));
  expect([shortPrompt, /[[\]]/.test(prompt)]).toEqual([true, false]);
  expect(items).toMatchObject([{ insertText: "12" }]);
});

test("a short prompt masks credentials, and drops a quoted file once that is excluded", async () => {
  const { ask, quote } = await setUp();
  await quote(at(100), "other");
  const lines = LINES.with(389, `t = "${GITHUB_TOKEN}"\n`);
  const quoting = await ask(at(390, "x = ", lines));
  expect(quoting).toMatchObject({ shortPrompt: true, prompt: expect.stringMatching(/other = 1[^]*t = "/) });
  expect(quoting.prompt).not.toContain(MARKER);
  const excluded = await ask(at(390, "x = 1 + 2", lines), { mayQuote: async () => false });
  expect([excluded.shortPrompt, excluded.prompt.includes("other")]).toEqual([true, false]);
});

test("`always` gives the same shortest prompt whatever is cached and however fast the engine", async () => {
  const settings = { "completion.shortPrompt": "always", "completion.maxTokens": 1 };
  const { completer } = await setUp({ msPerToken: 0.05 });
  const { record, shortPrompt } = await completer.complete(requestAt(at(100), settings), never);
  const { reused, computed } = record().tokens;
  expect([shortPrompt, reused + computed < 70]).toEqual([true, true]);
});

describe.each(["dense", "hybrid"])("with full prompts on a %s model", (kind) => {
  const options = { kind, settings: { "completion.shortPrompt": "never" } };

  test("a window stays cached, with its own quotes, when another gets new ones", async () => {
    const { ask, quote } = await setUp(options);
    await quote(at(100), "first");
    expect((await ask(at(390))).prompt).toContain("first = 1");
    expect(await quote(at(390), "second")).toEqual(["second"]);

    const back = await ask(at(100, "x = 1 + 2"));
    expect(back.computed).toBeLessThan(12);
    expect(back.prompt).toContain("first = 1");
    const forth = await ask(at(390, "x = 1 + 2"));
    expect([forth.computed < 12, forth.prompt.includes("second = 1")]).toEqual([true, true]);

    const mayQuote = async (uri) => uri !== "first";
    await ask(at(390, "x = 1 + 2 + 3"), { mayQuote });
    expect((await ask(at(100, "x = 1 + 2 + 3"))).prompt).not.toContain("first");
  });

  test("Backspace past the anchor, and over blank lines, computes next to nothing after a pause", async () => {
    const { ask, completer, request } = await setUp(options);
    const above = `${LINES.slice(0, 90).join("")}x = f(1)`;
    const withTyped = (typed) => `${above}${typed}▮\n${LINES.slice(90).join("")}`;
    await ask(withTyped("\n\n    "));
    await completer.prefetchBackspace(request(withTyped("\n\n    ")), never);
    for (const typed of ["\n\n", "\n", ""]) expect((await ask(withTyped(typed))).computed).toBeLessThan(12);
  });
});

test("a session computes the short prompt where the cursor rests, then the full one in short steps, then Backspace's", async () => {
  const { feature, clock, engine, values } = await setUp();
  const settings = parseSettings({ ...values, "completion.minConfidence": 0 }, "the test");
  const client = new Client(() => settings, {});
  using session = new CompletionSession(feature, client);
  const uri = "untitled:a.py";
  const { position } = placeAt(at(390, ""));
  client.documents.open({ uri, languageId: "", text: at(390, "").replace("▮", "") });
  const ask = async (where) => (await session.complete({ textDocument: { uri }, position: where }, never)).report;

  await session.anticipate({ uri, position });
  await clock.advance(100);
  expect(await ask(position)).toMatchObject({ shortPrompt: true, promptTokensComputed: 0 });

  const stepsBefore = engine.steps.length;
  await clock.advance(1000);
  expect(Math.max(...engine.steps.slice(stepsBefore).map(([{ tokens }]) => tokens.length))).toBeLessThan(20);
  await clock.advance(60_000);
  const lineEnd = { line: 389, character: LINES[389].length - 1 };
  client.documents.edit(uri, [{ range: { start: lineEnd, end: position }, text: "" }]);
  expect(await ask(lineEnd)).toMatchObject({
    shortPrompt: undefined,
    promptTokensComputed: expect.toSatisfy((count) => count < 8),
  });
});
