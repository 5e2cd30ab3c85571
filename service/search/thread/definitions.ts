// Where a file's definitions are, from its syntax tree. It reads far less of the tree than an outline for an edit does.
import type { Node } from "@vscode/tree-sitter-wasm";
import { shapeOf } from "../../edits/shapes";
import { languageOf } from "../../syntax/languages";
import type { Parsers } from "../../syntax/parsers";
import { PARSED_CHARACTERS_MAX } from "../limits";

/** A search waits for the file that is being parsed. */
const PARSE_MS_MAX = 500;
const DEPTH_MAX = 6;
const NAME_CHARACTERS_MAX = 100;
const DEFINES_NOTHING = ["json", "yaml", "html", "css"];
const PREAMBLE = /comment$|^(?:decorator|attribute_item)$/;
/** Their children count as their parent's. */
const TRANSPARENT =
  /^(?:preproc_(?:if|ifdef|else|elif)|linkage_specification|declaration_list|enum_body_declarations)$/;

/** Lines from 0, with `to` just past the last. It starts with its comments. */
export interface Definition {
  name: string;
  from: number;
  to: number;
}

/** In order, each before those inside it. Empty where there is no grammar, or parsing takes too long. */
export async function definitionsOf(path: string, text: string, parsers: Parsers): Promise<Definition[]> {
  const language = languageOf({ language: "", uri: path });
  const { grammar } = language;
  if (!grammar || DEFINES_NOTHING.includes(grammar) || text.length > PARSED_CHARACTERS_MAX) return [];
  const { parser } = await parsers.syntaxOf(language);
  return parser?.read(text, (root) => definitionsIn(root, grammar, 0), PARSE_MS_MAX) ?? [];
}

function definitionsIn(holder: Node, grammar: string, depth: number): Definition[] {
  const found: Definition[] = [];
  let preamble: { from: number; to: number } | undefined;
  let previousTo = 0;
  for (const node of depth < DEPTH_MAX ? holder.namedChildren : []) {
    if (!node) continue;
    const { type, startPosition, endPosition } = node;
    const to = endPosition.row + Number(endPosition.column > 0);
    const from = preamble && preamble.to >= startPosition.row ? preamble.from : startPosition.row;
    const isPreamble = PREAMBLE.test(type);
    preamble = isPreamble && startPosition.row >= previousTo ? { from, to } : undefined;
    previousTo = to;
    if (isPreamble) continue;
    if (TRANSPARENT.test(type)) {
      for (const inner of definitionsIn(node, grammar, depth + 1)) found.push(inner);
      continue;
    }
    const { kind, name, body } = shapeOf(node, grammar);
    const isField = kind === "value" && depth > 0 && to - startPosition.row === 1;
    if (kind === "import" || kind === "other" || name === "" || isField) continue;
    found.push({ name: name.replaceAll(/\s+/g, " ").slice(0, NAME_CHARACTERS_MAX), from, to });
    if (body && kind !== "function") for (const inner of definitionsIn(body, grammar, depth + 1)) found.push(inner);
  }
  return found;
}
