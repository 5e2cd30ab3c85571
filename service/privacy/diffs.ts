// Finds each file's part of a diff, in text that may hold other things too.
import { linesIn, type Span } from "./span";

const HEADER = /^(?:index|(?:old|new|deleted|similarity|dissimilarity|rename|copy|Binary|GIT|literal|delta) )/;
const NAMING = /^(?:--- |\+\+\+ |(?:rename|copy) (?:from|to) |diff --(?:cc|combined) )([^\t]+)/;
const GIT_NAMING = /^diff --git ("?\S.*?) ("?\w\/.*|\S+)$/;
const BODY = /^(?:$|[ +\\@-])/;

export interface FileDiff extends Span {
  /** Every name that the file has had, as the diff gives them. */
  paths: string[];
}

export function fileDiffsIn(text: string): FileDiff[] {
  if (!/^(?:diff |\+\+\+ )/m.test(text)) return [];
  const lines = Array.from(linesIn(text), (line) => ({ ...line, text: line.text.trimEnd() }));
  const diffs: FileDiff[] = [];
  let open: { diff: FileDiff; isInHeader: boolean; isBinary: boolean } | undefined;
  for (const [index, { text: line, start }] of lines.entries()) {
    const startsPlainDiff = ["--- ", "+++ ", "@@ "].every((mark, ahead) => lines[index + ahead]?.text.startsWith(mark));
    if (line.startsWith("diff -") || (startsPlainDiff && !open?.isInHeader)) {
      open = { diff: { start, end: start, paths: [] }, isInHeader: true, isBinary: false };
      diffs.push(open.diff);
    } else if (open && !(open.isBinary || HEADER.test(line) || BODY.test(line))) open = undefined;
    if (!open) continue;

    open.isInHeader &&= !line.startsWith("@@");
    open.isBinary ||= line === "GIT binary patch";
    if (open.isInHeader) open.diff.paths.push(...pathsIn(line));
    if (line !== "") open.diff.end = start + line.length;
  }
  return diffs.filter(({ paths }) => paths.length > 0);
}

function pathsIn(line: string): string[] {
  const [, ...names] = NAMING.exec(line) ?? GIT_NAMING.exec(line) ?? [];
  const hasPrefix = !/^(?:rename|copy|diff --c)/.test(line);
  return names
    .map(unquoted)
    .filter((name) => name !== "/dev/null")
    .map((name) => (hasPrefix ? name.replace(/^[abciow12]\//, "") : name));
}

/** Git quotes a name that is not plain ASCII, with its bytes in octal. */
function unquoted(name: string): string {
  if (!name.startsWith('"')) return name;
  return name.slice(1, -1).replaceAll(/((?:\\[0-7]{3})+)|\\(.)/g, (_, bytes: string | undefined, character: string) =>
    bytes
      ? Buffer.from(
          bytes
            .slice(1)
            .split("\\")
            .map((byte) => parseInt(byte, 8)),
        ).toString()
      : character,
  );
}
