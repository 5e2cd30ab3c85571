import {
  DidChangeNotebookDocumentNotification,
  DidChangeTextDocumentNotification,
  DidChangeWorkspaceFoldersNotification,
  DidCloseNotebookDocumentNotification,
  DidCloseTextDocumentNotification,
  DidOpenNotebookDocumentNotification,
  DidOpenTextDocumentNotification,
} from "vscode-languageserver-protocol";
import { DocumentTooLarge } from "../protocol/messages";
import type { Client } from "../workspace/client";
import type { NotificationRouter } from "./notification-router";

export function serveDocuments(
  router: NotificationRouter,
  { documents, folders }: Pick<Client, "documents" | "folders">,
): void {
  router.on(DidChangeWorkspaceFoldersNotification, ({ event }) => folders.change(event));

  router.on(DidOpenTextDocumentNotification, ({ textDocument }) => documents.open(textDocument));
  router.on(DidChangeTextDocumentNotification, ({ textDocument, contentChanges }) =>
    documents.edit(textDocument.uri, contentChanges, textDocument.version),
  );
  router.on(DidCloseTextDocumentNotification, ({ textDocument }) => documents.close(textDocument.uri));
  router.on(DocumentTooLarge, ({ uri }) => documents.markUnread(uri));

  router.on(DidOpenNotebookDocumentNotification, (params) => documents.openNotebook(params));
  router.on(DidChangeNotebookDocumentNotification, (params) => documents.editNotebook(params));
  router.on(DidCloseNotebookDocumentNotification, (params) => documents.closeNotebook(params));

  // After a change that could not be applied, our copy is stale. No suggestion is better than one for stale text.
  router.onInvalid = (given) => {
    const { textDocument, notebookDocument } = (given ?? {}) as Record<string, { uri?: unknown } | null | undefined>;
    const uri = (textDocument ?? notebookDocument)?.uri;
    if (typeof uri === "string") documents.close(uri);
  };
}
