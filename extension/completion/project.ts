// What the service asks of the editor when it gathers context.
import { setTimeout as delay } from "node:timers/promises";
import {
  commands,
  FileSystemError,
  FileType,
  type Location,
  type LocationLink,
  Position,
  type TextDocument,
  Uri,
  workspace,
} from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { FindDefinitions, GetFileSize, ReadFile, ReadFolder } from "../../service/protocol/completion";
import { Hello } from "../../service/protocol/messages";

const LINES_SEARCHED = 12;
const NAMES_MAX = 8;
const PATIENCE_MS = 1000;
const ABSENT = ["FileNotFound", "FileIsADirectory", "FileNotADirectory"];
/** Names worth looking up: functions that are called, objects whose members are used, and types. */
const NOTABLE_NAME = /\b[a-z_]\w{2,}(?=[(.])|\b[A-Z]\w{2,}/g;

export function answerProjectRequests(client: LanguageClient): void {
  client.onRequest(FindDefinitions, async ({ textDocument, position }) => {
    const document = workspace.textDocuments.find(({ uri }) => uri.toString() === textDocument.uri);
    const lookups = document ? namesNear(document, position.line).map((name) => definitionOf(document, name)) : [];
    const found = await Promise.all(
      lookups.map((lookup) => Promise.race([lookup.catch(() => []), delay(PATIENCE_MS, [])])),
    );
    // The client sends newly opened documents before a request, but not before a response. This request flushes them.
    await client.sendRequest(Hello);
    return found.flat().map(({ uri, range: { start } }) => ({
      uri: uri.toString(),
      position: { line: start.line, character: start.character },
    }));
  });

  const { fs } = workspace;
  client.onRequest(ReadFile, ({ uri }) =>
    unlessAbsent(async () => new TextDecoder().decode(await fs.readFile(Uri.parse(uri)))),
  );
  client.onRequest(GetFileSize, ({ uri }) =>
    unlessAbsent(async () => {
      const { type, size } = await fs.stat(Uri.parse(uri));
      return type & FileType.File ? size : null;
    }),
  );
  client.onRequest(ReadFolder, ({ uri }) =>
    unlessAbsent(async () => {
      const entries = await fs.readDirectory(Uri.parse(uri));
      return entries.map(([name, type]) => ({
        name,
        isFolder: type === FileType.Directory,
        isFile: type === FileType.File,
      }));
    }),
  );
}

async function unlessAbsent<T>(read: () => Promise<T>): Promise<T | null> {
  try {
    return await read();
  } catch (error) {
    if (error instanceof FileSystemError && ABSENT.includes(error.code)) return null;
    throw error;
  }
}

function namesNear(document: TextDocument, cursorLine: number): Position[] {
  const names = new Map<string, Position>();
  const lastLine = Math.min(cursorLine, document.lineCount - 1);
  const firstLine = Math.max(0, cursorLine - LINES_SEARCHED);
  for (let line = lastLine; line >= firstLine; line--) {
    for (const { 0: name, index } of document.lineAt(line).text.slice(0, 200).matchAll(NOTABLE_NAME)) {
      if (!names.has(name)) names.set(name, new Position(line, index));
    }
  }
  return [...names.values()].slice(0, NAMES_MAX);
}

/** Only in another file of the same workspace folder. Opening that file sends it to the service. */
async function definitionOf(document: TextDocument, name: Position): Promise<Location[]> {
  const [found] = await commands.executeCommand<(Location | LocationLink)[]>(
    "vscode.executeDefinitionProvider",
    document.uri,
    name,
  );
  if (!found) return [];
  const location = "targetUri" in found ? { uri: found.targetUri, range: found.targetRange } : found;
  const folder = workspace.getWorkspaceFolder(location.uri);
  if (!folder || folder.index !== workspace.getWorkspaceFolder(document.uri)?.index) return [];
  await workspace.openTextDocument(location.uri);
  return [location];
}
