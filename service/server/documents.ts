import {
  DidChangeTextDocumentNotification,
  DidCloseTextDocumentNotification,
  DidOpenTextDocumentNotification,
  type ProtocolConnection,
  type WorkspaceFolder,
} from "vscode-languageserver-protocol";
import { TextDocument } from "vscode-languageserver-textdocument";
import { URI, Utils } from "vscode-uri";
import type { FileName } from "../completion/layouts/prompt";

/** One client's open documents, kept in step by incremental changes. */
export function syncDocuments(
  connection: Pick<ProtocolConnection, "onNotification">,
  onChange: (uri: string) => void,
): ReadonlyMap<string, TextDocument> {
  const documents = new Map<string, TextDocument>();
  connection.onNotification(DidOpenTextDocumentNotification.type, ({ textDocument }) => {
    const { uri, languageId, version, text } = textDocument;
    documents.set(uri, TextDocument.create(uri, languageId, version, text));
    onChange(uri);
  });
  connection.onNotification(DidChangeTextDocumentNotification.type, ({ textDocument, contentChanges }) => {
    const document = documents.get(textDocument.uri);
    if (document) TextDocument.update(document, contentChanges, textDocument.version);
    onChange(textDocument.uri);
  });
  connection.onNotification(DidCloseTextDocumentNotification.type, ({ textDocument }) => {
    documents.delete(textDocument.uri);
    onChange(textDocument.uri);
  });
  return documents;
}

/** How a prompt names a document: relative to its workspace, as files are named in training. */
export function nameOf(uri: string, folders: readonly WorkspaceFolder[]): FileName {
  const document = URI.parse(uri);
  for (const folder of folders) {
    const root = URI.parse(folder.uri).path.replace(/\/?$/, "/");
    if (document.path.startsWith(root)) return { repository: folder.name, path: document.path.slice(root.length) };
  }
  return { repository: "project", path: Utils.basename(document) };
}
