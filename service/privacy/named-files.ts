// The files that a chat's text names, and whether the policy excludes each.
import { existsSync, statSync } from "node:fs";
import { URI } from "vscode-uri";
import { MESSAGE_CHARACTERS_MAX } from "../protocol/limits";
import { mayBeExpression } from "./command-words";
import { repositoryAround, resolvePath, withoutZeros } from "./files";
import { type ExcludedText, readExcludedFiles } from "./known-secrets";
import { type Exclusion, Policy, type PrivacySettings } from "./policy";
import { countPrivateKeys } from "./secret-files";

/** For a name whose folder is not known. Only patterns can judge it. */
const NOWHERE = URI.from({ scheme: "untitled", path: "/" });

export interface OpenFile {
  /** For a notebook's cell, the notebook's. */
  uri: string;
  holdsPrivateKey: boolean;
  text: { toString(): string };
}

/** What is known of a client's files. */
export interface ClientFiles {
  policy: Policy;
  openFile: (uri: string) => OpenFile | undefined;
  /** Where the user is working: the workspace's folders, or the command's own. */
  folders: { uri: URI; isWorkspace: boolean }[];
}

export function noClientFiles(): ClientFiles {
  return { policy: new Policy(() => undefined), openFile: () => undefined, folders: [] };
}

/** It remembers what it has read, so it lasts for one request. */
export class NamedFiles {
  private readonly excludedFiles = new Map<string, Promise<ExcludedText[]>>();

  constructor(
    private readonly client: ClientFiles,
    private readonly settings: PrivacySettings,
  ) {}

  /** `text` is a part of the file. It and the whole file are both searched for a private key. */
  async exclusionOf(uri: string, text: string = ""): Promise<Exclusion | undefined> {
    const { policy, openFile } = this.client;
    const open = openFile(uri);
    const holdsPrivateKey =
      countPrivateKeys(text) > 0 || (open?.holdsPrivateKey ?? (await holdsKeyOnDisk(URI.parse(uri), policy)));
    return policy.exclusionOf({ uri: open?.uri ?? uri, holdsPrivateKey }, this.settings);
  }

  /** The same for a word that may be no file's name at all, as `token` and `process.env` seldom are. */
  async exclusionOfWord(word: string, folder?: URI): Promise<Exclusion | undefined> {
    const file = this.locate(word, folder);
    const exists = file.scheme === "file" && existsSync(file.fsPath);
    const looksLikeFile = /^\.|^\S*[\\/]\S*$/.test(word) || (file.scheme !== "file" && word.includes("."));
    // Only this machine's disk can show that there is no such file.
    const isExpression = file.scheme === "file" && mayBeExpression(word);
    if (!exists && (!looksLikeFile || isExpression)) return undefined;
    // A rule for a folder matches only a path that ends with a slash.
    return this.exclusionOf(
      exists && statSync(file.fsPath).isDirectory() ? `${file.toString().replace(/\/$/, "")}/` : file.toString(),
    );
  }

  /** Git gives paths from the repository's root, and other programs from where they run. */
  locate(path: string, folder?: URI): URI {
    const bases = folder ? [folder] : this.client.folders.map(({ uri }) => uri);
    const candidates = bases
      .flatMap((base) => [repositoryAround(base) ?? [], base].flat())
      .map((base) => resolvePath(base, path));
    const existing = candidates.findLast(({ scheme, fsPath }) => scheme === "file" && existsSync(fsPath));
    return existing ?? candidates[0] ?? resolvePath(NOWHERE, path);
  }

  /** What the secret and private files hold, there and wherever else the user is working. */
  async excludedNear(folder: URI | undefined): Promise<ExcludedText[]> {
    const { policy, folders } = this.client;
    const places = [...(folder ? [{ uri: folder, isWorkspace: false }] : []), ...folders];
    const found = new Set<Promise<ExcludedText[]>>();
    for (const { uri, isWorkspace } of places) {
      const project = isWorkspace ? uri : repositoryAround(uri);
      const place = { folder: project ?? uri, isProject: project !== undefined };
      const key = place.folder.toString();
      const files = this.excludedFiles.get(key) ?? readExcludedFiles(place, policy, this.settings);
      this.excludedFiles.set(key, files);
      found.add(files);
    }
    return (await Promise.all(found)).flat();
  }
}

async function holdsKeyOnDisk(file: URI, policy: Policy): Promise<boolean> {
  const disk = policy.diskOf(file);
  const size = await disk?.sizeOf(file).catch(() => undefined);
  if (size === undefined || size > MESSAGE_CHARACTERS_MAX) return false;
  return countPrivateKeys(withoutZeros((await disk?.read(file).catch(() => "")) ?? "")) > 0;
}
