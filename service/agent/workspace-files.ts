// The one way from a path that a model wrote to a file. It never leads out of the workspace, nor past the privacy policy.
import { isUtf8 } from "node:buffer";
import type { Stats } from "node:fs";
import { lstat, readdir, readFile, realpath, stat } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { URI } from "vscode-uri";
import { hasCode } from "../base/errors";
import { expandTilde } from "../base/home";
import type { NamedFiles } from "../privacy/named-files";
import { pathWithin } from "../search/roots";
import { withPlainEndings } from "../search/text-files";
import type { Client } from "../workspace/client";
import { ToolRefusal } from "./refusal";

const FILE_BYTES_MAX = 1_000_000;
/** Git runs hooks from its folder, and keeps every file's past there. The ignore file is the user's word on what is private. */
const OFF_LIMITS = /(?:^|[\\/])(?:\.git|\.pilotlightignore)[. ]*(?:[\\/]|$)/i;
/** These would make a name look other than it is. On Windows a colon names a hidden stream, and last dots and spaces are dropped. */
const ODD_NAME = process.platform === "win32" ? /[\p{Cc}\p{Bidi_Control}:]|[. ](?:\\|$)/u : /[\p{Cc}\p{Bidi_Control}]/u;

interface Folder {
  name: string;
  path: string;
}

export interface Place {
  uri: URI;
  /** As the model should write it. */
  name: string;
  /** With links followed. */
  realPath: string;
  /** Undefined if nothing is there. */
  stats?: Stats;
}

export class WorkspaceFiles {
  readonly folders: [Folder, ...Folder[]];

  /** `unsaved` lists the open documents that differ from the disk, if the client knows. */
  constructor(
    private readonly client: Pick<Client, "folders" | "documents">,
    private readonly policy: NamedFiles,
    private readonly unsaved?: readonly string[],
  ) {
    const local = client.folders.all.flatMap(({ uri, name }) => {
      const { scheme, fsPath } = URI.parse(uri);
      return scheme === "file" ? { name, path: fsPath } : [];
    });
    const [first, ...others] = withDistinctNames(local);
    if (!first) throw new ToolRefusal("No folder on this machine is open, so no tool can be used.");
    this.folders = [first, ...others];
  }

  async file(given: string): Promise<Place> {
    const place = await this.locate(given);
    const reason = await this.reasonAgainst(place);
    if (reason) throw new ToolRefusal(`You may not use ${place.name}, because ${reason}. Go on without it.`);
    return place;
  }

  async folder(given: string): Promise<Place> {
    const place = await this.file(given);
    if (place.stats?.isDirectory()) return place;
    throw new ToolRefusal(`${place.name} is not a folder. List "." to see what there is.`);
  }

  /** Folders end with a slash. What the model may not use is left out. */
  async list(given: string, entriesMax: number): Promise<{ entries: string[]; hasMore: boolean }> {
    if (this.folders.length > 1 && /^[./\\]?$/.test(given))
      return { entries: this.folders.map(({ name }) => `${name}/`), hasMore: false };
    const folder = await this.folder(given);
    const entries: string[] = [];
    for (const name of (await readdir(folder.realPath)).sort()) {
      const place = await this.locate(join(folder.uri.fsPath, name)).catch(() => undefined);
      if (!place || (await this.reasonAgainst(place))) continue;
      if (entries.length === entriesMax) return { entries, hasMore: true };
      entries.push(place.stats?.isDirectory() ? `${name}/` : name);
    }
    return { entries, hasMore: false };
  }

  /** As the user sees it, unsaved changes included, with LF endings. */
  async textOf({ uri, name, realPath, stats }: Place): Promise<string> {
    if (!stats) throw new ToolRefusal(`There is no file ${name}. Use list or search to find its path.`);
    if (!stats.isFile()) throw new ToolRefusal(`${name} is not a file.${stats.isDirectory() ? " Use list." : ""}`);
    const open = this.client.documents.get(uri.toString())?.text;
    if (Math.max(open?.length ?? 0, stats.size) > FILE_BYTES_MAX)
      throw new ToolRefusal(`${name} is too large: over 1 MB.`);
    const bytes = await readFile(realPath);
    // The editor knows a file's encoding, but hears late of a change on disk.
    const isDiskRight = this.unsaved?.includes(uri.toString()) === false && isUtf8(bytes) && !bytes.includes(0);
    const text = open && !isDiskRight ? open.toString() : bytes.toString();
    if (text.includes("\0"))
      throw new ToolRefusal(`${name} is not UTF-8 text. If it is text, ask the user to open it.`);
    return withPlainEndings(text);
  }

