import { existsSync, readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { gunzipSync } from "node:zlib";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { SOURCES } from "../../scripts/eval/open-pairs";
import { seeded } from "../../scripts/lib/random";
import { faultsIn, halfWritten, pairsIn } from "../../scripts/lib/second-opinion";
import { benchmarkData } from "../../scripts/paths";
import { itemOf, suggestionOf } from "../../service/completion/suggestion";
import { accept, requestAt } from "../support/cursor";
import { suggester, syntaxOf } from "../support/suggesting";

const FILES = globSync(["{service,webview}/**/*.{ts,tsx,css}", "native/*.cpp", "docs/*.md", "scripts/**/*.sh"]).sort();
const MARKERS = ["<|endoftext|>", "<|fim_middle|>", "<|im_end|>", "<|cursor|>"];
const ODDMENTS = [...MARKERS, ..."()[]{}\"'`;,\\/#\t\r\0", "\n", "\n\n", "\n    ", "```", "/*", "<|", "🙂", "字", "é"];

function arbitraryOutput(random, source, cursor) {
  const pieces = Array.from({ length: random.int(1, 8) }, () => {
    const from = random.pick([cursor, cursor, source.lastIndexOf("\n", cursor) + 1, random.int(0, source.length)]);
    if (random.chance(0.1)) return Buffer.from([random.int(0, 255), random.int(128, 255)]);
    return Buffer.from(random.chance(0.5) ? random.pick(ODDMENTS) : source.slice(from, from + random.int(1, 30)));
  });
  return Buffer.concat(pieces);
}

function isSubsequence(part, whole) {
  let next = 0;
  return [...part].every((character) => (next = whole.indexOf(character, next) + 1) > 0);
}

test("whatever a model writes in real files, accepting it harms nothing", async () => {
  const random = seeded(11);
  let shown = 0;
  for (let round = 0; round < 600; round++) {
    const file = random.pick(FILES);
    const lines = readFileSync(file, "utf8").replaceAll("e ", "🙂 ").split("\n");
    const line = random.int(0, Math.min(25, lines.length - 1));
    const source = lines.slice(0, line + 6).join(random.pick(["\n", "\n", "\r\n"]));
    const characters = [...lines[line]];
    const column = random.chance(0.2) ? Math.max(0, lines[line].search(/\S/)) : random.int(0, characters.length);
    const before = characters.slice(0, column).join("");
    const after = random.pick([characters.slice(column).join(""), "", "", ")", '");']);
    const lineStart = source.split("\n", line).reduce((sum, { length }) => sum + length + 1, 0);
    const [above, below] = [source.slice(0, lineStart), source.slice(lineStart + lines[line].length)];

    const raw = arbitraryOutput(random, source, lineStart + before.length);
    const settings = { "completion.layout": "plain", "completion.maxTokens": random.pick([4, 48]) };
    const options = { extension: extname(file).slice(1), isManual: true, settings };
    const { items, result } = await suggester()(`${above}${before}▮${after}${below}`, raw, options);
    if (result === null) continue;
    shown++;

    const label = JSON.stringify({ round, file, before, after, raw: raw.toString(), items });
    const [{ range, insertText }] = items;
    expect([range.start.line, range.end.line], label).toEqual([line, line]);
    expect(result.isWellFormed() && !/\uFFFD|\0/.test(insertText), label).toBe(true);
    const kept = before.trim() === "" ? above : above + before;
    expect(result.startsWith(kept) && result.endsWith(below), label).toBe(true);
    expect(
      isSubsequence(after.replace(/\s/g, ""), result.slice(kept.length, result.length - below.length)),
      label,
    ).toBe(true);
    expect(
      MARKERS.filter((marker) => insertText.includes(marker) && !source.includes(marker)),
      label,
    ).toEqual([]);
  }
  expect(shown).toBeGreaterThan(250);
});

/** Accepts `output`, cut after each of `ends`, and has Lezer judge the file. Returns how many suggestions there were. */
async function expectNothingLeftOpen(extension, marked, output, ends) {
  const request = requestAt(
    marked,
    {},
    { uri: `file:///a.${extension}`, syntax: await syntaxOf(extension), isManual: true },
  );
  if ("reason" in request) return 0;
  const was = faultsIn(marked.replace("▮", ""), extension);
  const results = ends.flatMap((end) =>
    ["natural", "limit", "doubt"].flatMap((ending) => {
      const suggestion = suggestionOf({ output: output.slice(0, end), ending }, request, MARKERS);
      return suggestion ? JSON.stringify(itemOf(suggestion, request)) : [];
    }),
  );
  for (const item of new Set(results)) {
    const now = faultsIn(accept(marked, [JSON.parse(item)]), extension);
    const label = `${/.*▮.*/.exec(marked)} took ${item}`;
    expect.soft(now.open <= was.open && now.stray <= was.stray, label).toBe(true);
  }
  return results.length;
}

const tokenEndsOf = (output) => Array.from(output.matchAll(/\w+|[^]/gu), ({ 0: token, index }) => index + token.length);

test.each(Object.entries(SOURCES))(
  "in real %s, output that is cut at any token leaves nothing open",
  async (extension, patterns) => {
    const random = seeded(35);
    const files = globSync(patterns)
      .sort()
      .map((path) => {
        const text = readFileSync(path, "utf8");
        return { text, pairs: pairsIn(text, extension) };
      });
    let shown = 0;
    for (let round = 0; round < 40 * Number(process.env.PILOTLIGHT_SEEDS ?? 1); round++) {
      const { text, pairs } = random.pick(files);
      const cursor = Math.max(0, random.pick(pairs.filter(({ opener }) => opener)).opener.from + random.int(-6, 3));
      const written = random.chance(0.8) ? halfWritten(text, pairs, cursor) : text;
      // The judge goes by counts, so it needs a file that had no fault.
      if (Object.values(faultsIn(written, extension)).some(Boolean)) continue;
      const from = random.chance(0.6) ? cursor : random.int(0, text.length);
      const output = random.chance(0.7)
        ? text.slice(from, from + 160)
        : arbitraryOutput(random, text, cursor).toString();
      const ends = tokenEndsOf(output).filter(() => random.chance(0.15));
      shown += await expectNothingLeftOpen(
        extension,
        `${written.slice(0, cursor)}▮${written.slice(cursor)}`,
        output,
        ends,
      );
    }
    expect(shown).toBeGreaterThan(150);
  },
  120_000,
);

test("nor do the recorded answers of infilling models", async (context) => {
  const path = join(benchmarkData, "next-edit-cases.jsonl.gz");
  if (!existsSync(path)) context.skip(`${path} is not there (see docs/quality.md)`);
  const cases = gunzipSync(readFileSync(path))
    .toString()
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  let [answers, shown] = [0, 0];
  for (const { scenario, exchanges } of cases) {
    const extension = /^file: .*\.(\w+)$/m.exec(scenario)?.[1];
    for (const { prompt, output } of exchanges) {
      const [, prefix, suffix] = /<\|fim_prefix\|>([^]*)<\|fim_suffix\|>([^]*)<\|fim_middle\|>$/.exec(prompt) ?? [];
      if (prefix === undefined) continue;
      answers++;
      shown += await expectNothingLeftOpen(extension, `${prefix}▮${suffix}`, output, tokenEndsOf(output));
    }
  }
  expect(answers).toBe(116);
  expect(shown).toBeGreaterThan(answers);
}, 120_000);
