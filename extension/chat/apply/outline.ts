// Code as a tree of statements, by indentation alone, so that it works for any language.

export interface Statement {
  /** The blank lines, comments and decorators above it. */
  lead: string[];
  head: string;
  /** What is indented under it, and the lines that close it. */
  body: Statement[];
}

const COMMENT = /^\s*(?:\/\/|\/\*|\*(?:\s|\/|$)|#(?![a-z])|--(?:\s|$)|<!--|\{\/\*)/;
const DECORATOR = /^\s*@[\w.]+(?:\(.*\))?\s*$/;
const CLOSER = /^\s*(?:[)\]}]|\{\s*$|<\/|(?:end|fi|done|esac)\s*;?\s*$)/;
const KEYWORD_DEFINITION =
  /^\s*(?:[\w()]+\s+)*?(?:def|function\*?|class|fn|func|fun|interface|struct|enum|trait|impl|type|module)\s+(?:\([^)]*\)\s*)?([\p{L}_$][\p{L}\d_$]*)/u;
const ASSIGNED_FUNCTION = /^\s*(?:export\s+)?(?:const|let|var)\s+([\p{L}_$][\p{L}\d_$]*)[^=]*=.*(?:=>|\bfunction\b)/u;
const METHOD =
  /^\s*(?:[\w:<>[\]*&,~]+\s+)*[*&]*([\p{L}_$~][\p{L}\d_$:~]*)\s*(?:<[^()]*>)?\([^()]*(?:\([^()]*\)[^()]*)*\)[^;=()]*$/u;
const NOT_A_DEFINITION =
  /^\s*(?:if|else|elif|for|foreach|while|switch|catch|with|return|await|match|except|using|lock)\b/;
const PLACEHOLDER_WORDS =
  /\b(?:rest of|remaining|existing|unchanged|other|previous|same as)\b.{0,40}\b(?:code|file|function|class|methods?|functions|implementation|imports|logic|body|before|above|unchanged|same)\b|\b(?:rest|is|are|stays?|remains?) (?:unchanged|the same)\b/i;
/** A longer line is data, and the patterns above would be slow on it. */
const HEAD_CHARACTERS_MAX = 300;
const DEPTH_MAX = 100;

export function indentOf(line: string): string {
  return line.slice(0, line.length - line.trimStart().length);
}

export function isBlank(line: string): boolean {
  return line.trim() === "";
}

export function isCloser(line: string): boolean {
  return CLOSER.test(line);
}

/** A line such as `// ... rest unchanged`, which stands for code that the model did not repeat. */
export function isPlaceholder(line: string): boolean {
  if (line.length > HEAD_CHARACTERS_MAX) return false;
  if (/^\s*(?:\.{3}|…)\s*$/.test(line)) return true;
  if (!COMMENT.test(line)) return false;
  const words = line
    .replace(COMMENT, "")
    .replace(/(?:\*\/\}?|-->)\s*$/, "")
    .trim();
  return (
    /^\(?(?:\.{3}|…)/.test(words) ||
    /^\(?unchanged\)?\.*$/i.test(words) ||
    (words.length < 70 && PLACEHOLDER_WORDS.test(words))
  );
}

/** The name that it defines, if it is a function, a class or the like. */
export function definedBy({ head, body }: Statement): string | undefined {
  if (head.length > HEAD_CHARACTERS_MAX || NOT_A_DEFINITION.test(head)) return undefined;
  const name = (KEYWORD_DEFINITION.exec(head) ?? ASSIGNED_FUNCTION.exec(head))?.[1];
  return name ?? (body.length > 0 || head.trimEnd().endsWith("}") ? METHOD.exec(head)?.[1] : undefined);
}

export function linesOf(statements: Statement[]): string[] {
  return statements.flatMap(({ lead, head, body }) => [...lead, head, ...linesOf(body)]);
}

/** Loses nothing: `linesOf` gives the lines back. */
export function outline(
  lines: string[],
  standsAlone: (line: string) => boolean = () => false,
  depth: number = 0,
): Statement[] {
  const statements: Statement[] = [];
  const isLead = (line: string): boolean =>
    isBlank(line) || (!standsAlone(line) && (COMMENT.test(line) || DECORATOR.test(line)));
  for (let start = 0; start < lines.length;) {
    let at = start;
    while (at < lines.length - 1 && isLead(lines[at] ?? "")) at++;
    const head = lines[at] ?? "";
    const end = isLead(head) || standsAlone(head) || depth > DEPTH_MAX ? at + 1 : endOfBody(lines, at);
    statements.push({
      lead: lines.slice(start, at),
      head,
      body: outline(lines.slice(at + 1, end), standsAlone, depth + 1),
    });
    start = end;
  }
  return statements;
}

function endOfBody(lines: string[], headAt: number): number {
  const width = indentOf(lines[headAt] ?? "").length;
  let end = headAt + 1;
  for (let at = end; at < lines.length; at++) {
    const line = lines[at] ?? "";
    if (isBlank(line)) continue;
    const depth = indentOf(line).length - width;
    if (depth < 0 || (depth === 0 && !isCloser(line))) break;
    end = at + 1;
  }
  return end;
}
