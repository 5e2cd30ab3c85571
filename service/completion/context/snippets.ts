import type { Text } from "@codemirror/state";
import { readableLines } from "../excerpt";
import { maskedForPrompt } from "../masking";

/** Only this much of a long file is read, around where the user last was in it. */
const READ_CHARACTERS_MAX = 100_000;
const CHUNK_CHARACTERS = { min: 200, max: 600 };
const NAME = /[\p{L}_$][\p{L}\p{N}_$]{2,}/gu;

/** Whole lines from outside the window around the cursor. */
export interface Snippet {
  /** The open document that it came from. */
  uri: string;
  path: string;
  text: string;
}

export interface RankedSnippet extends Snippet {
  score: number;
}

export interface Chunk {
  text: string;
  /** Its lines, from 0, with `endLine` just past the last. */
  startLine: number;
  endLine: number;
  names: ReadonlySet<string>;
}

/** Cuts at blank lines, and sooner before unindented code, so that a chunk is most often one definition. */
export function chunksOf(text: Text, nearLine: number): Chunk[] {
  // In big steps, so that moving about in a file does not cut it differently.
  const step = READ_CHARACTERS_MAX / 2;
  const near = text.line(Math.min(nearLine + 1, text.lines)).from;
  const first = text.lineAt(Math.max(0, Math.round(near / step) - 1) * step);
  const readable = readableLines(text.sliceString(first.from, first.from + READ_CHARACTERS_MAX));
  // A last line that was cut short may hold half a credential, which no rule would know.
  if (first.from + READ_CHARACTERS_MAX < text.length) readable.pop();
  const lines = maskedForPrompt(readable.join("\n")).split("\n");

  const chunks: Chunk[] = [];
  let [start, length] = [0, 0];
  const cutBefore = (end: number): void => {
    const body = lines.slice(start, end).join("\n").trimEnd();
    const [startLine, endLine] = [first.number - 1 + start, first.number - 1 + end];
    if (body !== "") chunks.push({ text: `${body}\n`, startLine, endLine, names: new Set(namesIn(body)) });
    [start, length] = [end, 0];
  };
  for (const [index, line] of lines.entries()) {
    const startsParagraph = line.trim() !== "" && lines[index - 1]?.trim() === "";
    const enough = /^\s/.test(line) ? CHUNK_CHARACTERS.min : CHUNK_CHARACTERS.min / 2;
    if ((startsParagraph && length >= enough) || length + line.length > CHUNK_CHARACTERS.max) cutBefore(index);
    length += line.length + 1;
  }
  cutBefore(lines.length);
  return chunks;
}

export function namesIn(text: string): string[] {
  return text.match(NAME) ?? [];
}
