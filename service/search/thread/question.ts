import type { FileKind } from "./file-kinds";
import { WEIGHTS } from "./weights";
import { namesIn, readName } from "./words";

const WORDS_MAX = 32;

/** In code many of these are rare, and so would count for much. */
const SMALL_TALK = setOf(`
  a about actually again all also am an and any anything are aren as at awesome be because been being between both but by
  bye can cannot cool could did didn do does doesn doing don done each either else for from good great had has have hello
  here hey hi how i if in instead into is isn it its just ll many may maybe me might more most much must my nice no not now
  of ok okay on one only or other our out perfect please re really should simply so some something sorry such sure than
  thank thanks that the their them then there these they thing things this those through to too us ve very via was we well
  were what when where whether which while who whose why will with within without won would yes you your`);
/** How people ask, and not what about. Typed alone, each may be a name. */
const ASKING = setOf(`
  code codebase explain give go happen happens help know let like look mean means need project repo repository say see show
  tell think today want way work worked works`);

export interface Question {
  /** Those worth looking for, each once. */
  words: string[];
  /** Each two that are neighbours, with a space between them. */
  phrases: Set<string>;
  /** What each kind of file counts for. */
  shares: Record<FileKind, number>;
}

export function readQuestion(text: string): Question {
  const names = namesIn(text);
  const quoted = new Set(text.match(/`[^`\n]+`/g)?.flatMap(namesIn));
  const isFiller = (name: string): boolean => SMALL_TALK.has(name) || (names.length > 1 && ASKING.has(name));
  const telling = names.filter((name) => quoted.has(name) || !isFiller(name.toLowerCase()));
  const words = [...new Set(telling.flatMap((name) => readName(name).words))].slice(0, WORDS_MAX);
  const stems = names.flatMap((name) => readName(name).stems);

  const shareOf = (usual: number, ...signs: string[]): number =>
    signs.some((sign) => words.includes(sign)) ? 1 : usual;
  const test = shareOf(WEIGHTS.test, "test", "spec", "fixtur", "exampl", "benchmark");
  const prose = shareOf(WEIGHTS.prose, "doc", "readm");
  return {
    words,
    phrases: new Set(stems.slice(1).map((stem, at) => `${stems[at] ?? ""} ${stem}`)),
    shares: { code: 1, test, prose, "test data": test * prose, changes: shareOf(WEIGHTS.changes, "changelog") },
  };
}

function setOf(words: string): Set<string> {
  return new Set(namesIn(words));
}
