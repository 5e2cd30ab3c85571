import { stat } from "node:fs/promises";
import { FilePermission, languages, RelativePattern, type TextDocument, type TextEditor, workspace } from "vscode";
import type { Restriction } from "../status/status-view";

/** Documents that people write in, as opposed to output channels or the old side of a diff. */
export const EDITABLE = ["file", "untitled", "vscode-remote", "vscode-vfs", "vscode-notebook-cell"].map((scheme) => ({
  scheme,
}));

const NOT_EDITABLE = "This view is not a file that you can edit.";
const OWNER_MAY_WRITE = 0o200;

function isEditable(document: TextDocument): boolean {
  return languages.match(EDITABLE, document) > 0 && workspace.fs.isWritableFileSystem(document.uri.scheme) !== false;
}

/** A reason to make no suggestion that only the editor can know. The service checks the others. */
export function reasonAgainst(editor: TextEditor): string | undefined {
  return reasonAgainstNextKey(editor) ?? (editor.selection.isEmpty ? undefined : "Text is selected.");
}

/** The reasons that will still hold once a key has replaced the selection. */
export function reasonAgainstNextKey({ document, selections }: TextEditor): string | undefined {
  if (!isEditable(document)) return NOT_EDITABLE;
  return selections.length > 1 ? "There are several cursors." : undefined;
}

export function showsGhostText(document: TextDocument): boolean {
  return workspace.getConfiguration("editor", document).get("inlineSuggest.enabled", true);
}

/** Why the editor rules out suggestions in the whole document, if it does. */
export async function restrictionOf(document: TextDocument): Promise<Restriction | undefined> {
  if (!isEditable(document)) return { code: "read-only", reason: NOT_EDITABLE };
  if (await isReadOnly(document)) return { code: "read-only", reason: "This file is read-only." };
  if (showsGhostText(document)) return undefined;
  return { code: "disabled", reason: 'The editor\'s "editor.inlineSuggest.enabled" is off.' };
}

/** No API tells, so this repeats the editor's rules. It misses a file made read-only for this session alone. */
async function isReadOnly(document: TextDocument): Promise<boolean> {
  const { uri } = document;
  if (document.isUntitled || uri.scheme === "vscode-notebook-cell") return false;
  const files = workspace.getConfiguration("files", uri);
  const folder = workspace.getWorkspaceFolder(uri);
  const isListedIn = (key: string): boolean =>
    Object.entries(files.get<Record<string, boolean>>(key, {}))
      .filter(([, isOn]) => isOn)
      .flatMap(([glob]) => (folder ? [glob, new RelativePattern(folder, glob)] : [glob]))
      .some((pattern) => languages.match({ pattern }, document) > 0);
  if (isListedIn("readonlyInclude")) return !isListedIn("readonlyExclude");
  try {
    if (uri.scheme !== "file") return (await workspace.fs.stat(uri)).permissions === FilePermission.Readonly;
    return (
      files.get<boolean>("readonlyFromPermissions", false) && ((await stat(uri.fsPath)).mode & OWNER_MAY_WRITE) === 0
    );
  } catch {
    return false; // it has been deleted, and can still be typed in
  }
}