  nameOf(path: string): string {
    const folder = this.folderOf(path) ?? this.folders[0];
    const names = [...(this.folders.length > 1 ? [folder.name] : []), ...relative(folder.path, path).split(sep)];
    return names.filter(Boolean).join("/") || ".";
  }

  private async locate(given: string): Promise<Place> {
    const outside = new ToolRefusal(
      `${JSON.stringify(given)} is outside the project. Give a path relative to its root.`,
    );
    // This comes before the disk is touched: on Windows, looking at \\host\share would sign in to that host.
    const path = this.pathOf(given);
    const folder = this.folderOf(path);
    if (!folder || ODD_NAME.test(relative(folder.path, path))) throw outside;

    const realPath = await realPathOf(path);
    const realFolders = await Promise.all(this.folders.map((each) => realpath(each.path).catch(() => each.path)));
    const realFolder = realFolders.find((each) => realPath !== undefined && pathWithin(each, realPath) !== undefined);
    if (realPath === undefined || realFolder === undefined) throw outside;
    const name = this.nameOf(path);
    if ([relative(folder.path, path), relative(realFolder, realPath)].some((each) => OFF_LIMITS.test(each)))
      throw new ToolRefusal(`You may not use ${name}. Go on without it.`);
    return { uri: URI.file(path), name, realPath, stats: await stat(realPath).catch(() => undefined) };
  }

  private pathOf(given: string): string {
    const path = given.replaceAll("\\", "/").replace(/^(?:\.\/)+/, "");
    if (/^~(?:\/|$)/.test(path)) return resolve(expandTilde(path));
    if (this.folders.length === 1 || isAbsolute(path)) return resolve(this.folders[0].path, path);
    const [named] = this.folders
      .filter(({ name }) => `${path}/`.startsWith(`${name}/`))
      .sort((a, b) => b.name.length - a.name.length);
    if (named) return resolve(named.path, `./${path.slice(named.name.length)}`);
    const names = this.folders.map(({ name }) => `${name}/`).join(", ");
    throw new ToolRefusal(`This project has several folders. Name one of them, or start the path with it: ${names}`);
  }

  private folderOf(path: string): Folder | undefined {
    return this.folders
      .filter((folder) => pathWithin(folder.path, path) !== undefined)
      .sort((a, b) => b.path.length - a.path.length)[0];
  }

  /** A file is judged both by its name and by where it leads. */
  private async reasonAgainst({ uri, realPath, stats }: Place): Promise<string | undefined> {
    // Its other names cannot be found, and one of them may be a secret's, or outside the workspace.
    if (stats?.isFile() && stats.nlink > 1) return "it is a hard link";
    for (const each of new Set([uri.toString(), URI.file(realPath).toString()])) {
      const exclusion = await this.policy.exclusionOf(stats?.isDirectory() ? `${each}/` : each);
      if (exclusion) return exclusion.because;
    }
    return undefined;
  }
}

/** Two folders with one name each get their parent's before it, or failing that a number. */
function withDistinctNames(folders: Folder[]): Folder[] {
  const isShared = (name: string, all: Folder[]): boolean => all.filter((each) => each.name === name).length > 1;
  return folders
    .map(({ name, path }) => ({ path, name: isShared(name, folders) ? `${basename(dirname(path))}/${name}` : name }))
    .map(({ name, path }, index, all) => ({ path, name: isShared(name, all) ? `${name}-${index + 1}` : name }));
}

/** Also of a file that is not there yet. Undefined for a link that leads nowhere, since writing to it would create its target. */
async function realPathOf(path: string): Promise<string | undefined> {
  try {
    return await realpath(path);
  } catch (error) {
    const isLink = await lstat(path).then(
      () => true,
      () => false,
    );
    if (isLink || !hasCode(error, "ENOENT") || dirname(path) === path) return undefined;
    const parent = await realPathOf(dirname(path));
    return parent && join(parent, basename(path));
  }
}
