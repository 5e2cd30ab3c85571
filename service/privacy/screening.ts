// Takes a chat's messages through the policy, and says what was withheld.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { stripVTControlCharacters } from "node:util";
import { LRUCache } from "lru-cache";
import { URI } from "vscode-uri";
import type { Attachment, ChatParams, Message } from "../protocol/chat";
import { PilotlightError } from "../protocol/errors";
import { expandTilde } from "../protocol/home";
import { MESSAGE_CHARACTERS_MAX } from "../protocol/limits";
import { findCredentials, maskCredentials, maskSpans } from "./credentials";
import { fileDiffsIn } from "./diffs";
import { repositoryAround, resolvePath } from "./files";
import { type BarredText, findQuotations, mayQuoteFiles, readBarredFiles } from "./known-secrets";
import { type Bar, Policy, type PrivacySettings } from "./policy";
import { countPrivateKeys } from "./secret-files";
import { linesIn, merged, type Span } from "./span";

const LEFT_OUT = "[The changes to one file are left out here.]";
/** For a name whose folder is not known. Only patterns can judge it. */
const NOWHERE = URI.from({ scheme: "untitled", path: "/" });
/** How grep and compilers start a line that quotes a file. */
const QUOTING_PATH = /^((?:[a-z]:)?[^\s:]*[./][^\s:]*?)(?::|-\d+-)/i;
const SURROUNDING_CHARACTERS = 500;

/** Each question brings the whole conversation again. By hash, so that no text is kept. */
const scanned = new LRUCache<string, Span[]>({ maxSize: 10_000, sizeCalculation: (spans) => 1 + spans.length });

export interface OpenFile {
  /** For a notebook's cell, the notebook's. */
  uri: string;
  holdsPrivateKey: boolean;
  text: { toString(): string };
}

/** What is known of a client's files. */
export interface Surroundings {
  policy: Policy;
  openFile: (uri: string) => OpenFile | undefined;
  /** Where the user is working: the workspace's folders, or the command's own. */
  folders: { uri: URI; isWorkspace: boolean }[];
}

export function noSurroundings(): Surroundings {
  return { policy: new Policy(() => undefined), openFile: () => undefined, folders: [] };
}

/** One request's passage. What comes out passes again unchanged, so a client may store it and send it back. */
export class Screening {
  private readonly notes = new Set<string>();
  private readonly barredFiles = new Map<string, Promise<BarredText[]>>();

  constructor(
    private readonly surroundings: Surroundings,
    private readonly settings: PrivacySettings,
  ) {}

  get withheld(): string[] {
    return [...this.notes];
  }

  async request({ messages, system, ...rest }: ChatParams): Promise<ChatParams> {
    const passed: Message[] = [];
    for (const message of messages) passed.push(await this.message(message));
    const question = passed.at(-1);
    if (question?.text.trim() === "" && !question.attachments?.length) {
      throw new PilotlightError("bad-argument", {
        problem: ["Nothing is left to ask.", ...this.notes].join(" "),
        remedy: "Ask about something else.",
      });
    }
    return { ...rest, messages: passed, system: system && (await this.looseText(system, "the system prompt")) };
  }

  async message({ role, text, attachments }: Message): Promise<Message> {
    const passed: Attachment[] = [];
    for (const attachment of attachments ?? []) passed.push(...(await this.attachment(attachment)));
    const isOwn = role === "assistant";
    return {
      role,
      text: isOwn ? this.masked(text, "an earlier answer") : await this.looseText(text, "your message"),
      attachments: attachments && passed,
    };
  }

  masked(text: string, where: string, more: Span[] = []): string {
    const spans = merged([...credentialsIn(text), ...more]);
    const masked = maskSpans(text, spans);
    if (masked !== text) this.notes.add(`${spans.length === 1 ? "A secret is" : "Secrets are"} masked in ${where}.`);
    return masked;
  }

  /** Why a file must not be seen, even if the user chooses it. */
  async firmBarOn(uri: string, text: string = ""): Promise<Bar | undefined> {
    const bar = await this.barOn(uri, text);
    return bar?.kind === "git-ignored" ? undefined : bar;
  }

  private async attachment({ command, folder, ...given }: Attachment): Promise<Attachment[]> {
    const { uri, text, automatic } = given;
    const label = maskCredentials(given.label);
    const where = folder === undefined ? undefined : URI.parse(folder);
    const reason = await (command === undefined
      ? this.reasonAgainstFile(given)
      : this.reasonAgainstOutput(command, where));
    if (reason) {
      this.notes.add(`${label} is not sent, because ${reason}.`);
      return [];
    }
    if (uri === undefined) return [{ ...given, label, text: await this.looseText(text, label, where) }];
    const rest = await this.withoutBarredDiffs(text, label);
    const inContext = this.credentialsInContext(uri, rest.text);
    return [{ ...given, label, automatic, text: this.masked(rest.text, label, inContext) }];
  }

  private async reasonAgainstFile({ uri, label, text, automatic }: Attachment): Promise<string | undefined> {
    // A client that gives no address usually names the file in the label, before any line numbers.
    if (uri === undefined) return (await this.firmBarOn(this.locate(label.replace(/:[\d-]+$/, ""))))?.because;
    const bar = await this.barOn(uri, text);
    if (bar?.kind !== "git-ignored") return bar?.because;
    return automatic ? `${bar.because} and you did not attach it yourself` : undefined;
  }

