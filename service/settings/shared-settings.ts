import type { Reconciliation, SettingValues } from "../protocol/messages";
import type { ParsedParams } from "../protocol/schemas";
import type { Settings } from "../protocol/settings";
import type { ClientSettings } from "./client-settings";
import { reconcile, unsettledAddresses } from "./reconcile";
import type { SettingsFile } from "./settings-file";

/** settings.json as clients read and change it. */
export class SharedSettings {
  constructor(
    private readonly file: SettingsFile,
    private readonly onWritten: () => void,
  ) {}

  /** As the disk has them now. Throws if the file or a value in it is bad. */
  current(): Settings {
    return this.file.read().settings;
  }

  write(values: SettingValues, { onlyIfAbsent = false }: { onlyIfAbsent?: boolean }): void {
    this.file.write(values, onlyIfAbsent);
    this.onWritten();
  }

  /** Gives the file an editor's changes, and returns the file's changes for the editor. */
  reconcile(
    client: ClientSettings,
    { editor, agreed, mayHaveLostKeys }: ParsedParams<"pilotlight/reconcileSettings">,
  ): Reconciliation {
    // First, so that no code goes to an old address even if the file is broken or cannot be written.
    client.doWithout(unsettledAddresses({ editor, agreed }));
    // Keys that the editor lacks stay as they are on both sides, until it is known whether the user removed them.
    const inDoubt = Object.fromEntries(
      Object.entries(agreed).filter(([key, value]) => mayHaveLostKeys && value !== null && !(key in editor)),
    );
    const { forFile, ...outcome } = reconcile({ editor: { ...editor, ...inDoubt }, agreed, file: this.file.values() });
    if (this.file.change(forFile)) this.onWritten();
    client.doWithout(unsettledAddresses({ editor, agreed: outcome.agreed }));
    client.takeAsCopies(outcome.agreed);
    const forEditor = Object.entries(outcome.forEditor).filter(([key]) => !(key in inDoubt));
    return { ...outcome, forEditor: Object.fromEntries(forEditor) };
  }
}
