import { join } from "node:path";
import { Language as Grammar, type Node, Parser } from "@vscode/tree-sitter-wasm";
import { LRUCache } from "lru-cache";
import { log } from "../../privacy/log";
import type { Language } from "./languages";
import { commentAt, type Literal, plainSyntax, type Syntax } from "./syntax";

const COMMENTS = ["comment", "line_comment", "block_comment"];
const PATTERNS = ["regex"];
const STRINGS = [
  ...["string", "string_literal", "template_string", "raw_string", "raw_string_literal", "interpreted_string_literal"],
  ...["verbatim_string_literal", "interpolated_string_expression", "heredoc_body"],
  ...["char_literal", "character_literal", "rune_literal"],
];

/** Tree-sitter, with each grammar loaded when its language is first seen. */
export class Parsers {
  private readonly parsers = new Map<string, Promise<Parser | undefined>>();
  private readonly plainSyntaxes = new LRUCache<string, Syntax, Language>({
    max: 64,
    memoMethod: (_id, _stale, { context }) => plainSyntax(context),
  });
  private runtime?: Promise<void>;

  constructor(private readonly folder: string) {}

  async syntaxOf(language: Language): Promise<Syntax> {
    const plain = this.plainSyntaxes.memo(language.id, { context: language });
    const { grammar } = language;
    if (!grammar) return plain;
    if (!this.parsers.has(grammar)) this.parsers.set(grammar, this.load(grammar));
    const parser = await this.parsers.get(grammar);
    return parser ? { language, literalsIn: (text) => parse(parser, text, plain) } : plain;
  }

  private async load(grammar: string): Promise<Parser | undefined> {
    try {
      await (this.runtime ??= Parser.init({ locateFile: (name) => join(this.folder, name) }));
      return new Parser().setLanguage(await Grammar.load(join(this.folder, `tree-sitter-${grammar}.wasm`)));
    } catch (error) {
      log(`The ${grammar} grammar did not load, so plain rules stand in for it: ${String(error)}`);
      return undefined;
    }
  }
}

/**
 * A parser knows patterns, raw strings and here-documents, but it recovers from an unfinished literal by taking its
 * contents for code. So what lies between the literals that it found is searched for an unfinished one by plain rules.
 */
function parse(parser: Parser, text: string, plain: Syntax): Literal[] {
  const tree = parser.parse(text);
  if (!tree) return plain.literalsIn(text);
  try {
    const found: Literal[] = [];
    let end = 0;
    const unfinishedBefore = (to: number): Literal | undefined => {
      const last = tree.rootNode.hasError ? plain.literalsIn(text.slice(end, to)).at(-1) : undefined;
      if (!last || end + last.to <= to) return undefined;
      const [whole = last] = plain.literalsIn(text.slice(end + last.from));
      return { ...last, from: end + last.from, to: end + last.from + whole.to };
    };
    const add = (literal: Literal | undefined): void => {
      if (!literal || literal.from < end) return;
      found.push(literal);
      end = literal.to;
    };
    for (const node of tree.rootNode.descendantsOfType([...COMMENTS, ...PATTERNS, ...STRINGS])) {
      // TypeScript also has a keyword called "string".
      if (!node?.isNamed || node.hasError || node.startIndex < end) continue;
      add(unfinishedBefore(node.startIndex));
      add(literalOf(node, text));
    }
    add(unfinishedBefore(text.length));
    return found;
  } finally {
    tree.delete();
  }
}

function literalOf({ type, startIndex: from, endIndex: to }: Node, text: string): Literal {
  // Some grammars count the line feed in.
  if (COMMENTS.includes(type)) return commentAt(text, from, text[to - 1] === "\n" ? to - 1 : to);
  return { kind: PATTERNS.includes(type) ? "pattern" : "string", from, to };
}
