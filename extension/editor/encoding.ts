import { type Uri, workspace } from "vscode";

/** The editor saves a character that a file's encoding lacks as "?", and says nothing. */
export async function survivesSaving(text: string, uri: Uri, encoding?: string): Promise<boolean> {
  const bytes = await (encoding ? workspace.encode(text, { encoding }) : workspace.encode(text, { uri }));
  if (Buffer.from(text).equals(bytes)) return true;
  return text === (await (encoding ? workspace.decode(bytes, { encoding }) : workspace.decode(bytes, { uri })));
}
