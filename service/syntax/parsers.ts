import { Language as Grammar, type Node, Parser, type Point, type Tree } from "@vscode/tree-sitter-wasm";
import { log } from "../privacy/log";
import type { Language } from "./languages";

export interface Span {
  from: number;
  to: number;
}

export interface Syntax {
  language: Language;
  /** Absent where no grammar is shipped. */
  parser?: TreeParser;
}

/** Tree-sitter, with each grammar loaded when its language is first seen. */
export class Parsers {
  private readonly parsers = new Map<string, Promise<TreeParser | undefined>>();
  private runtime?: Promise<void>;

  /** `locate` gives the path of a `.wasm` file from its name. */
  constructor(private readonly locate: (name: string) => string) {}

  async syntaxOf(language: Language): Promise<Syntax> {
    const { grammar } = language;
    if (!grammar) return { language };
    if (!this.parsers.has(grammar)) this.parsers.set(grammar, this.load(grammar));
    return { language, parser: await this.parsers.get(grammar) };
  }

  private async load(grammar: string): Promise<TreeParser | undefined> {
    try {
      await (this.runtime ??= Parser.init({ locateFile: this.locate }));
      return new TreeParser(new Parser().setLanguage(await Grammar.load(this.locate(`tree-sitter-${grammar}.wasm`))));
    } catch (error) {
      log(`The ${grammar} grammar did not load, so only pairs and quotes are checked: ${String(error)}`);
      return undefined;
    }
  }
}

/** Tree-sitter's recovery from a long run of nonsense can take minutes, on the thread that serves every window. */
const LIMIT_MS = { whole: 3000, forKey: 300 };
const REST_MS = 30_000;

export class TreeParser {
  /** Most texts differ from the one before by a few characters, and only those are parsed again. */
  private last?: { text: string; tree: Tree };
  private restsUntilMs = 0;

  constructor(private readonly parser: Parser) {}

  /** Nodes live only until `use` returns. Undefined if parsing takes too long. */
  read<Result>(text: string, use: (root: Node) => Result, limitMs: number = LIMIT_MS.whole): Result | undefined {
    const tree = this.parse(text, limitMs);
    try {
      return tree && use(tree.rootNode);
    } finally {
      tree?.delete();
    }
  }

  /** What the grammar could not place, and where it had to assume a token. */
  errorsIn(text: string): Span[] {
    return this.readForKey(text, errorsUnder) ?? [];
  }

  /** As `read`, for texts that come with each key. After one that took too long it gives nothing for a while. */
  readForKey<Result>(text: string, use: (root: Node) => Result): Result | undefined {
    if (performance.now() < this.restsUntilMs) return undefined;
    const { last } = this;
    if (last?.text === text) return use(last.tree.rootNode);
    last?.tree.edit(editBetween(last.text, text));
    const tree = this.parse(text, LIMIT_MS.forKey, last?.tree);
    last?.tree.delete();
    this.last = tree && { text, tree };
    if (!tree) this.restsUntilMs = performance.now() + REST_MS;
    return tree && use(tree.rootNode);
  }

  private parse(text: string, limitMs: number, earlier?: Tree): Tree | undefined {
    // By the processor's time, so that a busy machine gives the same answer as an idle one.
    const start = process.cpuUsage();
    const deadlineMs = performance.now() + limitMs;
    const progressCallback = (): boolean =>
      performance.now() > deadlineMs && process.cpuUsage(start).user > 1000 * limitMs;
    const tree = this.parser.parse(text, earlier, { progressCallback });
    if (!tree) this.parser.reset();
    return tree ?? undefined;
  }
}

export function errorsUnder(root: Node): Span[] {
  const errors: Span[] = [];
  const pending = root.hasError ? [root] : [];
  while (pending.length > 0) {
    const node = pending.pop() ?? root;
    // A missing token may be one that the tree hides.
    const faulty = node.isError ? [] : node.children.filter((child): child is Node => child?.hasError === true);
    if (faulty.length === 0) errors.push({ from: node.startIndex, to: node.endIndex });
    for (const child of faulty) pending.push(child);
  }
  return errors;
}

function editBetween(earlier: string, text: string): Parameters<Tree["edit"]>[0] {
  const shorter = Math.min(earlier.length, text.length);
  const start = longest(shorter, (from, to) => earlier.slice(from, to) === text.slice(from, to));
  const tail = (whole: string, from: number, to: number): string => whole.slice(whole.length - to, whole.length - from);
  const kept = longest(shorter - start, (from, to) => tail(earlier, from, to) === tail(text, from, to));
  const oldEndIndex = earlier.length - kept;
  const newEndIndex = text.length - kept;
  return {
    startIndex: start,
    oldEndIndex,
    newEndIndex,
    startPosition: pointAt(text, start),
    oldEndPosition: pointAt(earlier, oldEndIndex),
    newEndPosition: pointAt(text, newEndIndex),
  };
}

/** How far two texts agree, by halving: comparing slices is far quicker than comparing characters. */
function longest(limit: number, agree: (from: number, to: number) => boolean): number {
  let low = 0;
  let high = limit;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (agree(low, middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}

function pointAt(text: string, offset: number): Point {
  let row = 0;
  let lineStart = 0;
  for (let end = text.indexOf("\n"); end >= 0 && end < offset; end = text.indexOf("\n", lineStart)) {
    row = row + 1;
    lineStart = end + 1;
  }
  return { row, column: offset - lineStart };
}
