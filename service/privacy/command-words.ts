// The words of a command line that may name a file.
import { expandTilde } from "../base/home";

/** What `--exclude` names is just what is not printed. It ends where the shell may start another command. */
const EXCLUDED = /--exclude(?:-dir)?[= ][^\s;&|<>()`]+/g;
/** A jq filter and a sed script, which would pass for files that end in `.key`. */
const EXPRESSION = /^\.(?:[\w.[\]]*\.)?key$|^s\/.*\/.*\//;
const CHANGES_FOLDER = /(?:\b(?:cd|pushd)|\s-C)\s+(?:"([^"]+)"|'([^']+)'|([^\s;&|)]+))/g;

export function wordsOf(command: string): string[] {
  const line = command.replaceAll(EXCLUDED, "");
  const quoted = Array.from(line.matchAll(/"([^"]+)"|'([^']+)'/g), ([, double, single]) => double ?? single ?? "");
  const words = line.split(/(?<!\\)\s|["'`;|&<>()=,]|:(?![\\/])/).map((word) => word.replaceAll("\\ ", " "));
  return [...new Set([...words, ...quoted].filter(Boolean))];
}

export function mayBeExpression(word: string): boolean {
  return EXPRESSION.test(word);
}

/** Where it goes, in order. Each may be relative to the one before. */
export function foldersEnteredBy(command: string): string[] {
  return Array.from(command.matchAll(CHANGES_FOLDER), ([, double, single, bare]) =>
    withHome(double ?? single ?? bare ?? ""),
  );
}

export function withHome(word: string): string {
  return expandTilde(word.replace(/^\$\{?HOME\}?/, "~"));
}
