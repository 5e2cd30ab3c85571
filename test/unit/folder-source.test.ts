import { workspace } from "vscode";
import { expect, test, vi } from "vitest";
import { URI } from "vscode-uri";
import { folderSource } from "../../extension/chat/folder-source";
import { WorkspaceFiles } from "../../extension/chat/workspace-files";

vi.mock("vscode", async () => ({
  Uri: { joinPath: (await import("vscode-uri")).Utils.joinPath },
  workspace: { findFiles: vi.fn(), notebookDocuments: [], asRelativePath: ({ path }) => path.replace(/^\/\w+\//, "") },
}));

test("of two workspace folders with one name, each can be attached, and lists its own files", async () => {
  const paths = ["/client/app/a.py", "/client/app-old/c.py", "/server/app/b.py"];
  workspace.findFiles.mockResolvedValue(paths.map((path) => URI.file(path)));
  const link = { connect: async () => ({ sendRequest: async (_, screened) => screened }) };
  const files = new WorkspaceFiles();
  const folders = (await files.matching("app/")).filter(({ label }) => label === "app/");
  const listings = await Promise.all(folders.map((folder) => folderSource(folder, files, link).read()));
  expect(listings.map(([{ text }]) => text)).toEqual(["app/a.py", "app/b.py"]);
});
