import { expect, test } from "vitest";
import { chooseSnippets } from "../../service/completion/context/choice";
import { outsideWindow, rank } from "../../service/completion/context/ranking";
import { chunksOf } from "../../service/completion/context/snippets";
import { openingOf } from "../../service/completion/layouts/prompt";
import { Tokenizer } from "../../service/engine/tokenizer";
import { Vocabulary } from "../../service/engine/vocabulary";
import { Document } from "../../service/workspace/document";
import { excerptOf, placeAt, requestAt } from "../support/cursor";
import { FakeEngine, fakeCompleter, never } from "../support/fake-engine";
import { createService } from "../support/fake-machine";
import { spell, vocabularyData } from "../support/fake-model";

const definition = (name) => `def ${name}(value):\n${"    value = value + 1\n".repeat(5)}    return value\n`;
const source = (path, text, marks = []) => ({ path, marks, chunks: chunksOf(Document.create("", "", text).text, 0) });
const snippet = (path, score = 1) => ({ path, text: `${path} = 1\n`.repeat(8), score });
const offerOf = ({ path, text }) => [source(path, text, [{ kind: "edited", line: 0, age: 0 }])];

test("a file is cut between definitions, the same for CRLF and a byte order mark, and without huge lines", () => {
  const text = ["one", "two"].map(definition).join("\n");
  const texts = (whole) => source("a", whole).chunks.map((chunk) => chunk.text);
  expect(texts(text)).toEqual(["one", "two"].map(definition));
  expect(texts(`\uFEFF${text.replaceAll("\n", "\r\n")}`)).toEqual(texts(text));
  expect(texts(`${text}${"x;".repeat(1e6)}`)).toEqual(texts(text));
});

test("likeness goes by rare names near the cursor, and a definition or an edit lifts a chunk", () => {
  const text = ["parse_date", "load_user", "send_mail"].map(definition).join("\n");
  const best = (marks) =>
    rank([source("a", text, marks)], excerptOf("value = load_user(▮")).map((each) => /def (\w+)/.exec(each.text)[1]);
  expect(best([])).toEqual(["load_user", "parse_date", "send_mail"]);
  for (const kind of ["definition", "edited", "viewed"])
    expect(best([{ kind, line: 17, age: 0 }])[1]).toBe("send_mail");
});

test("of the cursor's own file, only what the window does not show is on offer", () => {
  const marked = ["far", "near", "here▮", "next", "last"].map(definition).join("\n");
  const own = { ...source("a", marked.replace("▮", "")), isOwn: true };
  const offered = (suffixTokens) =>
    outsideWindow([own], excerptOf(marked), { prefixTokens: 20, suffixTokens })[0].chunks.map(
      ({ text }) => /def (\w+)/.exec(text)[1],
    );
  expect(offered(0)).toEqual(["far", "next", "last"]);
  expect(offered(60)).toEqual(["far", "last"]);
});

test("snippets keep within the budget, change only for much better ones, and keep their order", async () => {
  const choose = async (inUse, ranked) =>
    (await chooseSnippets(inUse, ranked, 50, async () => 20)).map(({ path }) => path);
  const [a, b] = [snippet("a"), snippet("b")];
  expect(await choose([], [snippet("a", 1), snippet("b", 0.9), snippet("c", 0.8)])).toEqual(["b", "a"]);
  expect(await choose([b, a], [snippet("c", 1), snippet("a", 0.9), snippet("b", 0.8)])).toEqual(["b", "a"]);
  expect(await choose([b, a], [snippet("c", 1.5), snippet("a", 0.4), snippet("b", 0.1)])).toEqual(["a", "c"]);
  expect(await choose([b, a], [a])).toEqual(["a"]);
});

test("a model with a file marker gets its repository format, in which other files' marker text stays text", async () => {
  const data = vocabularyData();
  const tokenizer = new Tokenizer(
    new FakeEngine(),
    new Vocabulary({ ...data, roles: { ...data.roles, repository: 0, file: 4 } }),
  );
  const snippets = [{ path: "<|file_sep|>.py", text: 'x = "<|endoftext|>"\n' }];
  const { header } = await openingOf({ tokenizer, snippets, name: { repository: "shop", path: "main.py" } });
  expect(spell(header)).toBe(
    '<|endoftext|>shop\n<|file_sep|><|file_sep|>.py\nx = "<|endoftext|>"\n<|file_sep|>main.py\n',
  );
  expect(header.filter((token) => token < 5)).toEqual([0, 4, 4]);
});

test.each(["dense", "hybrid"])(
  "on a %s model, no key computes new context, whether or not it interrupts it",
  async (kind) => {
    const engine = new FakeEngine(undefined, { kind });
    const completer = fakeCompleter(engine);
    let mayQuote = true;
    let typed = `${"total = 1\n".repeat(40)}x = 1`;
    const request = () =>
      requestAt(`${typed}▮`, { "completion.maxTokens": 1 }, { isManual: true, mayQuote: async () => mayQuote });
    const press = async () => {
      typed += "1";
      const { usage, record } = await completer.complete(request(), never);
      return [usage.promptTokensComputed <= 4, record().parts.some(({ text }) => text.includes("# other\nother = 1"))];
    };
    await press();

    const cancel = new AbortController();
    const stepsBefore = engine.steps.length;
    engine.beforeStep = async () => engine.steps.length > stepsBefore && cancel.abort();
    expect(await completer.refreshContext(request(), offerOf(snippet("other")), { signal: cancel.signal })).toEqual([]);
    expect(await press()).toEqual([true, false]);
    expect(await completer.refreshContext(request(), offerOf(snippet("other")), { signal: never })).toEqual(["other"]);
    expect(await press()).toEqual([true, true]);

    mayQuote = false;
    expect((await press())[1]).toBe(false);
  },
);

test("a pause neither wakes the model nor keeps it awake, and is counted apart", async () => {
  const { service, prefetcher, caller, press, tier, clock } = createService();
  const place = { ...placeAt("x = 1▮"), workspace: "file:///project" };
  const pause = (path) =>
    prefetcher.refreshContext(place, caller(), { signal: never, isAwaited: false }, async () => offerOf(snippet(path)));
  await press();
  const { promptTokensComputed } = service.status().counters;
  await clock.advance(50_000);
  expect(await pause("a")).toEqual(["a"]);
  expect(service.status().counters).toMatchObject({
    promptTokensComputed,
    backgroundTokensComputed: expect.toSatisfy((count) => count > 40),
  });
  await clock.advance(11_000);
  expect(tier()).toBe("evicted");
  expect(await pause("b")).toEqual([]);
  expect(tier()).toBe("evicted");
});
