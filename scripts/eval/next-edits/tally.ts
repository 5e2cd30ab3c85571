import type { Change } from "../../../service/next-edit/changes";
import type { EditSource, InlineEdit } from "../../../service/protocol/next-edit";

export interface Judged {
  source: EditSource;
  isRight: boolean;
  /** No right offer led straight to it. One long series would otherwise hide many false starts. */
  isFirst: boolean;
  keysSaved: number;
}

export interface Replay {
  offers: Judged[];
  /** What the same edits take unaided. */
  keys: number;
}

/** One to get there, one to delete, and one for each character. */
export function keysFor({ from, to, insert }: Change): number {
  return 1 + Number(to > from) + insert.length;
}

/** Tab goes to another line first, and then accepts. */
export function tabsFor({ range }: InlineEdit, cursorLine: number): number {
  return range.start.line <= cursorLine && cursorLine <= range.end.line ? 1 : 2;
}

export const COLUMNS = ["Offers", "Right", "Renames right", "Repeats right", "First offers right", "Keys saved"];

export function cellsOf(replays: readonly Replay[]): string[] {
  const offers = replays.flatMap(({ offers }) => offers);
  const percent = (part: number, whole: number): string => (whole > 0 ? `${((100 * part) / whole).toFixed(1)} %` : "-");
  const right = (some: Judged[]): number => some.filter(({ isRight }) => isRight).length;
  const outOf = (some: Judged[]): string => `${right(some)} of ${some.length}`;
  const saved = offers.reduce((sum, { keysSaved }) => sum + keysSaved, 0);
  const keys = replays.reduce((sum, replay) => sum + replay.keys, 0);
  return [
    String(offers.length),
    percent(right(offers), offers.length),
    ...["rename", "repeat"].map((kind) => outOf(offers.filter(({ source }) => source === kind))),
    outOf(offers.filter(({ isFirst }) => isFirst)),
    `${saved} (${percent(saved, keys)})`,
  ];
}
