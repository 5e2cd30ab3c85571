// Changing one key of settings.json, and leaving the user's comments and layout where they are.
import { applyEdits, createScanner, type Edit, type Node, parseTree } from "jsonc-parser";

const INDENT = "  ";

/**
 * The library's own edit changes the first of two equal keys, though the last one counts, and puts a new key between
 * the previous one and its comment.
 */
export function withValue(text: string, key: string, value: unknown): string {
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const root = parseTree(text);
  if (!root) return withValue(`${text.trim() && text.trimEnd() + newline}{}${newline}`, key, value);

  const properties = root.children ?? [];
  const last = properties.at(-1);
  const indent = (last && /\n([ \t]*)$/.exec(text.slice(0, last.offset))?.[1]) ?? INDENT;
  const json = JSON.stringify(value, null, indent).replaceAll("\n", newline + indent);
  const old = properties[indexOf(key, properties)]?.children?.[1];
  if (old) return applyEdits(text, [{ offset: old.offset, length: old.length, content: json }]);

  const closingBrace = endOf(root) - 1;
  const body = text.slice(0, closingBrace).trimEnd();
  const added = `${body}${newline}${indent}${JSON.stringify(key)}: ${json}${newline}${text.slice(closingBrace)}`;
  const needsComma = last && commaAfter(last, text) === undefined;
  return needsComma ? applyEdits(added, [{ offset: endOf(last), length: 0, content: "," }]) : added;
}

/** The library's own removal takes the comments around the key with it. */
export function withoutKey(text: string, key: string): string {
  const properties = parseTree(text)?.children ?? [];
  const index = indexOf(key, properties);
  const property = properties[index];
  if (!property) return text;
  const previous = properties[index - 1];
  const comma = commaAfter(property, text) ?? (previous && commaAfter(previous, text));
  const end = endOf(property);
  // Its line goes too, if nothing else is on it.
  const margin = /^,?[ \t]*\r?\n/.test(text.slice(end))
    ? /\r?\n[ \t]*$/.exec(text.slice(0, property.offset))?.[0]
    : undefined;
  const offset = property.offset - (margin?.length ?? 0);
  const edits: Edit[] = [{ offset, length: end - offset, content: "" }];
  if (comma !== undefined) edits.push({ offset: comma, length: 1, content: "" });
  // A key may be there twice.
  return withoutKey(applyEdits(text, edits), key);
}

function indexOf(key: string, properties: Node[]): number {
  return properties.findLastIndex(({ children }) => children?.[0]?.value === key);
}

function endOf({ offset, length }: Node): number {
  return offset + length;
}

function commaAfter(node: Node, text: string): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}
