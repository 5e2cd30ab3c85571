// Follows what opens and closes, a line at a time. Unlike a parser, it is as sure of unfinished code as of finished.
import { literally, type Notation, type Pair } from "./notations/pairs";

/** Nothing that people write is deeper, and a limit keeps each closer's search short. */
const DEPTH_MAX = 200;
/** A longer line is data or minified code, and is taken to close what it opens. */
const LINE_CHARACTERS_MAX = 10_000;

/** An opener that waits for its closer. It never changes, so several readings of a text can share it. */
export interface Opened {
  pair: Pair;
  opener: string;
  closer: string;
  from: number;
  to: number;
  outer: Nesting;
  depth: number;
  /** What the text within it is written in. */
  notation: Notation;
  /** The innermost of it and those around it that has a notation of its own. */
  enclosure: Nesting;
  /** The innermost of it and those around it that must be closed, or that has a notation of its own. */
  mandatory: Nesting;
}

/** All that is open at some place, as a linked list from the innermost outward. */
export type Nesting = Opened | undefined;

/** A delimiter, or the place where one is found to be missing. */
export interface Mark {
  type: "opens" | "closes" | "stray" | "unclosed";
  from: number;
  to: number;
  closer: string;
  /** Absent for a stray closer. */
  opened?: Opened;
  /** What is open from `to` on. */
  nesting: Nesting;
}

/** The groups of a token's pattern. The notation's pairs follow, in order. */
const GROUP = { skipped: 1, firstOwnCloser: 2, anyCloser: 5, break: 6, firstPair: 7 };
const NEVER = "(?!)";

/** Tags and here-documents each have a closer of their own. */
const PATTERNS_KEPT = 256;

/** By notation and by innermost pair, and then by what the closers are. */
const patterns = new Map<Notation, Map<Pair | undefined, Map<string, RegExp>>>();

export class Lexer {
  /** Each mark is pushed onto `marks`, if it is given. */
  constructor(
    private readonly root: Notation,
    public nesting?: Opened,
    private readonly marks?: Mark[],
  ) {}

  /** Reads lines, and leaves the last unended. `offset` is where the text starts. */
  read(text: string, offset: number): this {
    const lines = text.split("\n");
    for (const [index, line] of lines.entries()) {
      this.readWithin(line, offset);
      offset += line.length + 1;
      if (index < lines.length - 1) this.endLine(line, offset);
    }
    return this;
  }

  readLine(line: string, offset: number): void {
    this.readWithin(line, offset);
    this.endLine(line, offset + line.length + 1);
  }

  private readWithin(line: string, offset: number): void {
    for (let at = 0; at < line.length && line.length <= LINE_CHARACTERS_MAX;) {
      const { nesting } = this;
      const notation = nesting?.notation ?? this.root;
      const pattern = patternAt(nesting, notation);
      pattern.lastIndex = at;
      const match = pattern.exec(line);
      if (!match) return;

      const [text] = match;
      const from = offset + match.index;
      const to = offset + pattern.lastIndex;
      at = pattern.lastIndex;
      const group = match.indexOf(text, 1);
      const pair = notation.pairs[group - GROUP.firstPair];
      if (pair) {
        this.open(pair, text, from, to);
      } else if (group === GROUP.break) {
        this.abandon(from);
        at = match.index;
      } else if (group === GROUP.anyCloser) {
        this.close(waitingFor(text.replace(/\s/g, ""), nesting), text, from, to);
      } else if (group !== GROUP.skipped) {
        this.close(closableIn(nesting)[group - GROUP.firstOwnCloser], text, from, to);
      }
    }
  }

  private endLine(line: string, nextLine: number): void {
    if (line.endsWith("\\") && this.nesting?.enclosure?.pair.kind !== "comment") return;
    while (this.nesting?.pair.lasts === "line" || (this.nesting?.pair.lasts && line.trim() === "")) {
      this.abandon(nextLine);
    }
  }

