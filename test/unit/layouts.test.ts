import { expect, test } from "vitest";
import { seeded } from "../../scripts/lib/random";
import { sharedPrefixLength } from "../../service/cache/tokens";
import { excerptAt } from "../../service/completion/excerpt";
import { AnchoredLayout } from "../../service/completion/layouts/anchored";
import { PlainLayout } from "../../service/completion/layouts/plain";
import { Tokenizer } from "../../service/engine/tokenizer";
import { Vocabulary } from "../../service/engine/vocabulary";
import { lastWord } from "../../service/syntax/words";
import { Document } from "../../service/workspace/document";
import { excerptOf } from "../support/cursor";
import { editingRun, sampleSource } from "../support/editing";
import { FakeEngine } from "../support/fake-engine";
import { spell, vocabularyData } from "../support/fake-model";

const vocabulary = new Vocabulary(vocabularyData());
const options = {
  tokenizer: new Tokenizer(new FakeEngine(), vocabulary),
  size: { prefixTokens: 768, suffixTokens: 254 },
  name: { repository: "project", path: "main.py" },
};
const anchored = () => new AnchoredLayout(options, vocabulary.roles);

async function partsOf(layout, marked) {
  const { tokens, word } = await layout.build(excerptOf(marked));
  const [, prefix, suffix, typed] = spell([...tokens, ...word]).split(/<\|fim_\w+\|>/);
  return { prefix, suffix, typed };
}

test("the anchor stays across keys, Enter and auto-closing", async () => {
  const layout = anchored();
  expect(await partsOf(layout, "a\nf▮\nz")).toEqual({ prefix: "a\n", suffix: "\nz", typed: "f" });
  expect(await partsOf(layout, 'a\nf("▮");\nz')).toEqual({ prefix: "a\n", suffix: "\nz", typed: 'f("' });
  expect(await partsOf(layout, "a\nf()\ng▮\nz")).toEqual({ prefix: "a\n", suffix: "\nz", typed: "f()\ng" });
});

test.each([
  ["the text above it changes", "b\nf\ng▮\nz", "b\nf\n"],
  ["the text below the cursor changes", "a\nf\ng▮\ny", "a\nf\n"],
  ["the cursor moves above it", "a▮\nz", ""],
  ["a great deal was typed", `a\n${"total\n".repeat(170)}g▮\nz`, `a\n${"total\n".repeat(170)}`],
])("the anchor moves when %s", async (_, marked, prefix) => {
  const layout = anchored();
  await partsOf(layout, "a\nf▮\nz");
  expect((await partsOf(layout, marked)).prefix).toBe(prefix);
});

test("whatever was typed before, the anchored prompt spells the text around the cursor", async () => {
  const random = seeded(3);
  const layout = anchored();
  const run = editingRun(random, sampleSource(random, 150));
  for (let key = 0; key < 600; key++) {
    const marked = run.next().value;
    const [before, after] = marked.split("▮");
    const { prefix, suffix, typed } = await partsOf(layout, marked);
    expect(before.endsWith(prefix + typed), marked).toBe(true);
    expect((prefix + typed).length).toBeGreaterThanOrEqual(Math.min(before.length, 400));
    const withoutClosers = after.replace(/^[ )\]",]*(?=\n|$)/, "");
    expect(withoutClosers.startsWith(suffix.replace(/\uFFFD+$/, "")), marked).toBe(true);
  }
});

test("the window's start moves rarely, and its length stays near the target", async () => {
  const layout = new PlainLayout(options);
  const lines = sampleSource(seeded(5), 300).split(/(?<=\n)/);
  let previous = [];
  let moves = 0;
  for (let line = 100; line < 300; line++) {
    const { tokens } = await layout.build(excerptOf(`${lines.slice(0, line).join("")}x▮`));
    if (sharedPrefixLength(previous, tokens) < 400) moves++;
    expect(tokens.length).toBeGreaterThan(512);
    expect(tokens.length).toBeLessThanOrEqual(1024);
    previous = tokens;
  }
  expect(moves).toBeGreaterThan(1);
  expect(moves).toBeLessThan(20);
});

test("no unbroken run reaches the tokenizer whole", async () => {
  const seen = [];
  const tokenizer = new Tokenizer({ tokenize: async (texts) => (seen.push(...texts), []) }, vocabulary);
  const text = `${"a".repeat(9000)}${"\n".repeat(5000)}${"🙂".repeat(1500)}`;
  await tokenizer.encode(text);
  expect(seen.join("")).toBe(text);
  expect(seen.every((part) => part.isWellFormed() && Array.from(part).length <= 1000)).toBe(true);
});

test.each([
  ["items.app", "app"],
  ["x = ", " "],
  ["x = val", " val"],
  ["a +=", " +="],
  ["n = 12", "2"],
  ["if a:\n    ", "\n    "],
  ["año = señ", " señ"],
  ["", ""],
])("the last word of %j is %j", (text, word) => expect(lastWord(text)).toBe(word));

test("a word begins with its bracket only for a tokenizer that joins the two", async () => {
  for (const [joined, word] of [
    [["(self"], "(bo"],
    [[], "bo"],
  ]) {
    const tokenizer = tokenizerOf(joined);
    const prompt = await new PlainLayout({ ...options, tokenizer }).build(excerptOf("f(bo▮"));
    expect(tokenizer.vocabulary.spell(prompt.word)).toBe(word);
  }
});

test("a tokenizer that adds a space before each text still gives the file's own", async () => {
  const tokenizer = tokenizerOf([" x"], " ");
  const spelled = async (...args) => tokenizer.vocabulary.spell(await tokenizer.encode(...args));
  for (const text of ["x = 1", " x", "\n  x", "x".repeat(2500)]) expect(await spelled(text)).toBe(text);
  expect(await spelled("x", { isWholeText: true })).toBe(" x");
});

/** Of single characters and `merges`. It puts `lead` before each text. */
function tokenizerOf(merges, lead = "") {
  const pieces = [...merges, ...Array.from({ length: 128 }, (_, code) => String.fromCharCode(code))];
  const tokenize = (text) => {
    const tokens = [];
    for (let at = 0; at < text.length; at += pieces[tokens.at(-1)].length)
      tokens.push(pieces.findIndex((piece) => text.startsWith(piece, at)));
    return tokens;
  };
  const data = { pieces: pieces.join(""), pieceLengths: pieces.map(({ length }) => length), markers: [], roles: {} };
  return new Tokenizer({ tokenize: async (texts) => texts.map((text) => tokenize(lead + text)) }, new Vocabulary(data));
}

test("a position inside a surrogate pair or past the line's end is moved to a real one", () => {
  const document = Document.create("file:///a", "", "a🙂b\r\nc");
  expect(excerptAt(document, { line: 0, character: 2 })).toMatchObject({ before: "a", after: "🙂b" });
  expect(excerptAt(document, { line: 0, character: 99 })).toMatchObject({ before: "a🙂b", after: "", below: "\nc" });
});
