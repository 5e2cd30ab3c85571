// Code as a tree of statements, by indentation alone, so that it works for any language.

export interface Statement {
  /** The blank lines, comments and decorators above it. */
  lead: string[];
  /** One line, or all those of a signature. */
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
const CONTAINER = /^\s*(?:[\w()]+\s+)*?(?:class|interface|struct|enum|trait|impl|module|namespace)\b(?!\s*[=.(])/;
/** A route or a test, as in `app.get("/users", …`. */
const LABELLED_CALL = /^\s*[\w.]+\((["'`]).*?\1,/;
const GO_RECEIVER = /^func \(\w* ?\*?(\w+)/;
const NOT_A_DEFINITION =
  /^\s*(?:if|else|elif|for|foreach|while|switch|catch|with|return|await|match|except|using|lock)\b/;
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

export function isDecorator(line: string): boolean {
  return DECORATOR.test(line);
}

export function isImport({ head }: Statement): boolean {
  return /^\s*(?:import\b|from \S+ import\b|use \w|#include\b)/.test(head);
}

/** Its members stand side by side, so showing one says nothing of the others. */
export function isContainer(statement: Statement): boolean {
  return isImport(statement) || CONTAINER.test(statement.head.slice(0, HEAD_CHARACTERS_MAX));
}

/** The name that it defines, if it is a function, a class or the like. Two that may stand side by side differ in it. */
export function definedBy({ lead, head: whole, body }: Statement): string | undefined {
  const head = whole.replace(/\(\n[^]*\n\s*\)/, "()");
  if (head.length > HEAD_CHARACTERS_MAX || NOT_A_DEFINITION.test(head)) return undefined;
  const hasBody = body.length > 0 || head.trimEnd().endsWith("}");
  const name =
    (hasBody ? LABELLED_CALL.exec(head)?.[0].replace(/[\s"'`]/g, "") : undefined) ??
    (KEYWORD_DEFINITION.exec(head) ?? ASSIGNED_FUNCTION.exec(head))?.[1] ??
    (hasBody ? METHOD.exec(head)?.[1] : undefined);
  const qualifier = GO_RECEIVER.exec(head)?.[1] ?? /@\w+\.(setter|deleter)/.exec(lead.join())?.[1];
  return name && qualifier ? `${qualifier}.${name}` : name;
}

export function linesOf(statements: Statement[]): string[] {
  return statements.flatMap(({ lead, head, body }) => [...lead, ...head.split("\n"), ...linesOf(body)]);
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
    const bodyAt = at + signatureLength(lines.slice(at, end));
    statements.push({
      lead: lines.slice(start, at),
      head: lines.slice(at, bodyAt).join("\n"),
      body: outline(lines.slice(bodyAt, end), standsAlone, depth + 1),
    });
    start = end;
  }
  return statements;
}

/** How many of a statement's lines come before its body. */
function signatureLength(lines: string[]): number {
  const [head = ""] = lines;
  if (!head.trimEnd().endsWith("(")) return 1;
  const closer = lines.findIndex((line) => line.startsWith(`${indentOf(head)})`));
  return /[{:]\s*$/.test(lines[closer] ?? "") ? closer + 1 : 1;
}

function endOfBody(lines: string[], headAt: number): number {
  const width = indentOf(lines[headAt] ?? "").length;
  const isSwitch = /^\s*(?:switch|select)\b.*\{$/.test(lines[headAt] ?? "");
  let end = headAt + 1;
  for (let at = end; at < lines.length; at++) {
    const line = lines[at] ?? "";
    if (isBlank(line)) continue;
    const depth = indentOf(line).length - width;
    // In Go and some C styles, cases and their comments stand at the depth of their switch.
    const isCase =
      isSwitch &&
      (/^\s*(?:case\b|default:)/.test(line) || COMMENT.test(line)) &&
      lines[end - 1] !== `${indentOf(line)}}`;
    if (depth < 0 || (depth === 0 && !isCloser(line) && !isCase)) break;
    end = at + 1;
  }
  return end;
}
