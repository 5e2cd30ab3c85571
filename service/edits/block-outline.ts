// The definitions in a block, which is seldom a file that parses by itself.
import type { TreeParser } from "../syntax/parsers";
import { baseOf, indentOf, shift } from "./indentation";
import { type Item, outlineOf } from "./outline";
import type { BlockLine } from "./placeholders";
import { SourceText } from "./source-text";

export interface BlockOutline {
  source: SourceText;
  /** The lines of `source`, with the placeholders marked. */
  lines: BlockLine[];
  items: Item[];
  /** What the block had to be wrapped in before it would parse: a class, or an object. */
  within?: "type" | "value";
  isIndented: boolean;
}

interface Wrapper {
  start?: string;
  end?: string;
  within?: BlockOutline["within"];
}

const CLASS: Wrapper = { start: "class _ {", end: "}", within: "type" };
const OBJECT: Wrapper = { start: "_ = {", end: "}", within: "value" };
const WRAPPERS: Partial<Record<string, Wrapper[]>> = {
  ...Object.fromEntries(["javascript", "typescript", "tsx"].map((grammar) => [grammar, [{}, CLASS, OBJECT]])),
  python: [{}, OBJECT],
  java: [{}, CLASS],
  "c-sharp": [{}, CLASS],
  cpp: [{}, { ...CLASS, end: "};" }],
  php: [{}, { start: "<?php" }, { ...CLASS, start: "<?php class _ {" }],
  json: [{}, { start: '{"_": {', end: "}}", within: "value" }],
};

/** Undefined unless it parses, and defines something. */
export function outlineOfBlock(
  block: readonly BlockLine[],
  file: SourceText,
  parser: TreeParser,
): BlockOutline | undefined {
  const { grammar = "", lineComment = "//" } = file.language;
  const comment = grammar === "css" ? "/* ... */" : `${lineComment} ...`;
  const base = baseOf(block.filter(({ isPlaceholder }) => !isPlaceholder));
  const own = shift(block, base, "").map((text, index) => {
    const { isPlaceholder } = block[index] ?? {};
    return { isPlaceholder, text: isPlaceholder ? indentOf({ text }) + comment : text };
  });

  for (const { start, end, within } of WRAPPERS[grammar] ?? [{}]) {
    const wrapped = [...(start ? [{ text: start }] : []), ...own, ...(end ? [{ text: end }] : [])];
    const text = wrapped.map((line) => line.text).join("\n");
    // Where members are left out, JSON is left with a comma too many.
    const source = new SourceText(
      grammar === "json" ? text.replace(/,(?=\n(?:\s*\/\/ \.{3}\n)*\s*[}\]])/g, "") : text,
      file.language,
    );
    const { members, errors } = outlineOf(source, parser);
    const items = (within ? members[0]?.members : members) ?? [];
    if (errors.length > 0 || items.every(({ kind }) => kind === "other")) continue;
    const lines = source.lines.map((line, index) => ({ ...wrapped[index], ...line }));
    return { source, lines, items, within, isIndented: base !== "" };
  }
  return undefined;
}
