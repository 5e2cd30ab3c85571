// Patterns over tokens: how to make the narrowest one that fits several texts, and how to find it in another.
import { isWord } from "../changes";

/** Stands for what differs between the examples. */
export interface Hole {
  /** `word` is one name or number. `any` is a run with its brackets closed, which stays on its line. */
  fits: "word" | "any";
  /** Set if every example has this many outside brackets, so that the pattern keeps to the same argument. */
  commas?: number;
  /** Set if no example has nothing here, since what is put beside an argument needs one. */
  isFilled?: boolean;
}

/** Matches nothing, and records where it was. */
export const MARK = Symbol("mark");

export type Part = string | Hole | typeof MARK;

/** One token, or a bracket or quote with all that it holds. */
export type Unit = string[];

const CLOSERS: Partial<Record<string, string>> = { "(": ")", "[": "]", "{": "}", '"': '"', "'": "'", "`": "`" };
/** Backtracking over several holes in a long line could otherwise take seconds. */
const STEPS_MAX = 2000;

export function isOpener(token: string | undefined): boolean {
  return token === "(" || token === "[" || token === "{";
}

export function isCloser(token: string | undefined): boolean {
  return token === ")" || token === "]" || token === "}";
}

export function unitsOf(tokens: readonly string[]): Unit[] {
  const units: Unit[] = [];
  for (let at = 0; at < tokens.length; at += units.at(-1)?.length ?? 1)
    units.push(tokens.slice(at, unitEnd(tokens, at)));
  return units;
}

/** What several units have in common, if anything does. */
export function commonUnit(units: readonly (Unit | undefined)[]): Part[] | undefined {
  const [first] = units;
  const [opener] = first ?? [];
  if (!first || opener === undefined) return undefined;
  const isLike = (unit?: Unit): unit is Unit =>
    isSame(unit?.[0], opener) && (unit?.length === 1) === (first.length === 1);
  if (!units.every(isLike)) return undefined;
  if (first.length === 1) return [opener];
  const inner = generalise(units.map((unit) => unit.slice(1, -1)));
  // Two calls that share no argument say nothing of the next one's.
  const sharesWord = inner.some((part) => typeof part === "string" && isWord(part));
  const isFree = !sharesWord && inner.some((part) => typeof part === "object");
  return [opener, ...(isFree ? [{ fits: "any" } as const] : inner), ...first.slice(-1)];
}

/** What several runs of tokens begin and end with, around a hole for the rest. */
export function generalise(runs: readonly (readonly string[])[]): Part[] {
  const rests = runs.map(unitsOf);
  const takeCommon = (end: 0 | -1): Part[][] => {
    const taken: Part[][] = [];
    for (let common; (common = commonUnit(rests.map((units) => units.at(end)))); taken.push(common))
      for (const units of rests) units.splice(end, 1);
    return taken;
  };
  const start = takeCommon(0).flat();
  const end = takeCommon(-1).reverse().flat();
  return rests.every((units) => units.length === 0) ? [...start, ...end] : [...start, holeFor(rests), ...end];
}

export function holeFor(fillings: readonly Unit[][]): Hole {
  const isFilled = fillings.every((units) => units.length > 0);
  if (fillings.every((units) => units.length === 1 && isWord(units[0]?.[0] ?? ""))) return { fits: "word", isFilled };
  const counts = new Set(fillings.map((units) => units.filter(([token]) => token === ",").length));
  return { fits: "any", isFilled, commas: counts.size === 1 ? [...counts][0] : undefined };
}

/** If `pattern` matches from the token `start` on, the token that each of its marks stands before. */
export function matchAt(pattern: readonly Part[], tokens: readonly string[], start: number): number[] | undefined {
  let steps = 0;
  const match = (index: number, at: number): number[] | undefined => {
    const part = pattern[index];
    if (part === undefined) return [];
    if (steps++ > STEPS_MAX) return undefined;
    if (part === MARK) {
      const rest = match(index + 1, at);
      return rest && [at, ...rest];
    }
    if (typeof part === "string") return isSame(tokens[at], part) ? match(index + 1, at + 1) : undefined;
    if (part.fits === "word") return isWord(tokens[at] ?? "") ? match(index + 1, at + 1) : undefined;
    const from = at;
    for (let commas = 0; ; at = unitEnd(tokens, at)) {
      const mayEnd = commas === (part.commas ?? commas) && (at > from || !part.isFilled);
      const rest = mayEnd ? match(index + 1, at) : undefined;
      const token = tokens[at];
      const isUnclosed = isOpener(token) && unitEnd(tokens, at) === at + 1;
      if (rest || token === undefined || token.startsWith("\n") || isCloser(token) || isUnclosed) return rest;
      if (token === ",") commas++;
    }
  };
  return match(0, start);
}

/** The amount of white space makes no difference. */
function isSame(token: string | undefined, other: string): boolean {
  return (
    token === other || (/^\s/.test(other) && /^\s/.test(token ?? "") && (token?.[0] === "\n") === (other[0] === "\n"))
  );
}

/** A bracket or quote that its line does not close is a unit by itself. */
function unitEnd(tokens: readonly string[], start: number): number {
  const opener = tokens[start] ?? "";
  const closer = CLOSERS[opener];
  let depth = 1;
  for (let at = start + 1; closer && at < tokens.length && !tokens[at]?.startsWith("\n"); at++) {
    if (tokens[at] === "\\") at++;
    else if (tokens[at] === closer && --depth === 0) return at + 1;
    else if (tokens[at] === opener) depth++;
  }
  return start + 1;
}
