// Which file a block is for. Never the one that happens to be active.
import { realpath } from "node:fs/promises";
import { dirname, isAbsolute, posix, relative } from "node:path";
import { FileType, Uri, window, workspace } from "vscode";
import { PilotlightError } from "../../../service/base/errors";
import type { Attachment } from "../../../service/protocol/chat";
import { nameOf } from "../attachment-sources";
import { editorInUse } from "../editor-in-use";
import type { WorkspaceFiles } from "../workspace-files";
import { filesQuotedBy, latestSubjectAt, type Subject } from "./subject";
import { testNamesFor } from "./test-files";

/** The user has cancelled a step, so the whole action ends with no message. */
export class Dismissed extends Error {}

export class Targets {
  /** `subjects` are those of each question, the latest first. */
  constructor(
    private readonly files: WorkspaceFiles,
    private readonly subjects: Subject[][],
    private readonly hits: Attachment[],
  ) {}

  subjectAt(uri: Uri): Subject | undefined {
    return latestSubjectAt(this.subjects, uri.toString());
  }

  /** The file that the question was about, or one whose definition the search brought and `code` rewrites. */
  async asked(code: string): Promise<Uri | undefined> {
    const own = (this.subjects[0] ?? []).map((subject) => subject.uri);
    const uri = await oneOf([...new Set([...own, ...filesQuotedBy(code, this.hits)])].map((each) => Uri.parse(each)));
    if (!uri?.path.endsWith(".ipynb") || uri.scheme === "vscode-notebook-cell") return uri;
    // A notebook is attached as one text, but only a cell can be edited, so take the cell in use.
    const cell = editorInUse()?.document.uri;
    return cell?.path === uri.path ? cell : undefined;
  }

  /** The file that has the tests of `source`, or that is to have them. */
  async testsOf(source: Uri): Promise<Uri | undefined> {
    const names = testNamesFor(source.path);
    const [first = ""] = names;
    if (first === posix.basename(source.path)) return source;
    if (!workspace.getWorkspaceFolder(source) || source.path.endsWith(".ipynb")) return undefined;
    const beside = await existing(names.map((name) => Uri.joinPath(source, "..", name)));
    const elsewhere = (await this.files.all()).flatMap(({ uri }) =>
      names.includes(posix.basename(uri.path)) ? uri : [],
    );
    const fresh = source.with({
      path: posix.join(posix.dirname(source.path), first).replace("/src/main/", "/src/test/"),
    });
    return beside[0] ?? (await oneOf(elsewhere)) ?? fresh;
  }

  /**
   * The file that an answer means by a path, which may not exist yet. Files that the model was shown come first, then
   * existing files, and last the places where a new one could go.
   */
  async named(given: string): Promise<Uri> {
    const path = posix.normalize(given.replaceAll("\\", "/"));
    const isAbsolutePath = /^(?:[a-z]:)?\/|^~/i.test(path);
    const endsWithPath = (uri: Uri): boolean =>
      nameOf(uri) === path || (!isAbsolutePath && uri.path.endsWith(`/${path}`));
    const known = this.subjects.flat().map(({ uri }) => Uri.parse(uri));
    const found = [...new Set(this.hits.flatMap(({ uri }) => uri ?? []))].map((uri) => Uri.parse(uri));
    const folders = (workspace.workspaceFolders ?? []).map(({ uri, name }) => ({ uri, name }));
    const home = (known[0] && workspace.getWorkspaceFolder(known[0])?.uri) ?? folders[0]?.uri;
    const inFolders = isAbsolutePath
      ? folders.slice(0, 1).map(({ uri }) => uri.with({ path: path.replace(/^\/?/, "/") }))
      : [...new Set([home, ...folders.map(({ uri }) => uri)])].flatMap((folder) =>
          folder ? Uri.joinPath(folder, path) : [],
        );
    // With several folders, the editor starts a file's name with its folder's.
    const prefixed = folders.flatMap(({ uri, name }) =>
      folders.length > 1 && path.startsWith(`${name}/`) ? Uri.joinPath(uri, path.slice(name.length)) : [],
    );

    // The model was shown these, wherever they are.
    const exact = [...known, ...found].find((uri) => nameOf(uri) === path);
    if (exact) return exact;
    const [present] = await existing([...prefixed, ...inFolders]);
    const shown = known.find(endsWithPath);
    if (shown && !(present && path.includes("/"))) return shown;
    const besideSubject =
      known[0] && !path.includes("/") && workspace.getWorkspaceFolder(known[0])
        ? Uri.joinPath(known[0], "..", path)
        : undefined;
    const uri =
      (await existing(besideSubject ? [besideSubject] : []))[0] ??
      present ??
      (await oneOf(found.filter(endsWithPath))) ??
      (await oneOf((await this.files.all()).map((file) => file.uri).filter(endsWithPath))) ??
      prefixed[0] ??
      besideSubject ??
      inFolders[0];
    if (uri && (await isInWorkspace(uri))) return uri;
    throw new PilotlightError("bad-argument", {
      problem: `${given} is outside the workspace's own files.`,
      remedy: "Open it yourself, and copy or insert the code.",
    });
  }
}

export async function exists(uri: Uri): Promise<boolean> {
  const isOpen = workspace.textDocuments.some(
    (document) => document.uri.toString() === uri.toString() && uri.scheme !== "file",
  );
  return (
    (isOpen && !uri.authority) ||
    uri.scheme === "vscode-notebook-cell" ||
    workspace.fs.stat(uri).then(
      () => true,
      () => false,
    )
  );
}

async function existing(uris: Uri[]): Promise<Uri[]> {
  const found = await Promise.all(uris.map(exists));
  return uris.filter((_, index) => found[index]);
}

async function oneOf(uris: Uri[]): Promise<Uri | undefined> {
  if (uris.length < 2) return uris[0];
  const choice = await window.showQuickPick(
    uris.map((uri) => ({ label: nameOf(uri), uri })),
    { title: "Which file is meant?" },
  );
  if (!choice) throw new Dismissed();
  return choice.uri;
}

/** False also for a path that a symbolic link leads out of it, and for one in `.git`, where a file may be run as a hook. */
async function isInWorkspace(uri: Uri): Promise<boolean> {
  const folder = workspace.getWorkspaceFolder(uri)?.uri;
  if (!folder || /\/\.git\//i.test(uri.path.slice(folder.path.length))) return false;
  if (uri.scheme !== "file") return !(await passesLink(uri, folder));
  const real = (path: string): Promise<string> =>
    realpath(path).catch(() => (dirname(path) === path ? path : real(dirname(path))));
  const within = relative(await real(folder.fsPath), await real(uri.fsPath));
  return !isAbsolute(within) && !/^\.\.(?:[\\/]|$)|(?:^|[\\/])\.git(?:[\\/]|$)/i.test(within);
}

/** On another machine the editor can say that there is a link, but not where it leads. */
async function passesLink(uri: Uri, folder: Uri): Promise<boolean> {
  if (uri.path.length <= folder.path.length) return false;
  const type = await workspace.fs.stat(uri).then(
    (stat) => stat.type,
    () => FileType.Unknown,
  );
  return (type & FileType.SymbolicLink) !== 0 || passesLink(Uri.joinPath(uri, ".."), folder);
}
