// The one way out of the index. That may be behind the disk, and knows no client's settings, so nothing is taken from it on trust.
import { type URI, Utils } from "vscode-uri";
import { maskCredentials } from "../privacy/credentials";
import { NamedFiles } from "../privacy/named-files";
import type { Hit } from "../protocol/search";
import type { Client } from "../workspace/client";
import type { Found } from "./index-calls";
import { realPathInside, type Root } from "./roots";

/** Those that the client's privacy policy allows at this moment, masked. */
export async function checkedHits(found: readonly Found[], roots: readonly Root[], client: Client): Promise<Hit[]> {
  const files = new NamedFiles(client.files(), client.caller().settings);
  const verdicts = new Map<string, boolean>();
  const hits: Hit[] = [];
  for (const { root: real, path, name, text, ...rest } of found) {
    const root = roots.find((one) => one.real === real);
    if (!root) continue;
    const file = Utils.joinPath(root.uri, path);
    const uri = file.toString();
    const isAllowed = verdicts.get(uri) ?? (await mayBeQuoted(file, real, files));
    verdicts.set(uri, isAllowed);
    if (!isAllowed) continue;
    hits.push({ ...rest, uri, path, name: name && maskCredentials(name), text: maskCredentials(text) });
  }
  return hits;
}

async function mayBeQuoted(file: URI, realRoot: string, files: NamedFiles): Promise<boolean> {
  return realPathInside(realRoot, file.fsPath) !== undefined && !(await files.exclusionOf(file.toString()));
}
