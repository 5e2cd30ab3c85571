import { existsSync, readFileSync, statSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { parse, type ParseError, printParseErrorCode } from "jsonc-parser";
import writeFileAtomic from "write-file-atomic";
import { hasCode, messageOf, PilotlightError } from "../base/errors";
import { machineMemoryBytes } from "../engine/placement";
import { isShared } from "../protocol/limits";
import { isSettingKey, parseSettings, type Settings } from "../protocol/settings";
import { withoutKey, withValue } from "./json-edits";

const FILE_VERSION = 1;
const UTF8 = new TextDecoder("utf-8", { fatal: true });

/** Editors save by emptying or moving the file first, which on a busy machine or a network disk can take a while. */
export const BLANK_GRACE_MS = 5000;
/** A program that has not seen the file before can only wait, so it gives it less. */
const FIRST_LOOK_MS = 500;

export interface SettingsReading {
  settings: Settings;
  /** Keys that this release does not know. They are kept, since a later release may. */
  warnings: string[];
}

function machineDefaults(): Partial<Settings> {
  const memoryMiB = machineMemoryBytes() / 2 ** 20;
  return { "cache.hostMiB": Math.min(parseSettings({}, "the defaults")["cache.hostMiB"], Math.floor(memoryMiB / 4)) };
}

/** settings.json: flat keys, with comments and trailing commas allowed as in VS Code's own. */
export class SettingsFile {
  private last?: { text: string; reading: SettingsReading };
  /** What the file last held, and since when it has been empty or gone. */
  private seen?: { text: string; blankSinceMs?: number };

  constructor(private readonly path: string) {}

  /** Reads the disk every time, so a request never races a file watcher. */
  read(): SettingsReading {
    const text = this.readText();
    if (this.last?.text !== text) {
      const values = this.parseValues(text);
      const warnings = Object.keys(values)
        .filter((key) => key !== "version" && !isSettingKey(key))
        .map((key) => `"${key}" in ${this.path} is not a setting, and is ignored. Keys look like "completion.model".`);
      this.last = {
        text,
        reading: { settings: parseSettings({ ...machineDefaults(), ...values }, this.path), warnings },
      };
    }
    return this.last.reading;
  }

  /** As they are written, valid or not. Undefined if there is no file. */
  values(): Record<string, unknown> | undefined {
    const text = this.readText();
    return text === "" && !existsSync(this.path) ? undefined : this.parseValues(text);
  }

  /** Writes shared keys. A null value removes its key. */
  write(values: Record<string, unknown>, onlyIfAbsent: boolean): void {
    const shared = Object.entries(values).filter(([key]) => isShared(key));
    const present = onlyIfAbsent ? (this.values() ?? {}) : {};
    this.change(Object.fromEntries(shared.filter(([key]) => !(key in present))));
  }

  /** Edits in place, keeping the user's comments and other keys. Returns whether anything was different. */
  change(values: Record<string, unknown>): boolean {
    const original = this.readText();
    const present = this.parseValues(original);
    const changes = Object.entries(values).filter(([key, value]) =>
      key in present ? !isDeepStrictEqual(present[key], value) : value !== null,
    );
    if (changes.length === 0) return false;
    parseSettings(Object.fromEntries(changes.filter(([, value]) => value !== null)), "your editor's settings");
    if (this.seen?.blankSinceMs !== undefined) {
      throw new PilotlightError("busy", { problem: `${this.path} is being saved.`, remedy: "Try again in a moment." });
    }

    const text = [["version", FILE_VERSION] as const, ...changes].reduce(
      (edited, [key, value]) => (value === null ? withoutKey(edited, key) : withValue(edited, key, value)),
      original,
    );
    try {
      writeFileAtomic.sync(this.path, text);
    } catch (error) {
      throw new PilotlightError("store-unusable", {
        problem: `${this.path} cannot be written (${messageOf(error)}).`,
        remedy: "Make room there, or let yourself write to it, and try again.",
      });
    }
    this.seen = { text };
    return true;
  }

  /** A file that has only just become empty, or gone, still counts as what it was. */
  private readText(): string {
    const text = this.seen ? this.readDisk() : this.readOnceSaved();
    if (text.trim() === "" && this.seen?.text.trim()) {
      this.seen.blankSinceMs ??= Date.now();
      if (Date.now() - this.seen.blankSinceMs < BLANK_GRACE_MS) return this.seen.text;
    }
    this.seen = { text };
    return text;
  }

  private readOnceSaved(): string {
    const text = this.readDisk();
    const savedMs = text.trim() === "" ? statSync(this.path, { throwIfNoEntry: false })?.mtimeMs : undefined;
    if (savedMs === undefined || Math.abs(Date.now() - savedMs) > FIRST_LOOK_MS) return text;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, FIRST_LOOK_MS);
    return this.readDisk();
  }

  private readDisk(): string {
    try {
      return UTF8.decode(readFileSync(this.path));
    } catch (error) {
      if (hasCode(error, "ENOENT")) return "";
      throw this.unreadable(`cannot be read (${messageOf(error)})`, "Save it as a UTF-8 file that you can read.");
    }
  }

  private parseValues(text: string): Record<string, unknown> {
    const errors: ParseError[] = [];
    let values: unknown;
    try {
      values = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
    } catch {
      throw this.unreadable("is nested too deeply", "Correct it.");
    }
    const [error] = errors;
    if (error) {
      const line = text.slice(0, error.offset).split("\n").length;
      throw this.unreadable(`is not valid JSON (${printParseErrorCode(error.error)} on line ${line})`, "Correct it.");
    }
    if (typeof values !== "object" || values === null || Array.isArray(values)) {
      throw this.unreadable("is not a JSON object", 'Write it as { "key": value }.');
    }
    if ("version" in values && values.version !== FILE_VERSION) {
      const version = JSON.stringify(values.version);
      throw this.unreadable(`has version ${version}, and this release reads ${FILE_VERSION}`, "Update Pilotlight.");
    }
    return values as Record<string, unknown>;
  }

  private unreadable(cause: string, remedy: string): PilotlightError {
    return new PilotlightError("bad-setting", { problem: `${this.path} ${cause}.`, remedy });
  }
}
