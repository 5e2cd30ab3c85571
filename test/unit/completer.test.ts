import { describe, expect, test } from "vitest";
import { seeded } from "../../scripts/lib/random";
import { accept, requestAt } from "../support/cursor";
import { editingRun, sampleSource } from "../support/editing";
import { FakeEngine, fakeCompleter, never } from "../support/fake-engine";
import { scriptedModel, spell } from "../support/fake-model";

/** `wanted` starts where the prompt ends, so it includes the healed word. */
async function ask(marked, wanted, settings = {}, place = {}) {
  const engine = new FakeEngine(scriptedModel(wanted));
  const { items, usage } = await fakeCompleter(engine).complete(requestAt(marked, settings, place), never);
  const fed = engine.steps.flat().flatMap((feed) => feed.tokens);
  return { result: accept(marked, items), items, usage, fed, steps: engine.steps };
}

describe.each(["anchored", "classic", "plain"])("the %s layout", (layout) => {
  const settings = { "completion.layout": layout };

  test("heals the whole word, and hides it", async () => {
    expect((await ask("x = items.appe▮", "append(x)", settings)).result).toBe("x = items.append(x)");
    expect((await ask("x = ▮", " 5", settings)).result).toBe("x = 5");
  });

  test("allows only output that begins with the word", async () => {
    expect((await ask("x = us▮", " total", settings)).result ?? "x = us").toMatch(/^x = us/);
  });

  test("indents once", async () => {
    const wanted = layout === "plain" ? "\n    run()" : "    run()";
    expect((await ask("if ok:\n    ▮", wanted, settings)).result).toBe("if ok:\n    run()");
  });

  test("gives the same prompt for LF, CRLF and a byte order mark", async () => {
    const clean = "a = 1\nb = 2\nc = (▮\nd = 4\n";
    const { fed } = await ask(clean, "", settings);
    expect((await ask(clean.replaceAll("\n", "\r\n"), "", settings)).fed).toEqual(fed);
    expect((await ask(`\uFEFF${clean}`, "", settings)).fed).toEqual(fed);
  });

  test("keeps marker text in the file as text", async () => {
    const { fed, result } = await ask('END = "<|endoftext|>"\nprint(▮)\n# <|fim_middle|>', "(END)", settings);
    expect(fed).not.toContain(0);
    expect(fed.filter((token) => token === 3)).toHaveLength(layout === "plain" ? 0 : 1);
    expect(spell(fed)).toContain('"<|endoftext|>"');
    expect(result).toContain("print(END)\n");
  });

  test("answers in an empty file", async () => {
    expect((await ask("▮", "import os", settings, { isManual: true })).result).toBe("import os");
  });
});

test("with the editor's list open, it asks as if the selected item were in place", async () => {
  const range = { start: { line: 0, character: 7 }, end: { line: 0, character: 9 } };
  const request = requestAt("f(user.na▮)", {}, { selected: { range, text: "name" } });
  const { items } = await fakeCompleter(new FakeEngine(scriptedModel("name.trim())"))).complete(request, never);
  expect(items).toEqual([{ range, insertText: "name.trim()" }]);
});

test("a control token ends the output", async () => {
  expect((await ask("return ▮", " n + 1<|file_sep|>b.py")).result).toBe("return n + 1");
});

test("half a character is never shown", async () => {
  const half = Buffer.concat([Buffer.from(' "ok'), Buffer.from("🙂").subarray(0, 2)]);
  expect((await ask('s = "▮"', half)).result).toBe('s = "ok"');
  expect((await ask('s = "▮"', ' "ok🙂"')).result).toBe('s = "ok🙂"');
});

test("columns count UTF-16 units, and a lone surrogate does no harm", async () => {
  const { result, items } = await ask('f("🙂字", ▮)', " 2)");
  expect(items[0].range.start).toEqual({ line: 0, character: 9 });
  expect(result).toBe('f("🙂字", 2)');
  expect((await ask("# \ud83d\nx = ▮", " 1")).result).toBe("# \ud83d\nx = 1");
});

