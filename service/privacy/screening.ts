// Takes a chat's messages through the policy, and says what was withheld.
import { createHash } from "node:crypto";
import { isAbsolute } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { LRUCache } from "lru-cache";
import { URI } from "vscode-uri";
import { PilotlightError } from "../base/errors";
import { mapStrings } from "../base/json";
import {
  type Attachment,
  callsIn,
  type ChatParams,
  type Message,
  type Part,
  resultsIn,
  type ToolCall,
  type ToolResult,
} from "../protocol/chat";
import { foldersEnteredBy, withHome, wordsOf } from "./command-words";
import { findCredentials, maskCredentials, maskSpans } from "./credentials";
import { fileDiffsIn } from "./diffs";
import { type ExcludedText, findQuotations, mayQuoteFiles } from "./known-secrets";
import { NamedFiles, type ClientFiles } from "./named-files";
import { type Exclusion, unlessGitIgnored, type PrivacySettings } from "./policy";
import { linesIn, merged, type Span } from "./span";
import { originsOf } from "./tool-origins";

const LEFT_OUT = "[The changes to one file are left out here.]";
/** How grep and compilers start a line that quotes a file. `git grep` may put a revision first. */
const QUOTING_PATH = /^(?:[\w~^@{}/-]{2,80}:)??((?:[a-z]:)?[^\s:][^:]*?\.[^\s:]+?|[^\s:]*[./][^\s:]*?)(?::|-\d+-)/i;
/** What follows the path in a compiler's message or a stack trace. */
const POSITION = /^\d+(?::\d+)?(?::? \S|:?$)/;
const SURROUNDING_CHARACTERS = 500;

/** Each question brings the whole conversation again. By hash, so that no text is kept. */
const scanned = new LRUCache<string, Span[]>({ maxSize: 10_000, sizeCalculation: (spans) => 1 + spans.length });

/** Screens one request. Screening the result again changes nothing, so a client may store it and send it back. */
export class Screening {
  private readonly notes = new Set<string>();
  private readonly files: NamedFiles;

  constructor(
    private readonly client: ClientFiles,
    settings: PrivacySettings,
  ) {
    this.files = new NamedFiles(client, settings);
  }

  get withheld(): string[] {
    return [...this.notes];
  }

  async request({ messages, system, guidance, answerStart, tools, ...rest }: ChatParams): Promise<ChatParams> {
    const passed: Message[] = [];
    const calls = new Map<string, ToolCall>();
    for (const message of messages) {
      for (const call of callsIn(message)) calls.set(call.id, call);
      passed.push(await this.message(message, calls));
    }
    const question = passed.at(-1);
    if (question?.text.trim() === "" && !question.attachments?.length && resultsIn(question).length === 0) {
      throw new PilotlightError("bad-argument", {
        problem: ["Nothing is left to ask.", ...this.notes].join(" "),
        remedy: "Ask about something else.",
      });
    }
    return {
      ...rest,
      messages: passed,
      tools: mapStrings(tools, (text) => this.masked(text, "a tool's description")),
      system: system && (await this.looseText(system, "the system prompt")),
      guidance: guidance && (await this.looseText(guidance, "the system prompt")),
      answerStart: answerStart && this.masked(answerStart, "an earlier answer"),
    };
  }

  /** `calls` are those that its results answer, by id. */
  async message({ role, text, attachments, parts }: Message, calls?: ReadonlyMap<string, ToolCall>): Promise<Message> {
    const passed: Attachment[] = [];
    for (const attachment of attachments ?? []) passed.push(...(await this.attachment(attachment)));
    const passedParts: Part[] = [];
    for (const part of parts ?? []) passedParts.push(await this.part(part, calls));
    const isOwn = role === "assistant";
    return {
      role,
      text: isOwn ? this.masked(text, "an earlier answer") : await this.looseText(text, "your message"),
      attachments: attachments && passed,
      ...(parts && { parts: passedParts }),
    };
  }

  masked(text: string, where: string, more: Span[] = []): string {
    const spans = merged([...credentialsIn(text), ...more]);
    const masked = maskSpans(text, spans);
    if (masked !== text) this.notes.add(`${spans.length === 1 ? "A secret is" : "Secrets are"} masked in ${where}.`);
    return masked;
  }

  private async part(part: Part, calls?: ReadonlyMap<string, ToolCall>): Promise<Part> {
    const own = (text: string): string => this.masked(text, "an earlier answer");
    if (part.type === "thinking") return { ...part, text: own(part.text) };
    if (part.type === "toolCall") return { ...part, input: mapStrings(part.input, own) };
    const call = calls?.get(part.callId);
    return { ...part, text: await this.toolResult(part, call) };
  }

  /** Another program's tool reads what it likes, so its result is judged by what the call named, and then as any text. */
  private async toolResult({ text, isFileText }: ToolResult, call?: ToolCall): Promise<string> {
    const where = `the result of ${call?.name ?? "a tool"}`;
    for (const origin of call ? originsOf(call) : []) {
      const reason = await this.reasonAgainstOutput(origin, undefined, "the call");
      if (!reason) continue;
      this.notes.add(`The result of ${String(call?.name)} is not sent, because ${reason}.`);
      return `The result is withheld, because ${reason}.`;
    }
    return isFileText ? this.fileText(text, where) : this.looseText(text, where);
  }

