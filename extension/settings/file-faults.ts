// The editor reads what it can of a settings file that has a mistake, and says nothing of the keys that it lost.
// It can also miss the correction, if another program makes it.
import { parse, type ParseError } from "jsonc-parser";
import { type ExtensionContext, Uri, workspace } from "vscode";
import type { Problem } from "../../service/base/errors";
import type { SettingValues } from "../../service/protocol/messages";

/** The editor may still be showing what it read in the middle of a save. */
export const SETTLE_MS = 1500;

/** Why a key that has gone from the editor's settings may not have been removed on purpose. */
export interface FileFault {
  /** Absent if it is only that a file is new. */
  problem?: Problem;
}

interface SettingsFile {
  path: string;
  writtenAt: number;
  values: SettingValues;
  doubt?: FileFault;
}

/** `missing` is what the editor had and now lacks. `areHere` is false where its files are on another machine. */
export async function findUserFileFault(
  { globalStorageUri }: ExtensionContext,
  { missing, areHere }: { missing: SettingValues; areHere: boolean },
): Promise<FileFault | undefined> {
  const folder = Uri.joinPath(globalStorageUri, "..", "..");
  const profiles = await workspace.fs.readDirectory(Uri.joinPath(folder, "profiles")).then(undefined, () => []);
  const files = await Promise.all([
    read(Uri.joinPath(folder, "settings.json"), { isNeeded: areHere }),
    ...profiles.map(([name]) => read(Uri.joinPath(folder, "profiles", name, "settings.json"))),
  ]);
  // No API says which profile is in use, but a removal would be in the file that was written last.
  const latest = files.reduce((a, b) => (b.writtenAt > a.writtenAt ? b : a));
  return gravest(files) ?? (holdsAny(latest.values, missing) ? unread(latest.path) : undefined);
}

export async function findWorkspaceFileFault(): Promise<FileFault | undefined> {
  const { workspaceFolders = [], workspaceFile } = workspace;
  const uris = workspaceFolders.map(({ uri }) => Uri.joinPath(uri, ".vscode", "settings.json"));
  return gravest(await Promise.all([...uris, ...(workspaceFile ? [workspaceFile] : [])].map((uri) => read(uri))));
}

function gravest(files: SettingsFile[]): FileFault | undefined {
  const doubts = files.map(({ doubt }) => doubt);
  return doubts.find((doubt) => doubt?.problem) ?? doubts.find(Boolean);
}

function holdsAny(saved: SettingValues, settings: SettingValues): boolean {
  return Object.entries(settings).some(([key, value]) => {
    const isLanguageSection = key.startsWith("[");
    if (isLanguageSection) return holdsAny((saved[key] ?? {}) as SettingValues, value as SettingValues);
    return (saved[`pilotlight.${key}`] ?? null) !== null;
  });
}

/** One that is not needed may as well be absent or empty. */
async function read(uri: Uri, { isNeeded = false } = {}): Promise<SettingsFile> {
  const path = uri.fsPath;
  try {
    const [{ mtime }, bytes] = await Promise.all([workspace.fs.stat(uri), workspace.fs.readFile(uri)]);
    const errors: ParseError[] = [];
    const options = { allowTrailingComma: true, allowEmptyContent: !isNeeded };
    const values = (parse(new TextDecoder().decode(bytes), errors, options) ?? {}) as SettingValues;
    const file = { path, writtenAt: mtime, values };
    if (Math.abs(Date.now() - mtime) < SETTLE_MS) return { ...file, doubt: {} };
    return errors.length > 0 ? { ...file, doubt: broken(`${path} is empty or not valid JSON`) } : file;
  } catch {
    return { path, writtenAt: 0, values: {}, doubt: isNeeded ? broken(`${path} cannot be read`) : undefined };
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