  private open(pair: Pair, opener: string, from: number, to: number): void {
    const outer = this.nesting;
    const depth = (outer?.depth ?? 0) + 1;
    if (depth > DEPTH_MAX) return;
    const closer = typeof pair.closer === "string" ? pair.closer : pair.closer(opener);
    const notation = pair.inside?.() ?? outer?.notation ?? this.root;
    const opened: Opened = {
      pair,
      opener,
      closer,
      from,
      to,
      outer,
      depth,
      notation,
      enclosure: outer?.enclosure,
      mandatory: outer?.mandatory,
    };
    if (pair.inside) opened.enclosure = opened;
    if (pair.inside ?? !pair.isOptional) opened.mandatory = opened;
    this.nesting = opened;
    this.marks?.push({ type: "opens", from, to, closer, opened, nesting: opened });
  }

  private close(opened: Nesting, text: string, from: number, to: number): void {
    if (!opened) return void this.marks?.push({ type: "stray", from, to, closer: text, nesting: this.nesting });
    while (this.nesting !== opened) this.abandon(from);
    this.nesting = opened.outer;
    this.marks?.push({ type: "closes", from, to, closer: opened.closer, opened, nesting: this.nesting });
    const next = opened.pair.next?.(opened.opener, text);
    if (next) this.open(next, opened.opener, opened.from, to);
  }

  private abandon(at: number): void {
    const opened = this.nesting;
    this.nesting = opened?.outer;
    if (opened) {
      this.marks?.push({ type: "unclosed", from: at, to: at, closer: opened.closer, opened, nesting: this.nesting });
    }
  }
}

/** From the innermost outward. */
export function allOf(nesting: Nesting): Opened[] {
  const all: Opened[] = [];
  for (let opened = nesting; opened; opened = opened.outer) all.push(opened);
  return all;
}

/** Whether any text would be read alike after both. */
export function isSameNesting(one: Nesting, other: Nesting): boolean {
  if (one === other) return true;
  if (!one || !other || one.pair !== other.pair || one.opener !== other.opener) return false;
  return isSameNesting(one.outer, other.outer);
}

/** Undefined in code and in markup. */
export function literalOf(nesting: Nesting): "string" | "comment" | "pattern" | undefined {
  const kind = nesting?.enclosure?.pair.kind;
  return kind === "bracket" || kind === "markup" ? undefined : kind;
}

/** A closer reaches past other brackets and elements, but not out of a string or an interpolation. */
function waitingFor(closer: string, nesting: Nesting): Nesting {
  const found = allOf(nesting).find(
    ({ pair, ...opened }) => opened.closer === closer || (pair.inside && pair.kind !== "markup"),
  );
  return found?.closer === closer ? found : undefined;
}

/** The openers whose own closers are searched for, even where that text could otherwise mean something else. */
function closableIn(nesting: Nesting): Nesting[] {
  return [nesting, nesting?.mandatory, nesting?.enclosure];
}

/** The expression that finds the next delimiter, given what is open. */
function patternAt(nesting: Nesting, notation: Notation): RegExp {
  const known = entryOf(entryOf(patterns, notation), nesting?.pair);
  const key = `${nesting?.closer} ${nesting?.mandatory?.closer} ${nesting?.enclosure?.closer}`;
  let pattern = known.get(key);
  if (pattern) return pattern;

  const { skipped, closers, pairs } = notation;
  const own = closableIn(nesting).map(closerPatternOf);
  const groups = [
    skipped?.source,
    ...own,
    closers?.source,
    nesting?.pair.breaksAt?.source,
    ...pairs.map(({ opener }) => opener.source),
  ];
  pattern = new RegExp(groups.map((source = NEVER) => `(${source})`).join("|"), "gu");
  if (known.size >= PATTERNS_KEPT) known.clear();
  known.set(key, pattern);
  return pattern;
}

function entryOf<Key, InnerKey, Value>(maps: Map<Key, Map<InnerKey, Value>>, key: Key): Map<InnerKey, Value> {
  let entry = maps.get(key);
  if (!entry) maps.set(key, (entry = new Map<InnerKey, Value>()));
  return entry;
}

function closerPatternOf(nesting: Nesting): string | undefined {
  if (!nesting?.closer) return undefined;
  return nesting.pair.closerPattern?.(nesting.closer) ?? literally(nesting.closer);
}
