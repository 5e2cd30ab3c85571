// An agent's edit is saved at once, so the editor's way of reading and writing a file must not change the rest of it.
import { setTimeout as delay } from "node:timers/promises";
import { EndOfLine, type TextDocument, workspace } from "vscode";

/** The editor hears of a change on disk a moment after a command has made it. */
const CATCH_UP = { tries: 40, everyMs: 50 };

/** `text` has LF endings. */
export function asIn(document: TextDocument | undefined, text: string): string {
  return document?.eol === EndOfLine.CRLF ? text.replaceAll("\n", "\r\n") : text;
}

export async function comesToHave(document: TextDocument, text: string): Promise<boolean> {
  const hasIt = (): boolean => document.getText() === asIn(document, text);
  for (let tries = 0; tries < CATCH_UP.tries && !hasIt(); tries++) await delay(CATCH_UP.everyMs);
  return hasIt();
}

/** Why saving it would change more than was edited, as a clause. */
export async function harmInSaving({ uri, encoding }: TextDocument): Promise<string | undefined> {
  const bytes = await workspace.fs.readFile(uri);
  const text = await workspace.decode(bytes, { encoding });
  if (Buffer.compare(await workspace.encode(text, { encoding }), bytes) !== 0)
    return `it is not in the encoding that the editor takes it for (${encoding})`;
  const endings = new Set(text.match(/\r\n?|\n/g));
  return endings.size > 1 || endings.has("\r") ? "it has mixed line endings" : undefined;
}

/** The disk decides: a document that the editor holds read-only takes an edit, and never counts as unsaved. */
export async function save(document: TextDocument): Promise<boolean> {
  if (document.isDirty) return document.save();
  const saved = await workspace.decode(await workspace.fs.readFile(document.uri), { encoding: document.encoding });
  return saved === document.getText();
}
