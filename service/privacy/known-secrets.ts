// Text of unknown origin, such as a paste or a command's output, is compared with the project's excluded files.
import ignore from "ignore";
import { type URI, Utils } from "vscode-uri";
import { findCredentials } from "./credentials";
import { type Disk, foldersAbove, readingsOf, textReader, UNREADABLE } from "./files";
import { OWN_FILE } from "./ignore-files";
import { looksRandom } from "./named-credentials";
import type { Exclusion, Policy, PrivacySettings } from "./policy";
import { hasSecretName } from "./secret-files";
import { linesIn, type Span } from "./span";

/** So that a workspace such as a whole disk does not stall a question. The nearest to the top are taken. */
const ENTRIES_MAX = 100_000;
/** On another machine, each costs a round trip. */
const FOLDERS_AT_ONCE = 128;
/** Of excluded files, secret ones are read first, and of each kind the smallest. */
const FILES_MAX = 2000;
const BYTES_MAX = 4 << 20;
const VALUES_MAX = 2000;
const NOT_THE_USERS = /^(?:\.git|node_modules|\.?venv|site-packages|__pycache__)$/;
/** Ordinary files share a few lines by chance. So many are a quotation, as are a few in a row that are long enough. */
const QUOTATION = { lines: 8, inRow: 3, inRowCharacters: 60 };
/** A line this long is known by its end, whatever a program such as `git blame` has put before it. */
const TAIL_CHARACTERS = 12;
/** A diff's marker, or the line number that grep or cat puts first. */
const LINE_PREFIX = /^[\s+-]*(?:\d+[\t:-]\s*)?(?:export )?/;
const WORD_BREAK = /[\s"'=:,]+/;
const VARIABLE = /^[A-Za-z_][\w.]*=\S{4}/;

export interface ExcludedText {
  text: string;
  exclusion: Exclusion;
}

/** Where `text` repeats what excluded files hold. */
export function findQuotations(text: string, excluded: readonly ExcludedText[]): Span[] {
  if (excluded.length === 0) return [];
  const byTail = new Map<string, Set<string>>();
  for (const line of excluded.flatMap(({ text }) => significantLines(text))) {
    const tail = line.slice(-TAIL_CHARACTERS);
    byTail.set(tail, (byTail.get(tail) ?? new Set<string>()).add(line));
  }
  const repeats: (Span & { line: string })[] = [];
  let lineCount = 0;
  for (const { text: whole, start, end } of linesIn(text)) {
    const normalizedLine = normalized(whole);
    for (const line of byTail.get(normalizedLine.slice(-TAIL_CHARACTERS)) ?? []) {
      if (normalizedLine.endsWith(line)) repeats.push({ line, start, end });
    }
    lineCount++;
  }

  const present = new Set(repeats.map(({ line }) => line));
  const quoted = new Set(excluded.flatMap((file) => linesQuoted(file, present, lineCount)));
  const values = new Set(
    excluded.flatMap(({ text, exclusion }) => (exclusion.kind === "secret" ? valuesIn(text) : [])),
  );
  return [
    ...repeats.filter(({ line }) => quoted.has(line)),
    ...[...values].slice(0, VALUES_MAX).flatMap((value) => occurrencesOf(value, text)),
  ];
}

/** A question of one line with no value in it is not worth reading any file for. */
export function mayQuoteFiles(text: string): boolean {
  return /[\n=]/.test(text.trim()) || text.split(WORD_BREAK).some(looksRandom);
}

/** The secret and private files in a folder, and if `isProject` in those below it. */
export async function readExcludedFiles(
  { folder, isProject }: { folder: URI; isProject: boolean },
  policy: Policy,
  settings: PrivacySettings,
): Promise<ExcludedText[]> {
  const disk = policy.diskOf(folder);
  if (!disk) return [];
  const files = await filesIn(folder, isProject, disk);
  const ownFilesAbove = foldersAbove(folder).map((above) => Utils.joinPath(above, OWN_FILE));
  const mayBePrivate = await roughOwnRules([...files, ...ownFilesAbove], disk);

  // The policy takes too long to be asked about every file.
  const secret = new Set(files.filter(({ path }) => hasSecretName(path, settings["privacy.secretFiles"])));
  const others = files.filter((uri) => !secret.has(uri) && mayBePrivate(uri.path));

  const found: ExcludedText[] = [];
  let bytesLeft = BYTES_MAX;
  for (const { uri, size } of [...(await smallestFirst([...secret], disk)), ...(await smallestFirst(others, disk))]) {
    if (size > bytesLeft) continue;
    const exclusion = await policy.exclusionOf({ uri: uri.toString(), holdsPrivateKey: false }, settings);
    if (!exclusion || exclusion.kind === "git-ignored") continue;
    bytesLeft -= size;
    for (const text of await readingsOf(uri, disk)) found.push({ exclusion, text });
  }
  return found;
}

/** A quick test of whether any .pilotlightignore among `files` matches a path. The policy has the last word. */
async function roughOwnRules(files: URI[], disk: Disk): Promise<(path: string) => boolean> {
  const read = textReader(disk);
  const rules = await Promise.all(
    files
      .filter(({ path }) => path.endsWith(`/${OWN_FILE}`))
      .map(async (file) => ({ root: file.path.slice(0, -OWN_FILE.length), text: await read(file) })),
  );
  const matchers = rules.flatMap(({ root, text }) =>
    text ? { root, matcher: ignore({ allowRelativePaths: true }).add(text.includes(UNREADABLE) ? "*" : text) } : [],
  );
  return (path) =>
    matchers.some(({ root, matcher }) => path.startsWith(root) && matcher.ignores(path.slice(root.length)));
}

async function filesIn(root: URI, isRecursive: boolean, disk: Disk): Promise<URI[]> {
  const folders = [root];
  const files: URI[] = [];
  const visit = async (folder: URI): Promise<void> => {
    for (const { name, isFolder } of (await disk.list(folder).catch(() => [])) ?? []) {
      const uri = Utils.joinPath(folder, name);
      if (!isFolder) files.push(uri);
      else if (isRecursive && !NOT_THE_USERS.test(name)) folders.push(uri);
    }
  };
  for (let visited = 0; visited < folders.length && files.length + folders.length < ENTRIES_MAX;) {
    const batch = folders.slice(visited, visited + FOLDERS_AT_ONCE);
    visited += batch.length;
    await Promise.all(batch.map(visit));
  }
  return files;
}

async function smallestFirst(files: URI[], disk: Disk): Promise<{ uri: URI; size: number }[]> {
  const sized = await Promise.all(
    files.slice(0, FILES_MAX).map(async (uri) => {
      const size = await disk.sizeOf(uri).catch(() => undefined);
      return size === undefined ? [] : [{ uri, size }];
    }),
  );
  return sized.flat().sort((a, b) => a.size - b.size);
}

/** `present` are the excluded lines that a text of `lineCount` lines has. */
function linesQuoted({ text, exclusion }: ExcludedText, present: ReadonlySet<string>, lineCount: number): string[] {
  const own = significantLines(text);
  const shared = own.filter((line) => present.has(line));
  const isMuch = shared.length >= Math.min(QUOTATION.lines, own.length / 2, Math.max(2, lineCount / 2));
  const hasRun = own.some((_, first) => {
    const run = own.slice(first, first + QUOTATION.inRow);
    return (
      run.length === QUOTATION.inRow &&
      run.every((line) => present.has(line)) &&
      run.join("").length >= QUOTATION.inRowCharacters
    );
  });
  if (isMuch || hasRun) return shared;
  return exclusion.kind === "secret" ? shared.filter((line) => VARIABLE.test(line)) : [];
}

function significantLines(text: string): string[] {
  return [...new Set(text.split("\n").map(normalized))].filter((line) => /[\p{L}\p{N}].{2}/u.test(line));
}

/** Those that would give something away alone. A port or the word "production" would not. */
function valuesIn(text: string): string[] {
  const named = findCredentials(text).map(({ start, end }) => text.slice(start, end));
  return [...named.filter((value) => value.length >= 8), ...text.split(WORD_BREAK).filter(looksRandom)];
}

function occurrencesOf(value: string, text: string): Span[] {
  const spans: Span[] = [];
  for (let start = text.indexOf(value); start >= 0; start = text.indexOf(value, start + value.length)) {
    spans.push({ start, end: start + value.length });
  }
  return spans;
}

function normalized(line: string): string {
  return line.replace(LINE_PREFIX, "").trimEnd();
}
