// The `pilotlight` command for someone with only the extension: a script that runs ours on the editor's own runtime.
import { mkdir, readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { type ExtensionContext, window } from "vscode";
import { messageOf } from "../../service/base/errors";
import { LAUNCHER } from "./launcher";

const HEADER = LAUNCHER.header;
const PATH = join(homedir(), ".local", "bin", LAUNCHER.name);

function scriptFor(context: ExtensionContext): string {
  return LAUNCHER.script(process.execPath, context.asAbsolutePath("dist/cli.js"));
}

const readInstalled = (): Promise<string | undefined> => readFile(PATH, "utf8").catch(() => undefined);
const isOnPath = (): boolean => process.env.PATH?.split(delimiter).includes(dirname(PATH)) ?? false;

async function write(context: ExtensionContext): Promise<void> {
  const { default: writeFileAtomic } = await import("write-file-atomic");
  await mkdir(dirname(PATH), { recursive: true });
  await writeFileAtomic(PATH, scriptFor(context), { mode: 0o755 });
}

export async function installShellCommand(context: ExtensionContext): Promise<void> {
  if ((await readInstalled())?.startsWith(HEADER) === false) {
    return void window.showErrorMessage(`${PATH} is another program's. Move it away, and try again.`);
  }
  try {
    await write(context);
  } catch (error) {
    return void window.showErrorMessage(
      `${PATH} cannot be written (${messageOf(error)}). Check its folder's permissions.`,
    );
  }
  if (isOnPath()) return void window.showInformationMessage(`Installed ${PATH}. Try: pilotlight yield -- COMMAND`);
  context.environmentVariableCollection.append("PATH", delimiter + dirname(PATH));
  void window.showInformationMessage(
    `Installed ${PATH}. New terminals in this editor will find it. For others, add ${dirname(PATH)} to your PATH.`,
  );
}

/** An update moves the extension to a new folder, and may move the editor too. */
export async function refreshShellCommand(context: ExtensionContext): Promise<void> {
  const installed = await readInstalled();
  context.environmentVariableCollection.clear();
  if (!installed?.startsWith(HEADER)) return;
  if (!isOnPath()) context.environmentVariableCollection.append("PATH", delimiter + dirname(PATH));
  if (installed !== scriptFor(context)) await write(context);
}
