// What models put around the code that was asked for, and that does not go where that code does.
import type { TreeParser } from "../syntax/parsers";
import { outlineOfBlock } from "./block-outline";
import type { BlockLine } from "./placeholders";
import { isNonBlank, type SourceText, textsOf } from "./source-text";

const EXAMPLE = /^(?:#|\/\/|--) *(?:example(?: usage| of use)?s?|usage(?: example)?|test (?:it|the function)):? *$/im;
const IMPORT_LINES_MAX = 20;

export function withoutExample(code: string, file: SourceText): string {
  const { 0: heading = "", index = 0 } = EXAMPLE.exec(code) ?? {};
  return index > 0 && !file.text.includes(heading) ? code.slice(0, index).trimEnd() : code;
}

/** The imports that a block starts with, and the rest of it. Undefined if it starts with none. */
export function splitOffImports(
  block: readonly BlockLine[],
  file: SourceText,
  parser: TreeParser,
): { imports: string; rest: string } | undefined {
  if (!/^(?:import|from|use|using|#include|(?:const|let|var) .*require)\b/.test(block[0]?.text ?? "")) return undefined;
  let count = 0;
  for (let end = 1; end <= Math.min(block.length, IMPORT_LINES_MAX); end++) {
    const items = outlineOfBlock(block.slice(0, end), file, parser)?.items;
    if (items?.some(({ kind }) => kind !== "import")) break;
    if (items && block[end - 1]?.kind === "code") count = end;
  }
  const rest = block.slice(count);
  const imports = textsOf(block.slice(0, count)).join("\n");
  if (imports === "") return undefined;
  return { imports, rest: rest.some(isNonBlank) ? textsOf(rest).join("\n") : "" };
}
