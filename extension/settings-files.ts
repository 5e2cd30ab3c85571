// The editor reads what it can of a settings file that has a mistake, and says nothing of the keys that it lost.
import { parse, type ParseError } from "jsonc-parser";
import { type ExtensionContext, Uri, workspace } from "vscode";

/** The editor may still be showing what it read in the middle of a save. */
export const SETTLE_MS = 1500;

/** Why a key that has gone from the editor's settings may not have been removed on purpose. */
export interface Doubt {
  /** Absent if it is only that a file is new. */
  fault?: string;
}

/** `areHere` is false where they are on another machine. */
export async function doubtAboutUserFiles(
  { globalStorageUri }: ExtensionContext,
  areHere: boolean,
): Promise<Doubt | undefined> {
  const folder = Uri.joinPath(globalStorageUri, "..", "..");
  const profiles = await workspace.fs.readDirectory(Uri.joinPath(folder, "profiles")).then(undefined, () => []);
  return gravest([
    doubtAbout(Uri.joinPath(folder, "settings.json"), { isNeeded: areHere }),
    ...profiles.map(([name]) => doubtAbout(Uri.joinPath(folder, "profiles", name, "settings.json"))),
  ]);
}

export function doubtAboutWorkspaceFiles(): Promise<Doubt | undefined> {
  const { workspaceFolders = [], workspaceFile } = workspace;
  const files = workspaceFolders.map(({ uri }) => Uri.joinPath(uri, ".vscode", "settings.json"));
  return gravest([...files, ...(workspaceFile ? [workspaceFile] : [])].map((file) => doubtAbout(file)));
}

async function gravest(looks: Promise<Doubt | undefined>[]): Promise<Doubt | undefined> {
  const doubts = await Promise.all(looks);
  return doubts.find((doubt) => doubt?.fault) ?? doubts.find(Boolean);
}

/** One that is not needed may as well be absent or empty. */
async function doubtAbout(file: Uri, { isNeeded = false } = {}): Promise<Doubt | undefined> {
  try {
    const [{ mtime }, bytes] = await Promise.all([workspace.fs.stat(file), workspace.fs.readFile(file)]);
    if (Math.abs(Date.now() - mtime) < SETTLE_MS) return {};
    const errors: ParseError[] = [];
    parse(new TextDecoder().decode(bytes), errors, { allowTrailingComma: true, allowEmptyContent: !isNeeded });
    return errors.length > 0 ? { fault: `${file.fsPath} is empty or not valid JSON` } : undefined;
  } catch {
    return isNeeded ? { fault: `${file.fsPath} cannot be read` } : undefined;
  }
}
