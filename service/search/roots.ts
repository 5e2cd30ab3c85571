// The folders that a client's project is made of, and what is truly inside one.
import { realpathSync, statSync } from "node:fs";
import { isAbsolute, relative, sep } from "node:path";
import { URI } from "vscode-uri";
import type { Client } from "../workspace/client";
import { ROOTS_MAX } from "./limits";

export interface Root {
  /** As the client names it. */
  uri: URI;
  /** On this machine's disk, with links followed. Absent if there is no such folder here. */
  real?: string;
}

/** The client's workspace folders, or `folder` if it has none. */
export function rootsOf(client: Client, folder?: string): Root[] {
  const own = client.folders.all.map(({ uri }) => uri);
  const addresses = own.length > 0 || folder === undefined ? own : [folder];
  return [...new Set(addresses)]
    .slice(0, ROOTS_MAX)
    .flatMap((address) => parseUri(address) ?? [])
    .map((uri) => ({ uri, real: uri.scheme === "file" ? realFolderOf(uri.fsPath) : undefined }));
}

/** With no slash at its end. Undefined if it is no URI. */
export function parseUri(address: string): URI | undefined {
  try {
    const uri = URI.parse(address);
    return uri.with({ path: uri.path.replace(/(?<=[^:/])\/+$/, "") });
  } catch {
    return undefined;
  }
}

/** With slashes, and empty for the folder itself. Undefined if `inner` is not in it. Both are this system's paths. */
export function pathWithin(folder: string, inner: string): string | undefined {
  const path = relative(folder, inner);
  const parts = path.split(sep);
  return parts[0] === ".." || isAbsolute(path) ? undefined : parts.join("/");
}

/** With links followed. Undefined if there is no such file, or if a link leads out of `realFolder`. */
export function realPathInside(realFolder: string, path: string): string | undefined {
  try {
    const real = realpathSync.native(path);
    return pathWithin(realFolder, real) === undefined ? undefined : real;
  } catch {
    return undefined;
  }
}

function realFolderOf(path: string): string | undefined {
  try {
    return statSync(path).isDirectory() ? realpathSync.native(path) : undefined;
  } catch {
    return undefined;
  }
}