test("generation stops at the end of the line, and at the token limit", async () => {
  expect((await ask("n = ▮", ` 0\n${"m = 1\n".repeat(9)}`)).usage.tokensGenerated).toBe(2);
  expect((await ask("n = ▮", " 123456789", { "completion.maxTokens": 3 })).result).toBe("n = 123");
});

test("a long word's usual tokens are checked in one step", async () => {
  const { steps, result } = await ask("x.abcdef▮", "abcdefg");
  expect(result).toBe("x.abcdefg");
  expect(steps[0][0].required).toEqual(["abcdef", "bcdef", "cdef", "def", "ef", "f"]);
});

test("a word that the model spells a byte at a time is soon taken as typed", async () => {
  const engine = new FakeEngine(() => (token) => 1 / spell([token]).length + Number(spell([token]) === "x"));
  const request = requestAt(`|${" ".repeat(32)}▮`, { "completion.maxTokens": 1 });
  const { items } = await fakeCompleter(engine).complete(request, never);
  expect(items[0].insertText).toBe("x");
  expect(engine.steps.length).toBeLessThan(14);
});

test("a layout that needs markers says so on a model without them", async () => {
  const completer = fakeCompleter(undefined, { withMarkers: false });
  await expect(completer.complete(requestAt("x▮", { "completion.layout": "anchored" }), never)).rejects.toThrow(
    /markers/,
  );
  expect((await completer.complete(requestAt("x▮"), never)).layout).toBe("plain");
});

test("text that cannot fit the context is declined, and a small context shrinks the window", async () => {
  const completer = fakeCompleter(undefined, { tokens: 512 });
  expect(await completer.complete(requestAt(`${"字 ".repeat(500)}▮`), never)).toMatchObject({ code: "too-large" });
  expect(await completer.complete(requestAt(`${sampleSource(seeded(1), 200)}x▮`), never)).toHaveProperty("items");
});

test("a cancelled request stops within a step, and the next goes on from there", async () => {
  const engine = new FakeEngine();
  const completer = fakeCompleter(engine);
  const request = requestAt(`${sampleSource(seeded(1), 60)}x▮`);
  const cancel = new AbortController();
  engine.beforeStep = async () => engine.steps.length === 1 && cancel.abort();
  expect(await completer.complete(request, cancel.signal)).toBeUndefined();
  expect(engine.steps).toHaveLength(2);
  expect((await completer.complete(request, never)).usage.promptTokensReused).toBe(
    engine.steps[1][0].position + engine.steps[1][0].tokens.length,
  );
});

test("typing along with a suggestion generates only what is new", async () => {
  const completer = fakeCompleter(new FakeEngine(scriptedModel(" result + total\n")));
  await completer.complete(requestAt("x = ▮"), never);
  const { items, usage } = await completer.complete(requestAt("x = res▮"), never);
  expect(items[0].insertText).toBe("ult + total");
  expect(usage).toMatchObject({ promptTokensComputed: 0, tokensGenerated: 0 });
});

test.each(["dense", "hybrid"])("caching and recall never change a suggestion on a %s model", async (kind) => {
  // The classic layout has no memory of its own, so a new workload is a fair reference.
  const settings = { "completion.layout": "classic", "completion.maxTokens": 4 };
  const plain = { ...settings, "completion.layout": "plain" };
  const random = seeded(7);
  const completer = fakeCompleter(new FakeEngine(undefined, { kind }));
  const run = editingRun(random, sampleSource(random, 4));
  for (let key = 0; key < 300; key++) {
    const marked = run.next().value;
    // One request in three repeats, and a text this short keeps the plain window at the top of the file.
    for (const request of Array(random.pick([1, 1, 2])).fill(
      requestAt(marked, key < 50 ? settings : plain, { isManual: true }),
    )) {
      const cold = await fakeCompleter().complete(request, never);
      expect((await completer.complete(request, never)).items, marked).toEqual(cold.items);
    }
  }
});
