// Where git keeps ignore rules outside the working tree: the repository's info/exclude, and the user's own file.
import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import { LRUCache } from "lru-cache";
import { URI, Utils } from "vscode-uri";
import { outputOf } from "../base/system";
import { type Disk, type ReadText, resolvePath, textReader } from "./files";
import { homeFolderFor } from "./home-folder";

const GIT_TIMEOUT_MS = 3000;
const RETRY_MS = 10_000;

export interface GitExcludes {
  /** A later one overrules an earlier. */
  files: URI[];
  ignoresCase: boolean;
}

interface CoreSettings {
  excludesFile?: string;
  ignoresCase: boolean;
}

interface GitAnswer {
  settings?: CoreSettings;
  /** The files that it came from, or could have, and the state that they were in. */
  sources: string[];
  stamp: string;
  /** Git may only have been too slow, so a failure is not believed for long. */
  untilMs: number;
}

/** By repository. Starting git takes far longer than a key, so it is asked again only when its files change. */
const answers = new LRUCache<string, Promise<GitAnswer>>({ max: 64 });

/** `root` is a repository's, or else a workspace's that is treated as one. */
export async function gitExcludesOf(root: URI, isRepository: boolean, remote?: Disk): Promise<GitExcludes> {
  const read = textReader(remote);
  const [gitFolder, home] = await Promise.all([commonFolderOf(root, read), homeFolderFor(root, remote)]);
  const xdg = root.scheme === "file" && process.env.XDG_CONFIG_HOME;
  const usersFolder = xdg ? URI.file(join(xdg, "git")) : home && Utils.joinPath(home, ".config", "git");
  const configs = [
    usersFolder && Utils.joinPath(usersFolder, "config"),
    home && Utils.joinPath(home, ".gitconfig"),
    Utils.joinPath(gitFolder, "config"),
  ].filter((config) => config !== undefined);

  const told = isRepository && root.scheme === "file" ? await settingsFromGit(root.fsPath, configs) : undefined;
  const { excludesFile, ignoresCase } = told ?? settingsFromText(await Promise.all(configs.map(read)));
  const usersFile =
    excludesFile === undefined
      ? usersFolder && Utils.joinPath(usersFolder, "ignore")
      : resolvePath(root, excludesFile.replace(/^~(?=[\\/])/, home?.path ?? "~"));
  return { files: [...(usersFile ? [usersFile] : []), Utils.joinPath(gitFolder, "info", "exclude")], ignoresCase };
}

/** In a submodule or a linked working tree, .git is a file that points elsewhere. */
async function commonFolderOf(root: URI, read: ReadText): Promise<URI> {
  const dotGit = Utils.joinPath(root, ".git");
  const pointer = /^gitdir: (.+)/.exec((await read(dotGit)) ?? "")?.[1];
  if (pointer === undefined) return dotGit;
  const own = resolvePath(root, pointer);
  return resolvePath(own, (await read(Utils.joinPath(own, "commondir")))?.trim() || ".");
}

/** Undefined where git is not installed. */
async function settingsFromGit(root: string, configs: URI[]): Promise<CoreSettings | undefined> {
  const known = await answers.get(root);
  if (known && Date.now() < known.untilMs && known.stamp === stampOf(known.sources)) return known.settings;
  const answer = askGit(root, configs);
  answers.set(root, answer);
  return (await answer).settings;
}

/** Only git knows its system-wide file, and which includes apply. Listing them runs nothing that a repository names. */
async function askGit(root: string, configs: URI[]): Promise<GitAnswer> {
  const args = ["-C", root, "config", "--list", "--show-origin", "-z"];
  const listing = await outputOf("git", args, { timeout: GIT_TIMEOUT_MS }).catch(() => undefined);
  const entries = [...(listing ?? "").matchAll(/(?:file:)?([^\0]*)\0([^\0\n]*)\n?([^\0]*)\0/g)];
  const valueOf = (name: string): string | undefined => entries.findLast(([, , key]) => key === name)?.[3];
  const origins = entries.map(([, origin = ""]) => resolve(root, origin));
  const sources = [...new Set([...configs.map(({ fsPath }) => fsPath), ...origins])];
  const settings = { excludesFile: valueOf("core.excludesfile"), ignoresCase: valueOf("core.ignorecase") === "true" };
  const answer = { sources, stamp: stampOf(sources) };
  return listing === undefined
    ? { ...answer, untilMs: Date.now() + RETRY_MS }
    : { ...answer, settings, untilMs: Infinity };
}

/** For where git cannot be asked. */
function settingsFromText(configs: (string | undefined)[]): CoreSettings {
  const last = [...configs.join("\n").matchAll(/^[ \t]*excludesfile[ \t]*=[ \t]*"?([^"#;\r\n]*)/gim)].at(-1);
  return { excludesFile: last?.[1]?.trim(), ignoresCase: true };
}

function stampOf(paths: string[]): string {
  const changedMs = (path: string): number | undefined => {
    try {
      return statSync(path, { throwIfNoEntry: false })?.ctimeMs;
    } catch {
      return undefined; // git cannot read it either
    }
  };
  return paths.map(changedMs).join();
}
