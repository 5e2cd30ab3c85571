import { homedir } from "node:os";
import { posix } from "node:path";
import { LRUCache } from "lru-cache";
import { URI, Utils } from "vscode-uri";
import { foldersAbove, hasLocalRepository, type ReadText, type RemoteFiles, textReader, UNREADABLE } from "./files";
import { gitExcludesOf } from "./git-excludes";
import { lastMatch, type RuleFile } from "./ignore-rules";
import { withLinksFollowed } from "./path-patterns";

/** The files that are judged together share most of their folders. */
const SHARED_MS = 100;
/** Each read on another machine is a round trip, and what is outside the workspace seldom changes. */
const REMOTE_MS = { inside: 500, outside: 10_000 };
export const OWN_FILE = ".pilotlightignore";

export interface IgnoreMatch {
  /** The path of the ignore file. */
  by: string;
  /** Whether that is a .pilotlightignore, and not one of git's. */
  isOwn: boolean;
}

interface Folder {
  uri: URI;
  isRepository: boolean;
  own?: RuleFile;
  git?: RuleFile;
}

interface GitRules {
  files: RuleFile[];
  ignoresCase: boolean;
}

/** Which files git ignores, and which .pilotlightignore does. Only the folders above a file are read. */
export class IgnoreFiles {
  private readonly read: ReadText;
  private readonly folders = new LRUCache<string, Promise<Folder>>({ max: 1024, ttl: SHARED_MS });
  private readonly excludes = new LRUCache<string, Promise<GitRules>>({ max: 64, ttl: SHARED_MS });

  constructor(private readonly remote?: RemoteFiles) {
    this.read = textReader(remote);
  }

  /** Whether ignore files can be read where this document is. */
  reaches(uri: URI): boolean {
    return uri.scheme === "file" || this.remote?.isAvailable() === true;
  }

  /** As the document was opened, or with links followed. */
  async matchOf(document: URI, workspace: URI | undefined): Promise<IgnoreMatch | undefined> {
    if (!this.reaches(document) || !(workspace || isOnDisk(document))) return undefined;
    const real = withLinksFollowed(document);
    const asOpened = await this.judge(document, workspace);
    if (asOpened?.isOwn || real.path === document.path) return asOpened;
    return (await this.judge(real, workspace && withLinksFollowed(workspace))) ?? asOpened;
  }

  /** Judges what is directly in a folder, by names alone. A folder's name ends with a slash. No link is followed. */
  async judgeIn(folder: URI, workspace: URI): Promise<(name: string) => IgnoreMatch | undefined> {
    const judge = await this.judgeBelow([...foldersAbove(folder), folder], workspace);
    return (name) => judge(posix.join(folder.path, name));
  }

  private async judge(document: URI, workspace: URI | undefined): Promise<IgnoreMatch | undefined> {
    const above = foldersAbove(document).filter((folder) => isOnDisk(folder) || contains(workspace, folder));
    return (await this.judgeBelow(above, workspace))(document.path);
  }

  /**
   * Judges each folder on the way down and then the file, as git does. Our rules overrule git's, and never the reverse.
   */
  private async judgeBelow(
    above: URI[],
    workspace: URI | undefined,
  ): Promise<(path: string) => IgnoreMatch | undefined> {
    const folders = await Promise.all(above.map((folder) => this.folderAt(folder, workspace)));
    const gitStart = whereGitStarts(folders, workspace);

    const own: RuleFile[] = [];
    let git: GitRules = { files: [], ignoresCase: true };
    let ofParent: IgnoreMatch | undefined;
    const judge = (path: string): IgnoreMatch | undefined => {
      if (ofParent?.isOwn) return ofParent;
      const ours = lastMatch(own, path, true);
      if (ours) return ours.isIgnored ? { by: ours.by, isOwn: true } : undefined;
      const theirs = lastMatch(git.files, path, git.ignoresCase);
      return ofParent ?? (theirs?.isIgnored ? { by: theirs.by, isOwn: false } : undefined);
    };
    for (const [depth, folder] of folders.entries()) {
      if (depth > 0) ofParent = judge(`${folder.uri.path}/`);
      if (folder.own) own.push(folder.own);
      if (depth === gitStart || (depth > gitStart && folder.isRepository)) git = await this.excludesAt(folder);
      if (depth >= gitStart && folder.git) git = { ...git, files: [...git.files, folder.git] };
    }
    return judge;
  }

  private folderAt(uri: URI, workspace: URI | undefined): Promise<Folder> {
    const look = async (): Promise<Folder> => {
      const [own, git, isRepository] = await Promise.all([
        this.ruleFileAt(Utils.joinPath(uri, OWN_FILE), uri),
        this.ruleFileAt(Utils.joinPath(uri, ".gitignore"), uri),
        this.isRepository(uri),
      ]);
      return { uri, own, git, isRepository };
    };
    const ttl = uri.scheme === "file" ? SHARED_MS : REMOTE_MS[contains(workspace, uri) ? "inside" : "outside"];
    return remembered(this.folders, uri.toString(), look, ttl);
  }

  private async isRepository(folder: URI): Promise<boolean> {
    if (folder.scheme === "file") return hasLocalRepository(folder);
    const texts = await Promise.all([".git", ".git/HEAD"].map((name) => this.read(Utils.joinPath(folder, name))));
    return texts.some((text) => text !== undefined && text !== UNREADABLE);
  }

  private excludesAt({ uri, isRepository }: Folder): Promise<GitRules> {
    const find = async (): Promise<GitRules> => {
      if (!isOnDisk(uri)) return { files: [], ignoresCase: true };
      const { files, ignoresCase } = await gitExcludesOf(uri, isRepository, this.remote);
      const found = await Promise.all(files.map((file) => this.ruleFileAt(file, uri)));
      return { files: found.filter((file) => file !== undefined), ignoresCase };
    };
    const ttl = uri.scheme === "file" ? SHARED_MS : REMOTE_MS.outside;
    return remembered(this.excludes, uri.toString(), find, ttl);
  }

  private async ruleFileAt(file: URI, folder: URI): Promise<RuleFile | undefined> {
    const text = await this.read(file);
    return text === undefined ? undefined : { folder, path: file.path, text };
  }
}

/**
 * The repository that holds the workspace, or else the file. Outside one, a .gitignore still says what its owner means.
 */
function whereGitStarts(folders: Folder[], workspace: URI | undefined): number {
  const top = folders.findIndex(({ uri }) => contains(workspace, uri));
  const repository = folders.slice(0, top + 1 || undefined).findLastIndex(({ isRepository }) => isRepository);
  if (repository >= 0) return repository;
  if (top >= 0) return top;
  // The one in a home folder is usually for its dotfiles, and excludes everything else.
  const home = URI.file(homedir()).toString();
  return 1 + folders.findIndex(({ uri }) => uri.toString() === home);
}

/** A virtual file system has nothing above its workspace. */
function isOnDisk({ scheme }: URI): boolean {
  return scheme === "file" || scheme === "vscode-remote";
}

function contains(folder: URI | undefined, inner: URI): boolean {
  return folder !== undefined && !/^\.\.(\/|$)/.test(posix.relative(folder.path, inner.path));
}

function remembered<T extends object>(cache: LRUCache<string, T>, key: string, make: () => T, ttl: number): T {
  const known = cache.get(key);
  if (known) return known;
  const made = make();
  cache.set(key, made, { ttl });
  return made;
}
