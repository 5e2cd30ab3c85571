// What the index thread must know of a client, to search its folders as the user sees them.
import type { URI } from "vscode-uri";
import type { OpenDocuments } from "../workspace/documents";
import type { Scope } from "./index-calls";
import { FILE_BYTES_MAX, OPEN_FILES_MAX } from "./limits";
import { parseUri, pathWithin, type Root } from "./roots";

export function scopesOf(roots: Root[], documents: OpenDocuments, below: URI | undefined): Scope[] {
  if (below && below.scheme !== "file") return [];
  const open = documents
    .latestFirst()
    .flatMap((address) => {
      const [file, document] = [parseUri(address), documents.get(address)];
      return file?.scheme === "file" && document ? { file, text: document.text } : [];
    })
    .slice(0, OPEN_FILES_MAX);

  return roots.flatMap(({ uri, real }) => {
    const prefix = below ? prefixOf(uri, below) : "";
    if (real === undefined || prefix === undefined) return [];
    const openFiles = new Map<string, string>();
    for (const { file, text } of open) {
      const path = pathWithin(uri.fsPath, file.fsPath);
      // Empty text hides what is on the disk, which the user no longer sees.
      if (path) openFiles.set(path, text.length > FILE_BYTES_MAX ? "" : text.toString());
    }
    return { root: real, prefix, openFiles };
  });
}

/** Undefined if the two have no file in common. */
function prefixOf(root: URI, below: URI): string | undefined {
  if (pathWithin(below.fsPath, root.fsPath) !== undefined) return "";
  return pathWithin(root.fsPath, below.fsPath)?.concat("/");
}
