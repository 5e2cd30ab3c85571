import { isDeepStrictEqual } from "node:util";
import { Mutex } from "async-mutex";
import { type ExtensionContext, window } from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { DidChangeConfigurationNotification } from "vscode-languageserver-protocol";
import { problemOf } from "../../service/base/errors";
import type { Home } from "../../service/base/home";
import { wasStopped } from "../../service/client/service-record";
import { isServerAddress } from "../../service/protocol/limits";
import { fromResponseError, ReconcileSettings, type SettingValues } from "../../service/protocol/messages";
import { warn } from "../editor/notices";
import type { StatusItem } from "../status/status-item";
import { StoredValue, workspaceAddress } from "../storage/stored-value";
import { agreedSettingsStore } from "./agreed-settings";
import { setUserSetting, userSettings, windowSettings } from "./editor-settings";
import { type FileFault, findUserFileFault, findWorkspaceFileFault, SETTLE_MS } from "./file-faults";
import { type Difference, SettingsSync } from "./settings-sync";

const SECRET_FILES = "privacy.secretFiles";

export interface SenderParts {
  context: ExtensionContext;
  home: Home;
  statusItem: StatusItem;
  /** A desktop editor's settings are its own machine's, and must not take on those of a remote host that runs Pilotlight. */
  isOnAnotherMachine: boolean;
  deliverAgain: () => void;
}

/** Sends this window's settings to the service, brings settings.json's back, and tells the user where they differ. */
export class SettingsSender {
  private readonly sync: SettingsSync;
  private readonly mutex = new Mutex();
  private readonly conflictsAsked = new Set<string>();
  /** This window's own settings, from before any mistake in the editor's files. */
  private lastGood?: SettingValues;
  private readonly storedLastGood: StoredValue<SettingValues>;
  private retry?: NodeJS.Timeout;

  constructor(private readonly parts: SenderParts) {
    this.storedLastGood = new StoredValue(parts.context, "window-settings", workspaceAddress());
    this.sync = new SettingsSync({
      readEditor: userSettings,
      writeEditor: (key, value) => this.writeEditor(key, value),
      memory: agreedSettingsStore(parts.context, parts.home),
    });
  }

  /** Never throws. A broken settings.json must not close the connection, which is how we hear of its correction. */
  deliver(client: LanguageClient): Promise<void> {
    const { statusItem, home } = this.parts;
    return this.mutex
      .runExclusive(() => this.exchange(client))
      .catch((error: unknown) => {
        const problem = problemOf(fromResponseError(error));
        // Each of these passes by itself, and another delivery follows.
        const willPass = problem.code === "busy" || !client.isRunning() || wasStopped(home);
        if (!willPass) statusItem.update({ syncProblem: problem });
      });
  }

  /** Asks again about the conflicts whose notifications the user has dismissed. */
  async askAgain(client: LanguageClient): Promise<void> {
    this.conflictsAsked.clear();
    await this.deliver(client);
  }

  private async exchange(client: LanguageClient): Promise<void> {
    const { statusItem, deliverAgain } = this.parts;
    const current = windowSettings();
    this.lastGood ??= this.storedLastGood.read() ?? {};
    const previous = this.lastGood;
    const lost = lostFrom(previous, current);
    const { fault, mayHaveLostKeys } = await this.explainLosses(lost);
    clearTimeout(this.retry);
    if (fault) this.retry = setTimeout(deliverAgain, SETTLE_MS);

    // Settings that a broken file has cost the editor stay in force. They may be what keeps a secret file private.
    const inForce = fault ? { ...current, ...lost } : current;
    const settings = statusItem.situation.isSnoozed ? snoozed(inForce) : inForce;
    await client.sendNotification(DidChangeConfigurationNotification.type, { settings });
    if (!isDeepStrictEqual(inForce, previous)) {
      this.lastGood = inForce;
      await this.storedLastGood.write(inForce);
    }

    const differences = await this.sync.run((sides) =>
      client.sendRequest(ReconcileSettings, { ...sides, mayHaveLostKeys }),
    );
    statusItem.update({ differences, syncProblem: fault?.problem });
    for (const each of differences) if (each.kind === "conflict") void this.askAbout(each, client);
  }

  /**
   * If keys have gone from the editor, looks for a broken file that explains it. `mayHaveLostKeys` stops the service from
   * removing them from settings.json. It is false only once the user's files have been read and found sound.
   */
  private async explainLosses(lost: SettingValues): Promise<{ fault?: FileFault; mayHaveLostKeys: boolean }> {
    const { context, isOnAnotherMachine } = this.parts;
    const noLongerAgreed = this.sync.missing;
    const hasLostOwn = Object.keys(lost).length > 0;
    // No file is read in this case, and a key could still go before the settings are next looked at.
    if (!hasLostOwn && Object.keys(noLongerAgreed).length === 0) return { mayHaveLostKeys: true };

    const missing = { ...noLongerAgreed, ...without(lost, userSettings()) };
    const userFault = await findUserFileFault(context, { missing, areLocal: !isOnAnotherMachine });
    if (userFault) return { fault: userFault, mayHaveLostKeys: true };
    return { fault: hasLostOwn ? await findWorkspaceFileFault() : undefined, mayHaveLostKeys: false };
  }

  private async askAbout(conflict: Difference, client: LanguageClient): Promise<void> {
    if (!window.state.focused || this.conflictsAsked.has(conflict.text)) return;
    this.conflictsAsked.add(conflict.text);
    const choice = await warn(conflict.text, "Use the Editor's", "Use the File's");
    // It may have been settled another way while the notification was open.
    const isUnsettled = this.parts.statusItem.situation.differences?.some(({ text }) => text === conflict.text);
    if (!choice || !isUnsettled) return;
    this.conflictsAsked.delete(conflict.text);
    await this.mutex.runExclusive(() => this.sync.settle(conflict, choice === "Use the Editor's" ? "editor" : "file"));
    await this.deliver(client);
  }

  private async writeEditor(key: string, value: unknown): Promise<void> {
    if (this.parts.isOnAnotherMachine) throw new Error("they belong to another machine.");
    await setUserSetting(key, value);
    if (!isServerAddress(key) || !value || !window.state.focused) return;
    const text = `Pilotlight's settings.json sets "${key}", so code is sent to ${value as string}.`;
    void warn(text, "Stop Sending").then((choice) => choice && setUserSetting(key, undefined));
  }
}

/** The keys and sections that have gone. If any secret pattern has gone, also the list with every pattern, old and new. */
function lostFrom(before: SettingValues, now: SettingValues): SettingValues {
  const isSet = (value: unknown): boolean => value !== null && value !== undefined;
  const lost = Object.fromEntries(Object.entries(before).filter(([key, value]) => value !== null && !isSet(now[key])));
  const oldPatterns = secretPatternsIn(before);
  const newPatterns = secretPatternsIn(now);
  if (oldPatterns.every((pattern) => newPatterns.includes(pattern))) return lost;
  return { ...lost, [SECRET_FILES]: [...new Set([...oldPatterns, ...newPatterns])] };
}

function secretPatternsIn(settings: SettingValues): unknown[] {
  return [settings[SECRET_FILES] ?? []].flat();
}

/** Drops the sections for languages and folders (their keys have no dot), which could turn suggestions back on. */
function snoozed(settings: SettingValues): SettingValues {
  const plain = Object.entries(settings).filter(([key]) => key.includes("."));
  return { ...Object.fromEntries(plain), "completion.enabled": false };
}

function without(values: SettingValues, others: SettingValues): SettingValues {
  return Object.fromEntries(Object.entries(values).filter(([key]) => !(key in others)));
}
