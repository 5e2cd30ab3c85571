import { isDeepStrictEqual } from "node:util";
import { DidChangeConfigurationNotification, type NotificationMessage } from "vscode-languageserver-protocol";
import { URI } from "vscode-uri";
import { isScoped, isShared } from "../protocol/limits";
import type { SettingValues } from "../protocol/messages";
import { isSettingKey } from "../protocol/settings";

const SECRET_FILES = "privacy.secretFiles";
const LANGUAGE_SECTION = /^\[.+\]$/;

/** The settings that one client has for itself. docs/protocol.md describes what it may send. */
export class ClientSettings {
  private sent: SettingValues = {};
  private copies: SettingValues = {};
  private withoutServers: SettingValues = {};
  /** The same object each time, so that merging it can be remembered. */
  private readonly resolved = new Map<string, SettingValues>();

  /** Whether any differ by language or folder. */
  get hasScopes(): boolean {
    return Object.keys(this.sent).some((key) => !isSettingKey(key));
  }

  /** Editors announce any change of theirs to every server, so a message with none of our keys changes nothing. */
  replace(settings: unknown): void {
    const sent = sectionOf(settings);
    if (Object.keys(sent).length === 0) return;
    // Secret patterns go only when the client says so.
    this.sent = { [SECRET_FILES]: this.sent[SECRET_FILES] ?? null, ...sent };
    this.resolved.clear();
  }

  /** Keeps this client's code from the servers that these keys name. */
  doWithout(addressKeys: string[]): void {
    const withoutServers = Object.fromEntries(addressKeys.map((key) => [key, ""]));
    if (!isDeepStrictEqual(withoutServers, this.withoutServers)) this.resolved.clear();
    this.withoutServers = withoutServers;
  }

  /** The editor copied these from settings.json. They are no overrides, or a change to the file would wait for the editor. */
  takeAsCopies(agreed: SettingValues): void {
    if (!isDeepStrictEqual(agreed, this.copies)) this.resolved.clear();
    this.copies = agreed;
  }

  at({ language, folder }: { language?: string; folder?: string }): SettingValues {
    const key = `${String(language)} ${String(folder)}`;
    const values = this.resolved.get(key) ?? this.resolve(`[${language ?? ""}]`, folder);
    this.resolved.set(key, values);
    return values;
  }

  /** The messages that would give another service these settings. */
  asNotifications(): NotificationMessage[] {
    const { method } = DidChangeConfigurationNotification;
    return Object.keys(this.sent).length > 0 ? [{ jsonrpc: "2.0", method, params: { settings: this.sent } }] : [];
  }

  /** As in VS Code, a language outranks a folder. */
  private resolve(language: string, folder: string | undefined): SettingValues {
    const folders = Object.entries(objectOf(this.sent.folders));
    const ofFolder = sectionOf(folders.find(([uri]) => URI.parse(uri).toString() === folder)?.[1]);
    const narrower = [ofFolder, sectionOf(this.sent[language]), sectionOf(ofFolder[language])];
    const entries = [
      ...Object.entries(this.sent).filter(
        ([key, value]) => isSettingKey(key) && !isShared(key) && !isDeepStrictEqual(value, this.copies[key]),
      ),
      ...narrower.flatMap((section) => Object.entries(section)).filter(([key]) => isScoped(key)),
    ];
    return { ...Object.fromEntries(entries.filter(([, value]) => value !== null)), ...this.withoutServers };
  }
}

/** Editors nest settings at the dots, usually under "pilotlight". This gives the keys of settings.json, and any sections. */
function sectionOf(settings: unknown): SettingValues {
  const top = objectOf(settings);
  const sections = Object.entries({ ...top, ...objectOf(top.pilotlight) }).filter(
    ([key, value]) => isObject(value) && (key === "folders" || LANGUAGE_SECTION.test(key)),
  );
  const values = entriesOf(top).map(([key, value]) => [key.replace(/^pilotlight\./, ""), value] as const);
  return Object.fromEntries([...values.filter(([key]) => isSettingKey(key)), ...sections]);
}

function entriesOf(node: SettingValues, depthLeft: number = 3): [string, unknown][] {
  if (depthLeft === 0) return [];
  return Object.entries(node).flatMap(([key, value]): [string, unknown][] =>
    isObject(value)
      ? entriesOf(value, depthLeft - 1).map(([inner, leaf]) => [`${key}.${inner}`, leaf])
      : [[key, value]],
  );
}

function objectOf(value: unknown): SettingValues {
  return isObject(value) ? value : {};
}

function isObject(value: unknown): value is SettingValues {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