  /** A command may print a file in any form, so none of its output can be trusted. */
  private async reasonAgainstOutput(command: string, folder: URI | undefined): Promise<string | undefined> {
    const quoted = Array.from(command.matchAll(/"([^"]+)"|'([^']+)'/g), ([, double, single]) => double ?? single ?? "");
    const words = command.split(/(?<!\\)\s|["'`;|&<>()=,]|:(?![\\/])/).map((word) => word.replaceAll("\\ ", " "));
    for (const word of new Set([...words, ...quoted].filter(Boolean))) {
      const bar = await this.firmBarOn(this.locate(expandTilde(word.replace(/^\$\{?HOME\}?/, "~")), folder));
      if (bar) return `the command names ${maskCredentials(word)}, and ${bar.because}`;
    }
    return undefined;
  }

  /** Text that is no one file's, and so may quote any. */
  private async looseText(given: string, where: string, folder?: URI): Promise<string> {
    const { text, removed } = await this.withoutBarredDiffs(stripVTControlCharacters(given), where, folder);
    const nearby = mayQuoteFiles(text) ? await this.barredFilesNear(folder) : [];
    const quotations = findQuotations(text, [...removed, ...nearby]);
    return this.masked(text, where, [...quotations, ...(await this.linesFromBarredFiles(text, folder))]);
  }

  private async withoutBarredDiffs(
    text: string,
    where: string,
    folder?: URI,
  ): Promise<{ text: string; removed: BarredText[] }> {
    const removed: BarredText[] = [];
    let [kept, from] = ["", 0];
    for (const { start, end, paths } of fileDiffsIn(text)) {
      const part = text.slice(start, end);
      for (const path of new Set(paths)) {
        const bar = await this.barOn(this.locate(path, folder), part);
        if (!bar) continue;
        this.notes.add(`${maskCredentials(path)} is left out of ${where}, because ${bar.because}.`);
        // Its lines may be in another file's part too, if git did not see that it was renamed.
        if (bar.kind !== "git-ignored") removed.push({ bar, text: part.slice(part.indexOf("\n@@") + 1) });
        [kept, from] = [kept + text.slice(from, start) + LEFT_OUT, end];
        break;
      }
    }
    return { text: kept + text.slice(from), removed };
  }

  private async linesFromBarredFiles(text: string, folder: URI | undefined): Promise<Span[]> {
    const bars = new Map<string, Bar | undefined>();
    const spans: Span[] = [];
    for (const line of linesIn(text)) {
      const [prefix = "", path] = QUOTING_PATH.exec(line.text.slice(0, 500)) ?? [];
      // In ".env: how do I load it?" the file is only spoken of.
      if (path === undefined || /^\s?$/.test(line.text.charAt(prefix.length))) continue;
      if (!bars.has(path)) bars.set(path, await this.firmBarOn(this.locate(path, folder)));
      if (bars.get(path)) spans.push({ start: line.start + prefix.length, end: line.end });
    }
    return spans;
  }

  /** A selection may hold a credential without the name that gives it away. */
  private credentialsInContext(uri: string, selected: string): Span[] {
    const whole = this.surroundings.openFile(uri)?.text.toString() ?? "";
    const offset = whole.indexOf(selected);
    if (offset < 0 || selected.length === whole.length) return [];
    const from = Math.max(0, offset - SURROUNDING_CHARACTERS);
    return findCredentials(whole.slice(from, offset + selected.length + SURROUNDING_CHARACTERS))
      .map(({ start, end }) => ({ start: Math.max(0, from + start - offset), end: from + end - offset }))
      .filter(({ start, end }) => end > 0 && start < selected.length);
  }

  /** `text` is some of the file, and the rest is looked at too. */
  private async barOn(uri: string, text: string): Promise<Bar | undefined> {
    const { policy, openFile } = this.surroundings;
    const open = openFile(uri);
    const holdsPrivateKey = countPrivateKeys(text) > 0 || (open?.holdsPrivateKey ?? (await holdsKeyOnDisk(uri)));
    return policy.barOn({ uri: open?.uri ?? uri, holdsPrivateKey }, this.settings);
  }

  private async barredFilesNear(folder: URI | undefined): Promise<BarredText[]> {
    const { policy, folders } = this.surroundings;
    const places = [...(folder ? [{ uri: folder, isWorkspace: false }] : []), ...folders];
    const found = new Set<Promise<BarredText[]>>();
    for (const { uri, isWorkspace } of places.filter((place) => place.uri.scheme === "file")) {
      const project = isWorkspace ? uri : repositoryAround(uri);
      const place = { folder: project ?? uri, isProject: project !== undefined };
      const files = this.barredFiles.get(place.folder.path) ?? readBarredFiles(place, policy, this.settings);
      this.barredFiles.set(place.folder.path, files);
      found.add(files);
    }
    return (await Promise.all(found)).flat();
  }

  /** Git gives paths from the repository's root, and other programs from where they run. */
  private locate(path: string, folder?: URI): string {
    const bases = folder ? [folder] : this.surroundings.folders.map(({ uri }) => uri);
    const candidates = bases
      .flatMap((base) => [repositoryAround(base) ?? [], base].flat())
      .map((base) => resolvePath(base, path));
    const existing = candidates.findLast(({ scheme, fsPath }) => scheme === "file" && existsSync(fsPath));
    return (existing ?? candidates[0] ?? resolvePath(NOWHERE, path)).toString();
  }
}

function credentialsIn(text: string): Span[] {
  const hash = createHash("sha256").update(text).digest("base64");
  const spans = scanned.get(hash) ?? findCredentials(text);
  scanned.set(hash, spans);
  return spans;
}

async function holdsKeyOnDisk(uri: string): Promise<boolean> {
  const { scheme, fsPath } = URI.parse(uri);
  const file = scheme === "file" ? await stat(fsPath).catch(() => undefined) : undefined;
  if (!file?.isFile() || file.size > MESSAGE_CHARACTERS_MAX) return false;
  return countPrivateKeys(await readFile(fsPath, "utf8").catch(() => "")) > 0;
}
