import { type ConfigurationChangeEvent, workspace } from "vscode";
import { isShared, settingKeys } from "../service/protocol/settings";

const SECTION = "pilotlight";

/** Only what the user has set: a default must not override settings.json. */
export function windowSettings(): Record<string, unknown> {
  return valuesOf(settingKeys.filter((key) => !isShared(key)));
}

export function sharedSettings(): Record<string, unknown> {
  return valuesOf(settingKeys.filter(isShared));
}

/** The shared keys that `change` touched, with null for those that were reset. */
export function changedSharedSettings(change: ConfigurationChangeEvent): Record<string, unknown> {
  const values = sharedSettings();
  const changed = settingKeys.filter((key) => isShared(key) && change.affectsConfiguration(`${SECTION}.${key}`));
  return Object.fromEntries(changed.map((key) => [key, values[key] ?? null]));
}

function valuesOf(keys: string[]): Record<string, unknown> {
  const configuration = workspace.getConfiguration(SECTION);
  const entries = keys.map((key): [string, unknown] => {
    const { globalValue, workspaceValue } = configuration.inspect(key) ?? {};
    // A workspace may neither choose what all windows share nor lift the user's own secret patterns.
    if (isShared(key)) return [key, globalValue];
    if (Array.isArray(globalValue) && Array.isArray(workspaceValue)) return [key, [globalValue, workspaceValue].flat()];
    return [key, workspaceValue ?? globalValue];
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}
