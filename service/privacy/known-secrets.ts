// Text that has lost its file, such as a paste or a command's output, is compared with the project's barred files.
import { readdir, readFile, stat } from "node:fs/promises";
import ignore from "ignore";
import { type URI, Utils } from "vscode-uri";
import { looksRandom } from "./credential-shapes";
import { findCredentials } from "./credentials";
import { foldersAbove, textReader, UNREADABLE } from "./files";
import { OWN_FILE } from "./ignore-files";
import type { Bar, Policy, PrivacySettings } from "./policy";
import { hasSecretName } from "./secret-files";
import { linesIn, type Span } from "./span";

/** The nearest to the top are taken. */
const FOLDERS_MAX = 200;
const FILES_MAX = 2000;
const FILE_BYTES_MAX = 256 << 10;
const BYTES_MAX = 4 << 20;
const VALUES_MAX = 2000;
const NOT_THE_USERS = /^(?:\.git|node_modules|\.?venv|site-packages|__pycache__)$/;
/** Ordinary files share a few lines by chance. So many are a quotation, as is half of a shorter file. */
const QUOTATION_LINES = 8;
/** A diff's marker, or the line number that grep or cat puts first. */
const LINE_PREFIX = /^[\s+-]*(?:\d+[\t:-]\s*)?(?:export )?/;
const WORD_BREAK = /[\s"'=:,]+/;
const VARIABLE = /^[A-Za-z_][\w.]*=\S{4}/;

export interface BarredText {
  text: string;
  bar: Bar;
}

/** Where `text` repeats what barred files hold. */
export function findQuotations(text: string, barred: readonly BarredText[]): Span[] {
  if (barred.length === 0) return [];
  const present = new Set<string>();
  for (const line of linesIn(text)) present.add(essenceOf(line.text));
  const quoted = new Set(barred.flatMap((file) => linesQuoted(file, present)));
  const values = new Set(barred.flatMap(({ text, bar }) => (bar.kind === "secret" ? valuesIn(text) : [])));
  const spans = [...values].slice(0, VALUES_MAX).flatMap((value) => occurrencesOf(value, text));
  for (const line of quoted.size > 0 ? linesIn(text) : []) if (quoted.has(essenceOf(line.text))) spans.push(line);
  return spans;
}

/** A question of one line with no value in it is not worth reading any file for. */
export function mayQuoteFiles(text: string): boolean {
  return /[\n=]/.test(text.trim()) || text.split(WORD_BREAK).some(looksRandom);
}

/** The secret and private files in a folder on this machine, and if `isProject` in those below it. */
export async function readBarredFiles(
  { folder, isProject }: { folder: URI; isProject: boolean },
  policy: Policy,
  settings: PrivacySettings,
): Promise<BarredText[]> {
  const files = await filesIn(folder, isProject ? FOLDERS_MAX : 1);
  const mayBePrivate = await roughOwnRules([
    ...files,
    ...foldersAbove(folder).map((above) => Utils.joinPath(above, OWN_FILE)),
  ]);

  const found: BarredText[] = [];
  let bytesLeft = BYTES_MAX;
  for (const uri of files) {
    // The policy takes too long to be asked about every file.
    if (!mayBePrivate(uri.path) && !hasSecretName(uri.path, settings["privacy.secretFiles"])) continue;
    const bar = await policy.barOn({ uri: uri.toString(), holdsPrivateKey: false }, settings);
    if (!bar || bar.kind === "git-ignored") continue;
    const file = await stat(uri.fsPath).catch(() => undefined);
    if (!file?.isFile() || file.size > Math.min(FILE_BYTES_MAX, bytesLeft)) continue;
    bytesLeft -= file.size;
    found.push({ bar, text: await readFile(uri.fsPath, "utf8").catch(() => "") });
  }
  return found;
}

/** Whether any .pilotlightignore among `files` speaks against a path. */
async function roughOwnRules(files: URI[]): Promise<(path: string) => boolean> {
  const read = textReader();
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

async function filesIn(root: URI, foldersMax: number): Promise<URI[]> {
  const folders = [root];
  const files: URI[] = [];
  for (const folder of folders) {
    for (const entry of await readdir(folder.fsPath, { withFileTypes: true }).catch(() => [])) {
      const uri = Utils.joinPath(folder, entry.name);
      if (!entry.isDirectory()) files.push(uri);
      else if (folders.length < foldersMax && !NOT_THE_USERS.test(entry.name)) folders.push(uri);
    }
    if (files.length >= FILES_MAX) break;
  }
  return files.slice(0, FILES_MAX);
}

function linesQuoted({ text, bar }: BarredText, present: ReadonlySet<string>): string[] {
  const own = [...new Set(text.split("\n").map(essenceOf))].filter((line) => /[\p{L}\p{N}].{2}/u.test(line));
  const shared = own.filter((line) => present.has(line));
  if (shared.length >= Math.min(QUOTATION_LINES, own.length / 2)) return shared;
  return bar.kind === "secret" ? shared.filter((line) => VARIABLE.test(line)) : [];
}

/** Those that would give something away alone. A port or the word "production" would not. */
function valuesIn(text: string): string[] {
  const named = findCredentials(text).map(({ start, end }) => text.slice(start, end));
  return [...named.filter((value) => value.length >= 8), ...text.split(WORD_BREAK).filter(looksRandom)];
}

function occurrencesOf(value: string, text: string): Span[] {
  const spans: Span[] = [];
  for (let start = text.indexOf(value); start >= 0; start = text.indexOf(value, start + value.length))
    spans.push({ start, end: start + value.length });
  return spans;
}

function essenceOf(line: string): string {
  return line.replace(LINE_PREFIX, "").trimEnd();
}
