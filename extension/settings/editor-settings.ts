// Reading and writing the editor's own settings.
import { type ConfigurationScope, ConfigurationTarget, type Uri, workspace, type WorkspaceConfiguration } from "vscode";
import { isScoped, isServerAddress, isShared } from "../../service/protocol/limits";
import type { SettingValues } from "../../service/protocol/messages";

const SECTION = "pilotlight";

/** What the user has set for all workspaces. */
export function userSettings(): SettingValues {
  return valuesOf(settingKeys(), (key) => inspect(key).globalValue);
}

export async function setUserSetting(key: string, value: unknown): Promise<void> {
  await workspace.getConfiguration(SECTION).update(key, value, ConfigurationTarget.Global);
}

/** What this window overrides. A key that the user has not set is null, since a default must not override settings.json. */
export function windowSettings(): SettingValues {
  // A workspace cannot set what all windows share. Its lists add to the user's, so it cannot remove a secret pattern.
  const own = settingKeys().filter((key) => !isShared(key));
  const valueOf = (key: string): unknown => {
    const { globalValue, workspaceValue } = inspect(key);
    if (Array.isArray(globalValue) && Array.isArray(workspaceValue)) return [globalValue, workspaceValue].flat();
    return workspaceValue ?? globalValue ?? null;
  };
  const folders = (workspace.workspaceFolders ?? []).map(({ uri }): [string, SettingValues] => {
    const plain = valuesOf(settingKeys().filter(isScoped), (key) => inspect(key, uri).workspaceFolderValue);
    return [uri.toString(), { ...plain, ...languageSections(uri) }];
  });
  const differing = folders.filter(([, section]) => Object.keys(section).length > 0);
  const settings = { ...valuesOf(own, valueOf), ...languageSections() };
  return differing.length > 0 ? { ...settings, folders: Object.fromEntries(differing) } : settings;
}

export function hasServerSetting(): boolean {
  return settingKeys().some((key) => isServerAddress(key) && inspect(key).globalValue);
}

function languageSections(uri?: Uri): SettingValues {
  const keys = settingKeys().filter(isScoped);
  const languages = new Set(keys.flatMap((key) => inspect(key, uri).languageIds ?? []));
  const sectionOf = (languageId: string): SettingValues =>
    valuesOf(keys, (key) => {
      const values = inspect(key, { uri, languageId });
      return values.workspaceFolderLanguageValue ?? values.workspaceLanguageValue ?? values.globalLanguageValue;
    });
  return Object.fromEntries([...languages].map((languageId) => [`[${languageId}]`, sectionOf(languageId)]));
}

type Inspection = Partial<NonNullable<ReturnType<WorkspaceConfiguration["inspect"]>>>;

export function inspect(key: string, scope?: ConfigurationScope): Inspection {
  return workspace.getConfiguration(SECTION, scope ?? null).inspect(key) ?? {};
}

/** The keys in the manifest, which the editor holds as a tree of defaults. */
function settingKeys(): string[] {
  const groups = workspace.getConfiguration().inspect<Record<string, object>>(SECTION)?.defaultValue ?? {};
  return Object.entries(groups).flatMap(([group, keys]) => Object.keys(keys).map((key) => `${group}.${key}`));
}

function valuesOf(keys: string[], valueOf: (key: string) => unknown): SettingValues {
  return Object.fromEntries(keys.map((key) => [key, valueOf(key)] as const).filter(([, value]) => value !== undefined));
}
