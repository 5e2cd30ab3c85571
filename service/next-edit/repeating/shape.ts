// The shape of some like edits: the text that they changed, with as much of its surroundings as they all share.
import { isWord } from "../changes";
import type { Example } from "./example";
import { commonUnit, generalise, holeFor, isCloser, isOpener, MARK, type Part, type Unit, unitsOf } from "./pattern";

const TELLING_CHARACTERS_MIN = 5;

export interface Shape {
  /** A pair of marks encloses each change. */
  pattern: Part[];
  insertions: string[];
  /** A token that every match holds, by which its lines are found. */
  anchor: string;
  /** It takes out a particular word, which is reason enough to look for that anywhere in the file. */
  replacesWord: boolean;
}

/** Undefined if the examples share too little to say where another would be. */
export function shapeOf(examples: readonly Example[]): Shape | undefined {
  const insertions = examples[0]?.changes.map(({ inserted }) => inserted) ?? [];
  const removals = insertions.map((_, index) =>
    generalise(examples.map(({ changes }) => changes[index]?.removed ?? [])),
  );
  const core = removals.flatMap((removed, index): Part[] => [
    ...(index > 0 ? generalise(examples.map(({ kept }) => kept[index] ?? [])) : []),
    MARK,
    ...removed,
    MARK,
  ]);
  // Where the same text replaced two different things, nothing says what else it should replace.
  if (removals.some((parts) => parts.some(isHole) && !parts.some(isConstantWord))) return undefined;

  const isAnchored = core.some(isConstantWord);
  const before = examples.map(({ kept }) => unitsOf(kept[0] ?? []).reverse());
  const after = examples.map(({ kept }) => unitsOf(kept.at(-1) ?? []));
  const replacesWord = removals.flat().some(isConstantWord) && insertions.some(Boolean);
  const left = contextOf(before, isOpener, !isAnchored).reverse().flat();
  const right = contextOf(after, isCloser, !isAnchored).flat();
  // A telling name is replaced wherever it is used in the same way, as a call or as a member, whatever else the line has.
  const isTelling = replacesWord && core.filter(isConstantWord).join("").length >= TELLING_CHARACTERS_MIN;
  const isSymbol = (part: Part): boolean => typeof part === "string" && /^[^\s,;)\]}]/.test(part);
  const pattern = isTelling
    ? [...left.slice(-1).filter((part) => part === "."), ...core, ...right.slice(0, 1).filter(isSymbol)]
    : [...left, ...core, ...right];
  const constants = pattern.filter((part) => typeof part === "string").filter((token) => token.trim() !== "");
  const [anchor] = constants.sort((a, b) => Number(isWord(b)) - Number(isWord(a)) || b.length - a.length);
  const removesSymbol = removals.flat().some((part) => typeof part === "string" && part.trim() !== "");
  const isOpenEnded = [pattern.find((part) => part !== MARK), pattern.findLast((part) => part !== MARK)].some(
    (part) => isHole(part) && part.fits === "any",
  );
  return anchor && (isWord(anchor) || removesSymbol) && !isOpenEnded
    ? { pattern, insertions, anchor, replacesWord }
    : undefined;
}

/** What the examples share on one side of their changes, from the nearest unit outward. */
function contextOf(
  sides: Unit[][],
  isEnclosing: (token: string | undefined) => boolean,
  seeksAnchor: boolean,
): Part[][] {
  const context: Part[][] = [];
  for (;;) {
    const common = commonUnit(sides.map((units) => units[0]));
    if (common) {
      context.push(common);
      for (const units of sides) units.shift();
      continue;
    }
    // Calls of one function have other arguments, which are passed over to reach its name.
    const distances = sides.map((units) => units.findIndex((unit) => unit.length === 1 && isEnclosing(unit[0])));
    const brackets = sides.map((units, index) => units[distances[index] ?? 0]);
    if (!seeksAnchor || context.flat().some(isConstantWord) || !commonUnit(brackets)) return context;
    const hole = holeFor(sides.map((units, index) => units.splice(0, distances[index])));
    context.push([{ ...hole, fits: "any", commas: hole.fits === "word" ? 0 : hole.commas }]);
  }
}

function isHole(part: Part | undefined): part is Exclude<Part, string | symbol> {
  return typeof part === "object";
}

function isConstantWord(part: Part | undefined): part is string {
  return typeof part === "string" && isWord(part);
}
