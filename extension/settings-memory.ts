// Where the editor remembers what it and settings.json last agreed on.
import { mkdir, readFile } from "node:fs/promises";
import { createHash } from "node:crypto";
import { dirname } from "node:path";
import { type ExtensionContext, Uri } from "vscode";
import type { Home } from "../service/protocol/home";
import { isShared } from "../service/protocol/limits";
import type { SettingValues } from "../service/protocol/messages";
import type { SyncParts } from "./settings-sync";

/** Each key is remembered as widely as it is set: a shared one for the whole editor, and any other for the profile. */
export function settingsMemory({ globalState, globalStorageUri }: ExtensionContext, home: Home): SyncParts["memory"] {
  const name = `agreed-settings-${createHash("sha256").update(home.folder).digest("hex").slice(0, 16)}`;
  const path = Uri.joinPath(globalStorageUri, `${name}.json`).fsPath;
  const only = (values: SettingValues, shared: boolean): SettingValues =>
    Object.fromEntries(Object.entries(values).filter(([key]) => isShared(key) === shared));

  // Without a memory nothing is lost: a key that only one side has is copied, and one that differs is named.
  return {
    async load() {
      const shared = (await readFile(path, "utf8")
        .then(JSON.parse)
        .catch(() => ({}))) as SettingValues;
      return { ...shared, ...globalState.get<SettingValues>(name) };
    },
    async save(agreed) {
      const { default: writeFileAtomic } = await import("write-file-atomic");
      await globalState.update(name, only(agreed, false));
      await mkdir(dirname(path), { recursive: true })
        .then(() => writeFileAtomic(path, JSON.stringify(only(agreed, true))))
        .catch(() => undefined);
    },
  };
}
