import { diffArrays } from "diff";
import { DIFFERENT_LINES_MAX } from "./hunks";

/**
 * `edited` has only LF. Each line that `original` has gets its own ending back, and a new line gets CRLF if any has it.
 */
export function withLineEndingsOf(original: string, edited: string): string {
  if (!original.includes("\r\n")) return edited;
  const withCrlf = (text: string): string => text.replaceAll("\n", "\r\n");
  const linesOf = (text: string): string[] => text.split(/(?<=\n)/);
  const had = linesOf(original);
  const plain = had.map((line) => line.replace("\r\n", "\n"));
  const changes = diffArrays(plain, linesOf(edited), { maxEditLength: DIFFERENT_LINES_MAX });
  if (!changes) return withCrlf(edited);

  let result = "";
  let at = 0;
  for (const { added, removed, count, value } of changes) {
    if (added) result += withCrlf(value.join(""));
    else if (!removed) result += had.slice(at, at + count).join("");
    if (!added) at += count;
  }
  return result;
}
