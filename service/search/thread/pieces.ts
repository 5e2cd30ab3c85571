// Cuts a file into pieces that are small enough to quote, along its definitions where it has any.
import { maskCredentials } from "../../privacy/credentials";
import { PIECE_MAX } from "../limits";
import type { Definition } from "./definitions";

/** A shorter definition says little alone, and stays with its neighbours. */
const OWN_PIECE_LINES_MIN = 2;
/** A piece may hold a credential without the name that gives it away. */
const SURROUNDING_LINES = 4;

export interface Piece {
  name?: string;
  from: number;
  to: number;
}

/** In order. They cover every line that is not blank. */
export function piecesOf(lines: readonly string[], definitions: readonly Definition[]): Piece[] {
  // Each line goes to the outermost definition that fits in a piece, or else to the innermost that holds it.
  const owners = new Array<Definition | undefined>(lines.length).fill(undefined);
  let takenTo = 0;
  for (const definition of definitions) {
    const { from, to } = definition;
    if (from < takenTo || to - from < OWN_PIECE_LINES_MIN) continue;
    owners.fill(definition, from, to);
    if (endOfRoom(lines, from, to) === to) takenTo = to;
  }

  const pieces: Piece[] = [];
  for (let from = 0, to = 1; from < lines.length; to++) {
    if (to < lines.length && owners[to] === owners[from]) continue;
    for (const piece of cut(lines, { name: owners[from]?.name, from, to })) pieces.push(piece);
    from = to;
  }
  return pieces;
}

/** Divides a run of lines, at blank lines where it can. */
export function* cut(lines: readonly string[], { name, ...run }: Piece): Generator<Piece> {
  const isBlank = (line: number): boolean => lines[line]?.trim() === "";
  const last = Math.min(run.to, lines.length);
  for (let from = run.from; from < last; from++) {
    if (isBlank(from)) continue;
    let to = endOfRoom(lines, from, last);
    if (to < last) {
      let blank = to;
      while (blank > (from + to) / 2 && !isBlank(blank)) blank--;
      if (isBlank(blank)) to = blank;
    }
    while (isBlank(to - 1)) to--;
    yield { name, from, to };
    from = to - 1;
  }
}

/** With its credentials masked. Only a single line can be too long, and it is cut short. */
export function maskedTextOf(lines: readonly string[], { from, to }: Piece): string {
  const start = Math.max(0, from - SURROUNDING_LINES);
  return maskCredentials(lines.slice(start, to + SURROUNDING_LINES).join("\n"))
    .split("\n")
    .slice(from - start, to - start)
    .join("\n")
    .slice(0, PIECE_MAX.characters)
    .replace(/[\uD800-\uDBFF]$/, "");
}

/** How far a piece that starts at `from` may go. */
function endOfRoom(lines: readonly string[], from: number, limit: number): number {
  let characters = lines[from]?.length ?? 0;
  let to = from + 1;
  for (; to < Math.min(limit, from + PIECE_MAX.lines); to++) {
    characters += 1 + (lines[to]?.length ?? 0);
    if (characters > PIECE_MAX.characters) break;
  }
  return to;
}
