import { expect, test } from "vitest";
import { serveDocuments } from "../../service/lsp/documents";
import { NotificationRouter } from "../../service/lsp/notification-router";
import { OpenDocuments } from "../../service/workspace/documents";

test("after a notebook's change that is not valid, none of its cells keeps stale text", () => {
  const router = new NotificationRouter();
  const documents = new OpenDocuments();
  serveDocuments(router, { documents });
  const notebookDocument = { uri: "file:///n.ipynb", cells: [{ kind: 2, document: "cell:1" }] };
  router.dispatch("textDocument/didOpen", { textDocument: { uri: "file:///a.py", text: "" } });
  router.dispatch("notebookDocument/didOpen", { notebookDocument, cellTextDocuments: [{ uri: "cell:1", text: "x" }] });
  expect(documents.latestFirst()).toEqual(["cell:1", "file:///a.py"]);

  router.dispatch("notebookDocument/didChange", { notebookDocument, change: { cells: { textContent: 7 } } });
  expect(documents.latestFirst()).toEqual(["file:///a.py"]);
});
