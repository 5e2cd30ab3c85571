// A commit message's text, on its way to the model and back into the input box.

const EXAMPLE_LINES_MAX = 4;
const EXAMPLE_LINE_CHARACTERS_MAX = 200;
/** A model would copy these, and so credit people who had no part in the commit. */
const TRAILER = /^(?:[\w-]+-(?:by|id|on)|cc): /i;
const INTRODUCTION =
  /^(?:(?:sure|certainly|okay)\b.{0,3})?(?:here(?: is|'s|\u2019s)\b.*\bmessage\b.*:|[#*\s]*(?:suggested |git )?commit message(?::\**|\**:|\**(?=\n)))\s*/i;
/** A line that ends in a colon only leads up to the fence. */
const FENCED = /^(?:.*:\s*\n)?(`{3,}|~{3,})[\w-]* *\n([^]*?)(?:\n\1[`~]* *(?:\n|$)|$)/;
const QUOTES = ['""', "''", "``", "“”", "**"];

/** The start of an earlier message, which shows its style. */
export function exampleOf(message: string): string {
  return message
    .split(/\r?\n/)
    .filter((line) => !TRAILER.test(line) && line.length <= EXAMPLE_LINE_CHARACTERS_MAX)
    .slice(0, EXAMPLE_LINES_MAX)
    .join("\n")
    .trim();
}

/** The answer without the introduction, fence or quotes that models put around a message. Empty if it is none. */
export function messageIn(answer: string): string {
  const text = answer.replaceAll("\r\n", "\n").trim().replace(INTRODUCTION, "");
  const message = unquoted((FENCED.exec(text)?.[2] ?? text).trim());
  const [subject = "", ...body] = message.split("\n").filter((line) => !/^\s*(?:`{3,}|~{3,})[\w-]*\s*$/.test(line));
  // A very small model repeats what it was shown.
  if (/^(?:diff --git |@@ -\d)/.test(subject)) return "";
  // Git would drop a line that starts with # as a comment.
  return [unquoted(subject.replace(/^#+ /, "").trim()), ...body].join("\n").trim();
}

/** Quotes stay if they are around only parts of it, as in "`a` calls `b`". */
function unquoted(text: string): string {
  for (const [open = "", close = ""] of QUOTES) {
    let inner = text;
    while (inner.length > 1 && inner.startsWith(open) && inner.endsWith(close)) inner = inner.slice(1, -1);
    const hasMore = inner.replaceAll(/\b'\b/g, "").includes(close);
    if (inner !== text && !hasMore) return inner.trim();
  }
  return text;
}

/** What the user has typed in the box: all but the message that was last written there, if that is still unchanged. */
export function typedIn(box: string, lastWritten: string | undefined): string {
  const isIntact = lastWritten !== undefined && (box === lastWritten || box.endsWith(`\n\n${lastWritten}`));
  return (isIntact ? box.slice(0, -lastWritten.length) : box).trimEnd();
}
