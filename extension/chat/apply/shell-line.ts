/** What has no one-line form: a here-document, a block, a comment after a command, or a quote that spans lines. */
const NEEDS_ITS_LINES = /<<|\s#|(?:^|[\s;])(?:then|do|else|in)$|[{(]$/;

/** Joins a block's commands, if that is possible. A terminal runs a line when it gets the line break, so only one can be left for review. */
export function asOneLine(block: string, language: string): string | undefined {
  const isPowerShell = /^(?:powershell|pwsh|ps1?)$/i.test(language);
  const all = block.replace(isPowerShell ? /\s*`\r?\n\s*/g : /\s*\\\r?\n\s*|(?<=&&|\|)\s*\n\s*/g, " ").split(/\r?\n/);
  // In a transcript, the lines with no prompt are output.
  const prompted = all.flatMap((line) => /^\s*(?:\$|PS[^>]*>) (.*)/.exec(line)?.[1] ?? []);
  const lines = (prompted.length > 0 ? prompted : all)
    .map((line) => line.trim())
    .filter((line) => line !== "" && !line.startsWith("#"));
  const hasOpenQuote = (line: string): boolean => /["']/.test(line.replace(/\\.|"(?:\\.|[^"\\])*"|'[^']*'/g, ""));
  const commands = lines.map((line) => (/["']/.test(line) ? line : line.replace(/\s+# .*/, "")));
  if (
    commands.length > 1 &&
    commands.some((line) => NEEDS_ITS_LINES.test(line) || /[&;]$/.test(line) || hasOpenQuote(line))
  )
    return undefined;
  // The shell would act on any other control character as on a key press.
  const line = commands.join(isPowerShell ? "; " : " && ").replaceAll("\t", " ");
  return line === "" || /\p{Cc}|[\u2028\u2029]/u.test(line) ? undefined : line;
}
