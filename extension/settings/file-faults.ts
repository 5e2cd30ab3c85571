// Tells a setting that the user removed from one that the editor lost. When a settings file has a syntax error, the editor
// silently drops the keys that it cannot read. It can also miss the correction, if another program makes it.
import { parse, type ParseError } from "jsonc-parser";
import { type ExtensionContext, Uri, workspace } from "vscode";
import type { Problem } from "../../service/base/errors";
import type { SettingValues } from "../../service/protocol/messages";

/** For this long after a file is written, the editor may still hold what it read in the middle of the save. */
export const SETTLE_MS = 1500;

/** Why a key that has gone from the editor's settings may not have been removed on purpose. */
export interface FileFault {
  /** Absent if the file has only just been written, which is not worth reporting. */
  problem?: Problem;
}

interface SettingsFile {
  path: string;
  writtenAt: number;
  values: SettingValues;
  fault?: FileFault;
}

/** `missing` is what the editor had and now lacks. `areLocal` is false where its files are on another machine. */
export async function findUserFileFault(
  { globalStorageUri }: ExtensionContext,
  { missing, areLocal }: { missing: SettingValues; areLocal: boolean },
): Promise<FileFault | undefined> {
  const folder = Uri.joinPath(globalStorageUri, "..", "..");
  const profiles = await workspace.fs.readDirectory(Uri.joinPath(folder, "profiles")).then(undefined, () => []);
  const files = await Promise.all([
    read(Uri.joinPath(folder, "settings.json"), { mustExist: areLocal }),
    ...profiles.map(([name]) => read(Uri.joinPath(folder, "profiles", name, "settings.json"))),
  ]);
  // No API says which profile is in use, but a removal would be in the file that was written last.
  const latest = files.reduce((a, b) => (b.writtenAt > a.writtenAt ? b : a));
  return worstFault(files) ?? (holdsAny(latest.values, missing) ? unread(latest.path) : undefined);
}

export async function findWorkspaceFileFault(): Promise<FileFault | undefined> {
  const { workspaceFolders = [], workspaceFile } = workspace;
  const uris = workspaceFolders.map(({ uri }) => Uri.joinPath(uri, ".vscode", "settings.json"));
  return worstFault(await Promise.all([...uris, ...(workspaceFile ? [workspaceFile] : [])].map((uri) => read(uri))));
}

function worstFault(files: SettingsFile[]): FileFault | undefined {
  const faults = files.map(({ fault }) => fault);
  return faults.find((fault) => fault?.problem) ?? faults.find(Boolean);
}

function holdsAny(saved: SettingValues, settings: SettingValues): boolean {
  return Object.entries(settings).some(([key, value]) => {
    const isLanguageSection = key.startsWith("[");
    if (isLanguageSection) return holdsAny((saved[key] ?? {}) as SettingValues, value as SettingValues);
    return (saved[`pilotlight.${key}`] ?? null) !== null;
  });
}

/** Unless it `mustExist`, a file that is absent or empty has no fault. */
async function read(uri: Uri, { mustExist = false } = {}): Promise<SettingsFile> {
  const path = uri.fsPath;
  try {
    const [{ mtime }, bytes] = await Promise.all([workspace.fs.stat(uri), workspace.fs.readFile(uri)]);
    const errors: ParseError[] = [];
    const options = { allowTrailingComma: true, allowEmptyContent: !mustExist };
    const values = (parse(new TextDecoder().decode(bytes), errors, options) ?? {}) as SettingValues;
    const file = { path, writtenAt: mtime, values };
    if (Math.abs(Date.now() - mtime) < SETTLE_MS) return { ...file, fault: {} };
    return errors.length > 0 ? { ...file, fault: broken(`${path} is empty or not valid JSON`) } : file;
  } catch {
    return { path, writtenAt: 0, values: {}, fault: mustExist ? broken(`${path} cannot be read`) : undefined };
  }
}

function broken(fault: string): FileFault {
  return {
    problem: {
      code: "bad-setting",
      problem: `${fault}, so the editor has lost some of Pilotlight's settings.`,
      remedy: "Correct it, or write {} to reset them. Until then they stay as they were.",
    },
  };
}

function unread(path: string): FileFault {
  return {
    problem: {
      code: "bad-setting",
      problem: `The editor lacks some of Pilotlight's settings that are in ${path}.`,
      remedy: "Reload the window, or save your settings in the editor. Until then they stay as they were.",
    },
  };
}
