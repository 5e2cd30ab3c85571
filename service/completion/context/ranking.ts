import type { Excerpt } from "../excerpt";
import type { WindowSize } from "../layouts/prompt";
import { type Chunk, namesIn, type RankedSnippet } from "./snippets";

const LINES_ABOVE = 24;
const LINES_BELOW = 6;
const CHARACTERS_PER_TOKEN = 3.5;
/** A name this many lines from the cursor counts for half. */
const HALF_WEIGHT_LINES = 6;
/** Added to a likeness of 0 to 1. What the user did counts for less with each place that they went to since. */
const BONUS = { definition: 0.6, edited: 0.5, viewed: 0.25 };

/** A line where the user has been, or where a name near the cursor is defined. */
export interface Mark {
  kind: keyof typeof BONUS;
  line: number;
  /** 0 for the latest. */
  age: number;
}

/** An open file that the prompt could quote from. */
export interface ContextFile {
  uri: string;
  path: string;
  chunks: readonly Chunk[];
  marks: readonly Mark[];
  /** Whether it is the cursor's own file. */
  isOwn?: boolean;
}

/** Leaves out what the window around the cursor shows anyway. */
export function outsideWindow(files: readonly ContextFile[], excerpt: Excerpt, size: WindowSize): ContextFile[] {
  const linesWithin = (lines: string[], tokens: number): number => {
    let left = tokens * CHARACTERS_PER_TOKEN;
    return lines.filter(({ length }) => (left -= length + 1) > 0).length;
  };
  const first = excerpt.line - linesWithin(excerpt.linesAbove.toReversed(), size.prefixTokens);
  const last = excerpt.line + linesWithin(excerpt.below.split("\n"), size.suffixTokens);
  const isOutside = ({ startLine, endLine }: Chunk): boolean => endLine <= first || startLine > last;
  return files.map((file) => (file.isOwn ? { ...file, chunks: file.chunks.filter(isOutside) } : file));
}

/** By the names that a chunk shares with the code at the cursor, rare and near ones most, and by its marks. */
export function rank(files: readonly ContextFile[], excerpt: Excerpt): RankedSnippet[] {
  const all = files.flatMap(({ chunks }) => chunks);
  const weights = [...namesNear(excerpt)].map(([name, nearness]) => {
    const holders = all.reduce((count, { names }) => count + Number(names.has(name)), 0);
    return { name, weight: nearness * Math.log(1 + all.length / (1 + holders)) };
  });
  const scored = files.flatMap(({ uri, path, chunks, marks }) =>
    chunks.map(({ text, names, startLine, endLine }) => {
      const shared = weights.reduce((sum, { name, weight }) => sum + (names.has(name) ? weight : 0), 0);
      const inside = marks.filter(({ line }) => startLine <= line && line < endLine);
      const bonus = Math.max(0, ...inside.map(({ kind, age }) => BONUS[kind] / (1 + age)));
      return { uri, path, text, bonus, likeness: shared / Math.sqrt(10 + names.size) };
    }),
  );
  const best = scored.reduce((most, { likeness }) => Math.max(most, likeness), Number.EPSILON);
  return scored
    .map(({ bonus, likeness, ...snippet }) => ({ ...snippet, score: likeness / best + bonus }))
    .sort((a, b) => b.score - a.score);
}

function namesNear({ linesAbove, before, after, below }: Excerpt): Map<string, number> {
  const nearness = new Map<string, number>();
  const upward = [before + after, ...linesAbove.slice(-LINES_ABOVE).reverse()];
  for (const lines of [upward, below.split("\n", 1 + LINES_BELOW)]) {
    for (const [distance, line] of lines.entries()) {
      const weight = 1 / (1 + distance / HALF_WEIGHT_LINES);
      for (const name of namesIn(line)) nearness.set(name, Math.max(weight, nearness.get(name) ?? 0));
    }
  }
  return nearness;
}
