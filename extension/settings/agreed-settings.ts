// Where the editor remembers what it and settings.json last agreed on.
import type { ExtensionContext } from "vscode";
import type { Home } from "../../service/base/home";
import { isShared } from "../../service/protocol/limits";
import type { SettingValues } from "../../service/protocol/messages";
import { StoredValue } from "../storage/stored-value";
import type { SyncParts } from "./settings-sync";

/**
 * A key is stored with the scope that it has in the editor: shared keys for all profiles, and the rest for this profile.
 * Losing this store loses no setting: a key that only one side has is copied, and one that differs is reported.
 */
export function agreedSettingsStore(context: ExtensionContext, home: Home): SyncParts["memory"] {
  const forAllProfiles = new StoredValue<SettingValues>(context, "agreed-settings", home.folder);
  const profileKey = `agreedSettings ${home.folder}`;
  return {
    load: () => ({ ...forAllProfiles.read(), ...context.globalState.get<SettingValues>(profileKey) }),
    async save(agreed) {
      const entries = Object.entries(agreed);
      await forAllProfiles.write(Object.fromEntries(entries.filter(([key]) => isShared(key))));
      await context.globalState.update(profileKey, Object.fromEntries(entries.filter(([key]) => !isShared(key))));
    },
  };
}
