import type { Text } from "@codemirror/state";
import type { Span } from "../../syntax/parsers";
import { changesBetween, isWord, textIn, tokensOf, touches, wholeLines } from "../changes";
import { type Edit, regionsOf, spanAfter, typesWord } from "../history";
import type { Moment, Offers } from "../offer";
import type { Grammar } from "./bindings";
import { type References, Rename } from "./rename";
import { SCOPINGS } from "./scoping";

/** How many of the latest edits may be a rename that has not been noticed yet. */
const EDITS_SEARCHED = 4;
const RENAMES_KEPT = 4;
/** A rename is let be once the user has made this many edits that have nothing to do with it. */
const OTHER_EDITS_MAX = 6;
const CHANGED_CHARACTERS_MAX = 1000;

/** One document's recent renames. */
export class Renames {
  /** The latest first. */
  private renames: Rename[] = [];
  /** By an edit's text before, the words in it that have been judged. */
  private readonly judged = new WeakMap<Text, Set<number>>();
  private readonly references = new WeakMap<Text, References>();

  noteReferences(text: Text, references: References): void {
    this.references.set(text, references);
  }

  *offers(moment: Moment): Offers {
    yield* this.notice(moment);
    for (const [rename, edits] of this.withEdits(moment)) {
      const uses = rename.usesAfter(edits);
      // An old name that is written again is still meant, or has been declared again.
      const isOver =
        othersAmong(edits, uses) > OTHER_EDITS_MAX || edits.some((edit) => typesWord(edit, rename.oldName));
      if (!isOver) yield* rename.offers(moment, edits);
    }
  }

  /** Whether an edit only carries a rename to one of its uses. It then says nothing of what else should change. */
  *isFollowUp(edit: Edit, moment: Moment): Generator<undefined, boolean> {
    for (const [rename, edits] of this.withEdits(moment)) {
      const earlier = edits.slice(
        0,
        edits.findIndex(({ before }) => before === edit.before),
      );
      if (earlier.length === 0 || !edits.some(({ before }) => before === edit.before)) continue;
      const changed = regionsOf(edit).map(({ old }) => wholeLines(edit.before, old));
      yield* rename.readUsesAt(changed, earlier);
      const uses = rename.usesAfter(earlier);
      if (regionsOf(edit).some(({ old }) => uses.some((use) => touches(use, old)))) return true;
    }
    return false;
  }

  /** Each rename that is still in the history, with the edits from its own on. */
  private withEdits({ edits }: Moment): [Rename, Edit[]][] {
    return this.renames.flatMap((rename): [Rename, Edit[]][] => {
      const own = edits.findIndex(({ before }) => before === rename.before);
      return own < 0 ? [] : [[rename, edits.slice(own)]];
    });
  }

  private *notice(moment: Moment): Generator<undefined, void> {
    const { parser, language } = moment.syntax;
    const scoping = SCOPINGS[language.grammar ?? ""];
    const grammar: Grammar | undefined = parser && scoping && { parser, scoping, notation: language.notation };
    for (const edit of moment.edits.slice(-EDITS_SEARCHED)) {
      const judged = this.judged.get(edit.before) ?? new Set();
      this.judged.set(edit.before, judged);
      const word = replacedWordOf(edit);
      if (!word || judged.has(word.from)) continue;
      const references = this.references.get(edit.before);
      const isFollowUp = yield* this.isFollowUp(edit, moment);
      const rename = isFollowUp ? undefined : yield* Rename.of(edit.before, word, grammar, references);
      judged.add(word.from);
      if (rename) this.renames = [rename, ...this.withEdits(moment).map(([kept]) => kept)].slice(0, RENAMES_KEPT);
    }
  }
}

/** The first word that an edit replaced with another. */
function replacedWordOf(edit: Edit): Span | undefined {
  const [region] = regionsOf(edit);
  if (!region) return undefined;
  const lines = wholeLines(edit.before, region.old);
  const fresh = wholeLines(edit.after, region.fresh);
  if (Math.max(lines.to - lines.from, fresh.to - fresh.from) > CHANGED_CHARACTERS_MAX) return undefined;
  const [change] = changesBetween(textIn(edit.before, lines), textIn(edit.after, fresh), lines.from);
  const [old = "", ...others] = tokensOf(change ? textIn(edit.before, change) : "");
  const [name = "", ...added] = tokensOf(change?.insert ?? "");
  // While a new parameter is typed just before an old one, the two are one word.
  const isPrefixed = region.old.from === region.old.to && name.endsWith(old);
  const isRunTogether = isPrefixed && /^\p{Ll}/u.test(old) && !/[_$]$/.test(name.slice(0, -old.length));
  return isWord(old) && isWord(name) && others.length === 0 && !added.includes(old) && !isRunTogether
    ? change
    : undefined;
}

/** How many of the edits after the rename's own touch none of `uses`, which are in the present text. */
function othersAmong(edits: readonly Edit[], uses: readonly Span[]): number {
  const latest = edits.slice(1).slice(-(OTHER_EDITS_MAX + 1));
  return latest.filter((edit, index) => {
    const changed = regionsOf(edit).map(({ fresh }) => spanAfter(latest.slice(index + 1), fresh));
    return !changed.some((span) => uses.some((use) => touches(use, span)));
  }).length;
}
