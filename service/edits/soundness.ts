// The last checks on an edit, whoever made it.
import { type Fault, faultsAmong, faultsAtEnd, newFaults } from "../syntax/faults";
import { Lexer, type Mark } from "../syntax/lexer";
import { hunksBetween } from "./hunks";
import { isDefinition, type Item, type Outline, overlaps, type Scope } from "./outline";
import { HAS_OVERLOADS } from "./shapes";
import { type Line, type LineRange, type Source, textsOf, wordsOf } from "./source";

export interface Version {
  source: Source;
  outline?: Outline;
}

/** Why `now` is more broken than `was`, if it is. */
export function damageBetween(was: Version, now: Version): string | undefined {
  const { grammar, isProse } = was.source.language;
  if (was.outline?.errors.length === 0 && (now.outline?.misaligned ?? 0) > was.outline.misaligned)
    return "it would leave the file with a syntax error in its indentation";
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

function faultsIn({ text, language }: Source): Fault[] {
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
export function definitionLostBetween(was: Version, now: Version): string | undefined {
  const namesIn = ({ members }: Scope, path: string): string[] =>
    members
      .filter(isDefinition)
      .flatMap((item) => [path + item.name, ...(item.isContainer ? namesIn(item, `${path}${item.name}.`) : [])]);
  if (!was.outline || !now.outline || was.outline.errors.length > 0) return undefined;
  const kept = new Set(namesIn(now.outline, ""));
  return namesIn(was.outline, "").find((name) => !kept.has(name));
}

/** One that `now` has twice in one scope, and `was` had not. */
export function definitionDoubledBetween(was: Version, now: Version): string | undefined {
  const doubledIn = ({ outline }: Version): string[] =>
    [outline, ...(outline?.all ?? [])].flatMap((scope) => {
      const seen = new Set<string>();
      const defined = scope?.members.filter(isDefinition) ?? [];
      return defined
        .filter(({ mayRepeat }) => !mayRepeat)
        .map((item) => ({ ...item, key: item.key + item.condition }))
        .filter(({ key }) => seen.has(key) || !seen.add(key))
        .map(({ name }) => name);
    });
  const earlier = new Set(doubledIn(was));
  return doubledIn(now).find((name) => !earlier.has(name));
}

/** A function that has gained an overload, and is within `selection` if there is one. */
export function overloadedBetween(was: Version, now: Version, selection: LineRange | undefined): string | undefined {
  if (!HAS_OVERLOADS.includes(was.source.language.grammar ?? "")) return undefined;
  const functionsIn = ({ outline }: Version): Item[] => outline?.all.filter(({ kind }) => kind === "function") ?? [];
  const [old, fresh] = [functionsIn(was), functionsIn(now)];
  const count = (functions: readonly Item[], name: string): number =>
    functions.filter((item) => item.name === name).length;
  return old.find(
    ({ name, lines }) => (!selection || overlaps(lines, selection)) && count(fresh, name) > count(old, name),
  )?.name;
}

export function definitionsIn({ outline }: Version): number {
  return outline?.all.filter(({ kind }) => kind === "function" || kind === "type").length ?? 0;
}

/** Dots with nothing to spread, or a comment in the place of an argument. */
const GAP = /(?<![\w\])])(?:\.{3}|\u2026)(?![\w$[({])|\/\*[^*]*\b(?:existing|rest|unchanged|same)\b[^*]*\*\//i;

/** A new line such as `get(...)`, where code has gone that its dots could stand for. */
export function abbreviationBetween(was: Version, now: Version): string | undefined {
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