  private async attachment({ command, folder, ...given }: Attachment): Promise<Attachment[]> {
    const { uri, text } = given;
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
    const rest = await this.withoutExcludedDiffs(text, label);
    const inContext = this.credentialsInContext(uri, rest.text);
    return [{ ...given, label, text: this.masked(rest.text, label, inContext) }];
  }

  private async reasonAgainstFile({ uri, label, text, automatic }: Attachment): Promise<string | undefined> {
    if (uri === undefined) {
      // A client that gives no address usually names the file in the label, before any line numbers.
      const name = label.replace(/:[\d-]+$/, "");
      return unlessGitIgnored(
        await this.files.exclusionOfWord(name.includes(".") && !isAbsolute(name) ? `./${name}` : name),
      )?.because;
    }
    const exclusion = await this.files.exclusionOf(uri, text);
    if (exclusion?.kind !== "git-ignored") return exclusion?.because;
    return automatic ? `${exclusion.because} and you did not attach it yourself` : undefined;
  }

  /** A command may print a file in any form, so none of its output can be trusted. */
  private async reasonAgainstOutput(
    command: string,
    folder: URI | undefined,
    what: string = "the command",
  ): Promise<string | undefined> {
    const folders = [folder];
    for (const entered of foldersEnteredBy(command)) folders.push(this.files.locate(entered, folders.at(-1)));
    for (const word of wordsOf(command)) {
      for (const from of folders) {
        const exclusion = unlessGitIgnored(await this.files.exclusionOfWord(withHome(word), from));
        if (exclusion) return `${what} names ${maskCredentials(word)}, and ${exclusion.because}`;
      }
    }
    return undefined;
  }

  /** Screens the text of a file that may be sent. */
  async fileText(text: string, where: string): Promise<string> {
    return this.masked((await this.withoutExcludedDiffs(text, where)).text, where);
  }

  /** Screens text that does not come from one known file, and so may quote any. */
  private async looseText(given: string, where: string, folder?: URI): Promise<string> {
    const { text, removed } = await this.withoutExcludedDiffs(stripVTControlCharacters(given), where, folder);
    const nearby = mayQuoteFiles(text) ? await this.files.excludedNear(folder) : [];
    const quotations = findQuotations(text, [...removed, ...nearby]);
    return this.masked(text, where, [...quotations, ...(await this.linesFromExcludedFiles(text, folder))]);
  }

  private async withoutExcludedDiffs(
    text: string,
    where: string,
    folder?: URI,
  ): Promise<{ text: string; removed: ExcludedText[] }> {
    const removed: ExcludedText[] = [];
    let kept = "";
    let from = 0;
    for (const { start, end, paths } of fileDiffsIn(text)) {
      const part = text.slice(start, end);
      for (const path of new Set(paths)) {
        const exclusion = await this.files.exclusionOf(this.files.locate(path, folder).toString(), part);
        if (!exclusion) continue;
        this.notes.add(`${maskCredentials(path)} is left out of ${where}, because ${exclusion.because}.`);
        // Its lines may be in another file's part too, if git did not see that it was renamed.
        if (exclusion.kind !== "git-ignored") removed.push({ exclusion, text: withoutHunkHeaders(part) });
        kept = kept + text.slice(from, start) + LEFT_OUT;
        from = end;
        break;
      }
    }
    return { text: kept + text.slice(from), removed };
  }

  private async linesFromExcludedFiles(text: string, folder: URI | undefined): Promise<Span[]> {
    const exclusions = new Map<string, Exclusion | undefined>();
    const spans: Span[] = [];
    for (const line of linesIn(text)) {
      const [prefix = "", path] = QUOTING_PATH.exec(line.text.slice(0, 300)) ?? [];
      const rest = line.text.slice(prefix.length);
      // In ".env: how do I load it?" the file is only spoken of.
      if (path === undefined || /^(?: \S|\s*$)/.test(rest)) continue;
      if (!exclusions.has(path)) exclusions.set(path, await this.files.exclusionOfWord(path, folder));
      const kind = exclusions.get(path)?.kind;
      // Errors in dependencies and build output are what terminals are attached for.
      if (kind && !(kind === "git-ignored" && POSITION.test(rest))) {
        spans.push({ start: line.start + prefix.length, end: line.end });
      }
    }
    return spans;
  }

  /** A selection may hold a credential without the name that gives it away. */
  private credentialsInContext(uri: string, selected: string): Span[] {
    const whole = this.client.openFile(uri)?.text.toString() ?? "";
    const offset = whole.indexOf(selected);
    if (offset < 0 || selected.length === whole.length) return [];
    const from = Math.max(0, offset - SURROUNDING_CHARACTERS);
    return findCredentials(whole.slice(from, offset + selected.length + SURROUNDING_CHARACTERS))
      .map(({ start, end }) => ({ start: Math.max(0, from + start - offset), end: from + end - offset }))
      .filter(({ start, end }) => end > 0 && start < selected.length);
  }
}

/** The changed lines alone. Other files have the same headers. */
function withoutHunkHeaders(diff: string): string {
  return diff.slice(diff.indexOf("\n@@") + 1).replaceAll(/^@@.*?@@+ ?|^\\ .*/gm, "");
}

function credentialsIn(text: string): Span[] {
  const hash = createHash("sha256").update(text).digest("base64");
  const spans = scanned.get(hash) ?? findCredentials(text);
  scanned.set(hash, spans);
  return spans;
}
