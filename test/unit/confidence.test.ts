import { expect, test } from "vitest";
import { FakeEngine } from "../support/fake-engine";
import { picksWriting, spell, tokenize } from "../support/fake-model";
import { suggester } from "../support/suggesting";

/** A model that writes `raw`, and gives each token in `odds` that probability, with `instead` as its second choice. */
function ask(marked, raw, odds, { instead = "?", ...options } = {}) {
  const engine = new FakeEngine();
  const sure = picksWriting(raw);
  engine.pick = (context, required) => {
    const { token } = sure(context, required);
    const probability = odds[spell([token])] ?? 1;
    return { token, probability, runnerUp: { token: tokenize(instead)[0], probability: 1 - probability } };
  };
  const settings = { "completion.minConfidence": 0.2, ...options.settings };
  return suggester(engine)(marked, null, { ...options, settings }).then((answer) => ({ ...answer, engine }));
}

test("a suggestion is cut where its probability falls below the setting, and generation stops there", async () => {
  const { result, usage } = await ask("x = ▮", "a + b + c + d", { b: 0.4, c: 0.4 });
  expect(result).toBe("x = a + b +");
  expect(usage.tokensGenerated).toBe(8);
});

test("the cut is never inside a word, and leaves whole lines", async () => {
  expect((await ask("x = ▮", "a + width", { d: 0.1 })).result).toBe("x = a +");
  expect((await ask("x\n▮", "a()\nb = c", { c: 0.1 })).result).toBe("x\na()");
  expect((await ask("x\n▮", "a()\nb()\nc()", { "\n": 0.4 })).result).toBe("x\na()\nb()");
});

test("where doubt would leave nothing sound, the model writes on, but not without end", async () => {
  const marked = "xs = []\n▮";
  expect((await ask(marked, "[x for x in xs]", { r: 0.5, i: 0.3 })).result).toBe("xs = []\n[x]");
  expect((await ask(marked, "from a import b, c", { a: 0.1 })).result).toBe("xs = []\nfrom a import b");
  expect(await ask(marked, "from a import b, c", { a: 0.1, b: 0.1 })).toMatchObject({
    result: null,
    withheld: "unsure",
  });
});

test("a lost model shows nothing and says why, unless the user asks", async () => {
  expect(await ask("x = ▮", "abc", { a: 0.1 })).toMatchObject({ result: null, withheld: "unsure" });
  expect((await ask("x = ▮", "abc", { a: 0.1 }, { isManual: true })).result).toBe("x = abc");
  expect(await ask("x = 1▮", "", {})).toMatchObject({ withheld: "nothing-to-add" });
  expect(await ask("f(▮)", ")", {})).toMatchObject({ withheld: "does-not-fit" });
});

test("alternatives branch at the closest calls, and compute none of the prompt again", async () => {
  const options = { instead: "z", isManual: true, settings: { "completion.alternatives": 2 } };
  const marked = `${"total = 1\n".repeat(80)}x = ▮`;
  const { items, engine, usage } = await ask(marked, "a+b+c", { a: 0.9, c: 0.6 }, options);
  expect(items.map(({ insertText }) => insertText)).toEqual(["a+b+c", "a+b+z", "z+b+c"]);
  const computed = engine.steps.flat().reduce((sum, { tokens }) => sum + tokens.length, 0);
  expect(computed - usage.promptTokensComputed).toBeLessThan(20);
  expect(engine.cellsUsed).toBeLessThan(usage.promptTokensComputed + 2 * 128);
  expect((await ask(marked, "a+b+c", { c: 0.6 }, { ...options, isManual: false })).items).toHaveLength(1);
});
