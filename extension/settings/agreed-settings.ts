// Where the editor remembers what it and settings.json last agreed on.
import type { ExtensionContext } from "vscode";
import type { Home } from "../../service/base/home";
import { isShared } from "../../service/protocol/limits";
import type { SettingValues } from "../../service/protocol/messages";
import { StoredValue } from "../storage/stored-value";
import type { SyncParts } from "./settings-sync";

/**
 * Each key is remembered as widely as it is set: a shared one for the whole editor, and any other for the profile.
 * Without a memory nothing is lost: a key that only one side has is copied, and one that differs is named.
 */
export function agreedSettingsStore(context: ExtensionContext, home: Home): SyncParts["memory"] {
  const ofEditor = new StoredValue<SettingValues>(context, "agreed-settings", home.folder);
  const profileKey = `agreedSettings ${home.folder}`;
  const only = (values: SettingValues, shared: boolean): SettingValues =>
    Object.fromEntries(Object.entries(values).filter(([key]) => isShared(key) === shared));
  return {
    load: () => ({ ...ofEditor.read(), ...context.globalState.get<SettingValues>(profileKey) }),
    async save(agreed) {
      await ofEditor.write(only(agreed, true));
      await context.globalState.update(profileKey, only(agreed, false));
    },
  };
}
