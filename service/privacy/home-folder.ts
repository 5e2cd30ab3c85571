// The user's home on the machine that holds a project. No editor says where a remote one is.
import { homedir } from "node:os";
import { URI, Utils } from "vscode-uri";
import { type Disk, foldersAbove, textReader } from "./files";

const HOME_PATH = /^(\/root|(\/\w:)?\/(home|Users)\/[^/]+)$/;
/** On macOS and on Windows. */
const USERS_FOLDERS = ["/Users", "/c:/Users"];

export async function homeFolderFor(project: URI, remote: Disk | undefined): Promise<URI | undefined> {
  if (project.scheme === "file") return URI.file(homedir());
  const around = [...foldersAbove(project), project].find(({ path }) => HOME_PATH.test(path));
  if (!remote) return around;
  return (await homeOfReader(project, remote)) ?? around ?? (await homeWithEditorServer(project, remote));
}

/** On Linux, /proc/self is the editor's server, which reads the file for us and runs as the user. */
async function homeOfReader(project: URI, remote: Disk): Promise<URI | undefined> {
  const read = textReader(remote);
  const [status = "", accounts = ""] = await Promise.all(
    ["/proc/self/status", "/etc/passwd"].map((path) => read(project.with({ path }))),
  );
  const userId = /^Uid:\s+(\d+)/m.exec(status)?.[1];
  const account = accounts.split("\n").find((line) => userId !== undefined && line.split(":")[2] === userId);
  const path = account?.split(":")[5];
  return path ? project.with({ path }) : undefined;
}

/** The server is installed in its user's home. */
async function homeWithEditorServer(project: URI, remote: Disk): Promise<URI | undefined> {
  const list = (folder: URI): ReturnType<Disk["list"]> => remote.list(folder).catch(() => undefined);
  for (const path of USERS_FOLDERS) {
    const users = project.with({ path });
    for (const { name } of (await list(users)) ?? []) {
      if (await list(Utils.joinPath(users, name, ".vscode-server"))) return Utils.joinPath(users, name);
    }
  }
  return undefined;
}
