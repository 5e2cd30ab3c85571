import { readFileSync } from "node:fs";
import { extname } from "node:path";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { seeded } from "../../scripts/lib/random";
import { suggester } from "../support/suggesting";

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
