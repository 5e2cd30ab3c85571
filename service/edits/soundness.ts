// The last checks on an edit, whoever made it.
import { type Fault, faultsAmong, faultsAtEnd, newFaults } from "../syntax/faults";
import { Lexer, type Mark } from "../syntax/lexer";
import { hunksBetween } from "./hunks";
import { isDefinition, type Item, type Outline, overlaps, type Scope } from "./outline";
import { HAS_OVERLOADS } from "./shapes";
import { type Line, type LineRange, type SourceText, textsOf, wordsOf } from "./source-text";

export interface FileVersion {
  source: SourceText;
  outline?: Outline;
}

/** Why `now` is more broken than `was`, if it is. */
export function damageBetween(was: FileVersion, now: FileVersion): string | undefined {
  const { grammar, isProse } = was.source.language;
  if (was.outline?.errors.length === 0 && (now.outline?.misaligned ?? 0) > was.outline.misaligned) {
    return "it would leave the file with a syntax error in its indentation";
  }
  // HTML's grammar takes any tags in any order.
  if (now.outline?.errors.length === 0 && grammar !== "html") return undefined;
  const counts = ({ opened }: Fault): boolean => !isProse || opened?.pair.closesOwnLine === true;
  const [fault] = newFaults(faultsIn(was.source), faultsIn(now.source)).filter(counts);
  if (fault) return `it would leave the file with a ${fault.closer} too ${fault.type === "stray" ? "many" : "few"}`;
  const isWorse = was.outline?.errors.length === 0 && (now.outline?.errors.length ?? 0) > 0;
  return isWorse && grammar !== "html" && !was.source.language.notParsed?.test(now.source.text)
    ? "it would leave the file with a syntax error"
    : undefined;
}

function faultsIn({ text, language }: SourceText): Fault[] {
  const marks: Mark[] = [];
  const lexer = new Lexer(language.notation, undefined, marks);
  const faults: Fault[] = [];
  for (const line of text.split("\n")) {
    lexer.readLine(line, 0);
    faults.push(...faultsAmong(marks.splice(0)));
  }
  return faults.concat(faultsAtEnd(lexer.nesting));
}

/** A definition or member that `was` has and `now` has not. What is inside a function is that function's own affair. */
export function definitionLostBetween(was: FileVersion, now: FileVersion): string | undefined {
  const namesIn = ({ members }: Scope, path: string): string[] =>
    members
      .filter(isDefinition)
      .flatMap((item) => [path + item.name, ...(item.isContainer ? namesIn(item, `${path}${item.name}.`) : [])]);
  if (!was.outline || !now.outline || was.outline.errors.length > 0) return undefined;
  const kept = new Set(namesIn(now.outline, ""));
  return namesIn(was.outline, "").find((name) => !kept.has(name));
}

/** A definition that `now` has twice in one scope, and `was` did not. */
export function definitionDoubledBetween(was: FileVersion, now: FileVersion): string | undefined {
  const doubledIn = ({ outline }: FileVersion): string[] =>
    [outline, ...(outline?.all ?? [])].flatMap((scope) => {
      const seen = new Set<string>();
      const doubled: string[] = [];
      for (const item of scope?.members ?? []) {
        if (!isDefinition(item) || item.mayRepeat) continue;
        const key = item.key + item.condition;
        if (seen.has(key)) doubled.push(item.name);
        seen.add(key);
      }
      return doubled;
    });
  const earlier = new Set(doubledIn(was));
  return doubledIn(now).find((name) => !earlier.has(name));
}

/** A function that has gained an overload, and is within `selection` if there is one. */
export function overloadedBetween(
  was: FileVersion,
  now: FileVersion,
  selection: LineRange | undefined,
): string | undefined {
  if (!HAS_OVERLOADS.includes(was.source.language.grammar ?? "")) return undefined;
  const functionsIn = ({ outline }: FileVersion): Item[] =>
    outline?.all.filter(({ kind }) => kind === "function") ?? [];
  const old = functionsIn(was);
  const fresh = functionsIn(now);
  const count = (functions: readonly Item[], name: string): number =>
    functions.filter((item) => item.name === name).length;
  return old.find(
    ({ name, lines }) => (!selection || overlaps(lines, selection)) && count(fresh, name) > count(old, name),
  )?.name;
}

export function definitionsIn({ outline }: FileVersion): number {
  return outline?.all.filter(({ kind }) => kind === "function" || kind === "type").length ?? 0;
}

/** Dots with nothing to spread, or a comment in the place of an argument. */
const GAP = /(?<![\w\])])(?:\.{3}|\u2026)(?![\w$[({])|\/\*[^*]*\b(?:existing|rest|unchanged|same)\b[^*]*\*\//i;

/** A new line such as `get(...)`, where code has gone that its dots could stand for. */
export function abbreviationBetween(was: FileVersion, now: FileVersion): string | undefined {
  const hasGap = ({ kind, text }: Line): boolean =>
    kind === "code" && GAP.test(text.replace(/\w\[[^\]]*\]|\s(?:#|\/\/) .*/g, ""));
  if (was.source.language.isProse || !now.source.lines.some(hasGap)) return undefined;
  const found = hunksBetween(was.source.lines, now.source.lines).flatMap(({ removed, added }) => {
    const words = new Set(wordsOf(textsOf(added).join(" ")));
    const isLossy = !removed.some(hasGap) && wordsOf(textsOf(removed).join(" ")).some((word) => !words.has(word));
    return isLossy ? added.filter(hasGap) : [];
  });
  return found[0]?.text.trim().slice(0, 80);
}
