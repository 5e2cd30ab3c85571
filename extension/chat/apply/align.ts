// Which of a file's statements each of a snippet's is a new version of.
import { definedBy, isBlank, isCloser, isImport, linesOf, type Statement } from "./outline";
import { isPlaceholder } from "./placeholders";

/** For lines that start with the same name, and for others. */
const SIMILAR = 0.6;
const NEARLY_EQUAL = 0.85;
/** A definition under another name is the same one only if nearly all its body is. */
const RENAMED = 0.9;
const DECLARER = /^\s*(?:(?:export|const|let|var|auto|final|static|import|from|await)\s+)*/;
const DEFINITION_WEIGHT = 3;

export interface Alignment {
  /** Indexes in the file's list and the snippet's, both ascending. */
  pairs: [number, number][];
  score: number;
}

interface Traits {
  name?: string;
  subject?: string;
  words: Set<string>;
  body: Set<string>;
  isCloser: boolean;
}

const known = new WeakMap<Statement, Traits | null>();

export function align(old: Statement[], fresh: Statement[]): Alignment {
  const width = fresh.length + 1;
  const best = new Float64Array((old.length + 1) * width);
  const at = (i: number, j: number): number => best[i * width + j] ?? 0;
  for (const [i, before] of old.entries()) {
    for (const [j, after] of fresh.entries()) {
      best[(i + 1) * width + j + 1] = Math.max(at(i, j + 1), at(i + 1, j), at(i, j) + likeness(before, after));
    }
  }

  const pairs: Alignment["pairs"] = [];
  for (let i = old.length, j = fresh.length; i > 0 && j > 0;) {
    if (at(i, j) === at(i - 1, j)) i--;
    else if (at(i, j) === at(i, j - 1)) j--;
    else pairs.push([--i, --j]);
  }
  return { pairs: pairs.reverse(), score: at(old.length, fresh.length) };
}

function likeness(old: Statement, fresh: Statement): number {
  const [a, b] = [traitsOf(old), traitsOf(fresh)];
  if (!a || !b || a.isCloser !== b.isCloser) return 0;
  const [head, body] = [overlap(a.words, b.words), overlap(a.body, b.body)];
  if (a.name !== undefined && a.name === b.name) return DEFINITION_WEIGHT + head + body;
  if (a.name !== undefined || b.name !== undefined) return a.name && b.name && body >= RENAMED ? 1 + body : 0;
  // An import with other names is one more, not a new version.
  if (isImport(old) && [...a.words].some((word) => !b.words.has(word))) return 0;
  if (a.isCloser) return (1 + head) / 10;
  const needed = a.subject === b.subject ? SIMILAR : NEARLY_EQUAL;
  return head >= needed || body >= RENAMED ? head + body : 0;
}

function traitsOf(statement: Statement): Traits | null {
  let traits = known.get(statement);
  if (traits !== undefined) return traits;
  const { head, body } = statement;
  const lines = linesOf(body).filter((line) => /[\p{L}\d]/u.test(line));
  traits =
    isBlank(head) || isPlaceholder(head)
      ? null
      : {
          name: definedBy(statement),
          subject: /[\p{L}\d_.]+/u.exec(head.replace(DECLARER, ""))?.[0],
          words: new Set(head.match(/[\p{L}\d_]+|\S/gu)),
          body: new Set(lines.map((line) => line.trim())),
          isCloser: isCloser(head),
        };
  known.set(statement, traits);
  return traits;
}

/** Dice's coefficient. */
function overlap(a: Set<string>, b: Set<string>): number {
  if (a.size > b.size) return overlap(b, a);
  let shared = 0;
  for (const item of a) if (b.has(item)) shared++;
  return shared && (2 * shared) / (a.size + b.size);
}
