import { isDeepStrictEqual } from "node:util";
import { Mutex } from "async-mutex";
import { type ExtensionContext, window } from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { DidChangeConfigurationNotification } from "vscode-languageserver-protocol";
import { problemOf } from "../../service/base/errors";
import type { Home } from "../../service/base/home";
import { isServerAddress } from "../../service/protocol/limits";
import { fromResponseError, ReconcileSettings, type SettingValues } from "../../service/protocol/messages";
import { wasStopped } from "../../service/client/service-record";
import { warn } from "../editor/notices";
import { StoredValue, workspaceAddress } from "../storage/stored-value";
import { setUserSetting, userSettings, windowSettings } from "./editor-settings";
import { findUserFileFault, findWorkspaceFileFault, SETTLE_MS } from "./file-faults";
import { agreedSettingsStore } from "./agreed-settings";
import { type Difference, SettingsSync } from "./settings-sync";
import type { StatusItem } from "../status/status-item";

const SECRET_FILES = "privacy.secretFiles";

export interface SenderParts {
  context: ExtensionContext;
  home: Home;
  statusItem: StatusItem;
  /** A desktop editor's settings are its own machine's, and must not take on those of a remote host that runs Pilotlight. */
  isOnAnotherMachine: boolean;
  deliverAgain: () => void;
}

/** Carries this window's settings to the service, brings settings.json's back, and tells the user where they differ. */
export class SettingsSender {
  private readonly sync: SettingsSync;
  private readonly turns = new Mutex();
  private readonly asked = new Set<string>();
  /** This window's own settings, from before any mistake in the editor's files. */
  private lastSound?: SettingValues;
  private readonly remembered: StoredValue<SettingValues>;
  private retry?: NodeJS.Timeout;

  constructor(private readonly parts: SenderParts) {
    this.remembered = new StoredValue(parts.context, "window-settings", workspaceAddress());
    this.sync = new SettingsSync({
      readEditor: userSettings,
      writeEditor: (key, value) => this.writeEditor(key, value),
      memory: agreedSettingsStore(parts.context, parts.home),
    });
  }

  /** Never fails: a broken settings.json must not cost the connection that its correction will need. */
  deliver(client: LanguageClient): Promise<void> {
    const { statusItem, home } = this.parts;
    return this.turns
      .runExclusive(() => this.exchange(client))
      .catch((error: unknown) => {
        const problem = problemOf(fromResponseError(error));
        // Each of these passes by itself, and another delivery follows.
        const willPass = problem.code === "busy" || !client.isRunning() || wasStopped(home);
        if (!willPass) statusItem.update({ syncProblem: problem });
      });
  }

  /** The status bar's menu asks again. */
  async askAgain(client: LanguageClient): Promise<void> {
    this.asked.clear();
    await this.deliver(client);
  }

  private async exchange(client: LanguageClient): Promise<void> {
    const { context, statusItem, isOnAnotherMachine, deliverAgain } = this.parts;
    const [now, before] = [windowSettings(), (this.lastSound ??= this.remembered.read() ?? {})];
    const lost = lostFrom(before, now);
    const hasLostOwn = Object.keys(lost).length > 0;
    const noLongerAgreed = this.sync.missing;
    const hasLost = hasLostOwn || Object.keys(noLongerAgreed).length > 0;
    const missing = { ...noLongerAgreed, ...without(lost, userSettings()) };
    const userDoubt = hasLost ? await findUserFileFault(context, { missing, areHere: !isOnAnotherMachine }) : undefined;
    const doubt = userDoubt ?? (hasLostOwn ? await findWorkspaceFileFault() : undefined);
    clearTimeout(this.retry);
    if (doubt) this.retry = setTimeout(deliverAgain, SETTLE_MS);

    const own = doubt ? { ...now, ...lost } : now;
    const settings = statusItem.situation.isSnoozed ? snoozed(own) : own;
    await client.sendNotification(DidChangeConfigurationNotification.type, { settings });
    if (!isDeepStrictEqual(own, before)) await this.remembered.write((this.lastSound = own));

    const differences = await this.sync.run((sides) =>
      // The editor's settings may have lost a key since they were looked at.
      client.sendRequest(ReconcileSettings, { ...sides, mayHaveLostKeys: !hasLost || userDoubt !== undefined }),
    );
    statusItem.update({ differences, syncProblem: doubt?.problem });
    for (const each of differences) if (each.kind === "conflict") void this.askAbout(each, client);
  }

  private async askAbout(conflict: Difference, client: LanguageClient): Promise<void> {
    if (!window.state.focused || this.asked.has(conflict.text)) return;
    this.asked.add(conflict.text);
    const choice = await warn(conflict.text, "Use the Editor's", "Use the File's");
    // It may have been settled another way while the question stood.
    const stands = this.parts.statusItem.situation.differences?.some(({ text }) => text === conflict.text);
    if (!choice || !stands) return;
    this.asked.delete(conflict.text);
    await this.turns.runExclusive(() => this.sync.settle(conflict, choice === "Use the Editor's" ? "editor" : "file"));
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

/** The keys and sections that have gone, and the secret patterns if even one has. */
function lostFrom(before: SettingValues, now: SettingValues): SettingValues {
  const lost = Object.fromEntries(
    Object.entries(before).filter(([key, value]) => value !== null && (now[key] ?? null) === null),
  );
  const [old = [], fresh = []] = [before, now].map((values) => [values[SECRET_FILES] ?? []].flat());
  return old.every((pattern) => fresh.includes(pattern))
    ? lost
    : { ...lost, [SECRET_FILES]: [...new Set([...old, ...fresh])] };
}

/** A snooze outranks every language's and folder's own switch. */
function snoozed(settings: SettingValues): SettingValues {
  const plain = Object.entries(settings).filter(([key]) => key.includes("."));
  return { ...Object.fromEntries(plain), "completion.enabled": false };
}

function without(values: SettingValues, others: SettingValues): SettingValues {
  return Object.fromEntries(Object.entries(values).filter(([key]) => !(key in others)));
}
