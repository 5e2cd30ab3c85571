import { problemOf } from "../../base/errors";
import { createHome, findHome, type Home } from "../../base/home";
import { ModelStore } from "../../models/store/store";
import { isSettingKey, settingKeys } from "../../protocol/settings";
import { SettingsFile } from "../../settings/settings-file";
import { announceSettings } from "../after-change";
import { printJson, printTable, printWarning } from "../output";
import { forFile, namesModel } from "./paths";
import { keyOf, textOf, valueOf } from "./values";

interface Flags {
  json?: boolean;
  changed?: boolean;
}

export function list({ json, changed }: Flags): void {
  const file = new SettingsFile(findHome().settings);
  const { settings, warnings } = file.read();
  const written = file.values() ?? {};
  const keys = settingKeys.filter((key) => !changed || key in written);
  if (json) printJson(Object.fromEntries(keys.map((key) => [key, settings[key]])));
  else printTable(keys.map((key) => [key, key in written ? "set" : "default", JSON.stringify(settings[key])]));
  warnings.forEach(printWarning);
}

export function get(given: string, { json }: Flags): void {
  const key = keyOf(given);
  const value = new SettingsFile(findHome().settings).read().settings[key];
  console.log(json ? JSON.stringify(value) : textOf(value));
}

export async function set(given: string, words: string[]): Promise<void> {
  const key = keyOf(given);
  const home = findHome();
  const file = new SettingsFile(home.settings);
  // Not `read`, since this may be the command that corrects a bad value.
  const written = file.values() ?? {};
  const directory = written["models.directory"];
  const store = new ModelStore(home, typeof directory === "string" ? directory : "");
  const value = forFile(key, valueOf(key, words), home, store);

  const hasChanged = await change(home, file, { [key]: value });
  // A list is replaced and not added to, which should not go unseen.
  const before = hasChanged && Array.isArray(written[key]) ? ` It was ${JSON.stringify(written[key])}.` : "";
  console.log(`"${key}" is ${JSON.stringify(value)}.${before}`);
  warnIfThrows(() => file.read());
  if (namesModel(key) && value !== "") warnIfThrows(() => store.resolve(textOf(value), "completion"));
}

export async function unset(given: string): Promise<void> {
  const home = findHome();
  const file = new SettingsFile(home.settings);
  // So that a mistyped key can be taken out of the file.
  const key = given !== "version" && Object.hasOwn(file.values() ?? {}, given) ? given : keyOf(given);
  await change(home, file, { [key]: null });
  console.log(isSettingKey(key) ? `"${key}" has its default.` : `Removed "${key}", which is not a setting.`);
  warnIfThrows(() => file.read());
}

export function path(): void {
  console.log(findHome().settings);
}

async function change(home: Home, file: SettingsFile, values: Record<string, unknown>): Promise<boolean> {
  createHome(home);
  const hasChanged = file.change(values);
  await announceSettings(home);
  return hasChanged;
}

/** For what will keep the change from working, though it has been made. */
function warnIfThrows(check: () => unknown): void {
  try {
    check();
  } catch (error) {
    const { problem, remedy } = problemOf(error);
    printWarning(`${problem} ${remedy}`);
  }
}
