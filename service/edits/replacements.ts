// Blocks that give the old text as well as the new: the form that the model is asked for, and unified diffs.
import { baseOf, indentOf, reindentFor } from "./indentation";
import { overlaps } from "./outline";
import { hasPlaceholder, withPlaceholders } from "./placeholders";
import { Refusal } from "./refusal";
import { filledLines, isFilled, type LineRange, placesOf, Source, textsOf } from "./source";

export interface Replacement {
  old: string;
  fresh: string;
}

const MARKED = /^<{5,9} ?(?:OLD|SEARCH|ORIGINAL) *\n([^]*?)^={5,9} *\n([^]*?)^>{5,9} ?(?:NEW|REPLACE|UPDATED) *$/gm;
const OPENING_MARK = /^<{5,9} ?(?:OLD|SEARCH|ORIGINAL) *$/gm;
const HUNK_HEADER = /^@@.*\n/m;
const FILE_HEADER = /^(?:diff --git .*\n(?:(?!--- ).*\n){0,4})?--- .*\n\+\+\+ .*\n/m;

/** Undefined if the block is just code. */
export function replacementsIn(code: string, isDiff: boolean): Replacement[] | undefined {
  const marks = code.match(OPENING_MARK)?.length ?? 0;
  if (marks > 0) {
    const found = Array.from(code.matchAll(MARKED), ([, old = "", fresh = ""]) => ({ old, fresh }));
    if (found.length < marks) throw new Refusal("one of its changes has old text and no end");
    return found;
  }
  if (!isDiff && !(/^(?:diff --git|--- |@@)/.test(code) && HUNK_HEADER.test(code))) return undefined;
  const [, ...files] = code.split(FILE_HEADER);
  if (files.length > 1) throw new Refusal("it is a diff of several files");
  const hunks = (files[0] ?? code).split(HUNK_HEADER).filter((hunk) => /^[-+]/m.test(hunk));
  const side = (hunk: string, other: string): string =>
    hunk
      .split("\n")
      .filter((line) => !line.startsWith(other) && !line.startsWith("\\"))
      .map((line) => line.replace(/^[-+ ]/, ""))
      .join("\n");
  return hunks.map((hunk) => ({ old: side(hunk, "+"), fresh: side(hunk, "-") }));
}

/** Each old text must be in the file once, or once in the selection. Only its indentation may differ. */
export function replaceExactly(start: Source, replacements: readonly Replacement[], selection?: LineRange): string {
  return replacements.reduce((file, each) => new Source(replaceOne(file, each, selection), file.language), start).text;
}

function replaceOne(file: Source, { old, fresh }: Replacement, selection?: LineRange): string {
  const oldLines = new Source(old, file.language).lines;
  const freshLines = withPlaceholders(fresh.replace(/\n$/, ""), file);
  if (hasPlaceholder(freshLines)) throw new Refusal("its new text leaves code out");
  if (!oldLines.some(isFilled)) return file.text.trim() === "" ? fresh : `${file.text.replace(/\n?$/, "\n")}${fresh}`;

  const filled = filledLines(file.lines);
  const wanted = oldLines.filter(isFilled).map(({ text }) => text.trim());
  const places = placesOf(
    wanted,
    filled.map(({ text }) => text.trim()),
  ).map((at) => ({
    from: filled[at]?.number ?? 0,
    to: (filled[at + wanted.length - 1]?.number ?? 0) + 1,
  }));
  const narrowed = [
    places,
    places.filter((place) => overlaps(place, selection)),
    places.filter(({ from }) => file.line(from).text === oldLines.find(isFilled)?.text),
  ];
  const [place] = narrowed.find(({ length }) => length === 1) ?? [];
  if (!place) {
    const [, ...rest] = file.text.split(old.trim());
    const isWithinLine = places.length === 0 && rest.length === 1 && wanted.length === 1;
    if (isWithinLine) return file.text.replace(old.trim(), () => fresh.trim());
    throw new Refusal(
      places.length + rest.length === 0
        ? "its old text is not in the file"
        : "its old text is in the file more than once",
    );
  }
  // Blank lines at the ends of both texts are context, and the file has them.
  const blanksAt = (lines: readonly { text: string }[]): number => Math.max(0, lines.findIndex(isFilled));
  const [leading, trailing] = [blanksAt(oldLines), blanksAt(oldLines.toReversed()) - Number(old.endsWith("\n"))];
  const kept = freshLines.slice(
    Math.min(leading, blanksAt(freshLines)),
    freshLines.length - Math.min(trailing, blanksAt(freshLines.toReversed())),
  );
  const reindent = reindentFor([...oldLines, ...freshLines], file);
  const [had, has] = [oldLines.filter(isFilled), file.slice(place).filter(isFilled)];
  const isVerbatim =
    had.every(({ text }, index) => text === has[index]?.text) && had.some((line) => indentOf(line) !== "");
  const lines = isVerbatim ? textsOf(kept) : reindent(kept, baseOf(oldLines), baseOf(has));
  return file.with([file.replacing(place, kept.some(isFilled) ? lines : [])]) ?? file.text;
}
