// The definitions in a block, which is seldom a file that parses by itself.
import type { TreeParser } from "../syntax/parsers";
import { baseOf, indentOf, shift } from "./indentation";
import { type Item, outlineOf } from "./outline";
import type { BlockLine } from "./placeholders";
import { Source } from "./source";

export interface BlockOutline {
  source: Source;
  /** Line for line the source's. */
  lines: BlockLine[];
  items: Item[];
  /** What it had to be put in to parse. */
  within?: "type" | "value";
  isIndented: boolean;
}

interface Frame {
  start?: string;
  end?: string;
  within?: BlockOutline["within"];
}

const CLASS: Frame = { start: "class _ {", end: "}", within: "type" };
const OBJECT: Frame = { start: "_ = {", end: "}", within: "value" };
const FRAMES: Partial<Record<string, Frame[]>> = {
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
  file: Source,
  parser: TreeParser,
): BlockOutline | undefined {
  const { grammar = "", lineComment = "//" } = file.language;
  const comment = grammar === "css" ? "/* ... */" : `${lineComment} ...`;
  const base = baseOf(block.filter(({ isPlaceholder }) => !isPlaceholder));
  const own = shift(block, base, "").map((text, index) => {
    const { isPlaceholder } = block[index] ?? {};
    return { isPlaceholder, text: isPlaceholder ? indentOf({ text }) + comment : text };
  });

  for (const { start, end, within } of FRAMES[grammar] ?? [{}]) {
    const framed = [...(start ? [{ text: start }] : []), ...own, ...(end ? [{ text: end }] : [])];
    const text = framed.map((line) => line.text).join("\n");
    // Where members are left out, JSON is left with a comma too many.
    const source = new Source(
      grammar === "json" ? text.replace(/,(?=\n(?:\s*\/\/ \.{3}\n)*\s*[}\]])/g, "") : text,
      file.language,
    );
    const { members, errors } = outlineOf(source, parser);
    const items = (within ? members[0]?.members : members) ?? [];
    if (errors.length > 0 || items.every(({ kind }) => kind === "other")) continue;
    const lines = source.lines.map((line, index) => ({ ...framed[index], ...line }));
    return { source, lines, items, within, isIndented: base !== "" };
  }
  return undefined;
}
