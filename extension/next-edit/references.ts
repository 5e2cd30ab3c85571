// Once a declaration is renamed, no language server knows its old uses. So they are asked for when the cursor comes to it.
import {
  commands,
  type Disposable,
  type DocumentHighlight,
  DocumentHighlightKind,
  type Location,
  type LocationLink,
  type Position,
  type TextDocument,
  window,
} from "vscode";
import { References } from "../../service/protocol/next-edit";
import type { ServiceLink } from "../connection/service-link";

/** Longer than the gap between the repeats of a held arrow key. */
const CURSOR_REST_MS = 80;

export function reportReferences(link: ServiceLink, isWanted: (document: TextDocument) => boolean): Disposable {
  let timer: NodeJS.Timeout | undefined;
  let lastSeen: { document: TextDocument; version: number } | undefined;
  let lastAsked = "";

  const report = async (document: TextDocument, position: Position): Promise<void> => {
    const { uri, version } = document;
    const word = document.getWordRangeAtPosition(position)?.start;
    const asked = word && `${uri.toString()} ${version} ${document.offsetAt(word)}`;
    if (!word || !asked || asked === lastAsked || !link.isConnected || !isWanted(document)) return;
    lastAsked = asked;
    const uses = (await isDeclaration(document, word)) ? await usesOf(document, word) : [];
    if (uses.length === 0 || document.version !== version) return;
    const plain = ({ line, character }: Position): { line: number; character: number } => ({ line, character });
    const params = {
      textDocument: { uri: uri.toString(), version },
      declaration: plain(word),
      references: uses.map(plain),
    };
    link.ifConnected((client) => client.sendNotification(References, params));
  };

  return window.onDidChangeTextEditorSelection(({ textEditor: { document }, selections: [selection] }) => {
    clearTimeout(timer);
    // A key moves the cursor too, and a language server has enough to do then.
    const wasTyped = lastSeen?.document === document && lastSeen.version !== document.version;
    lastSeen = { document, version: document.version };
    if (!selection || wasTyped) return;
    // Without an answer, the syntax tree decides alone.
    timer = setTimeout(() => void report(document, selection.start).catch(() => undefined), CURSOR_REST_MS);
  });
}

async function isDeclaration({ uri }: TextDocument, position: Position): Promise<boolean> {
  const [first] = await commands.executeCommand<(Location | LocationLink)[]>(
    "vscode.executeDefinitionProvider",
    uri,
    position,
  );
  if (!first) return false;
  const target =
    "targetUri" in first ? { uri: first.targetUri, range: first.targetSelectionRange ?? first.targetRange } : first;
  return target.uri.toString() === uri.toString() && target.range.start.isEqual(position);
}

/** Highlights are the references within one file, which the editor asks for anyway. A search of the project can take seconds. */
async function usesOf({ uri }: TextDocument, position: Position): Promise<Position[]> {
  const found = await commands.executeCommand<DocumentHighlight[] | undefined>(
    "vscode.executeDocumentHighlights",
    uri,
    position,
  );
  // With no language server, the editor marks every word that is spelt alike.
  const areReferences = found?.some(({ kind }) => kind !== DocumentHighlightKind.Text);
  return found && areReferences ? found.map(({ range }) => range.start) : [];
}
