// A job in WSL shares its card with an editor on Windows, whose service is behind a pipe that Linux cannot open.
import { spawn } from "node:child_process";
import { dirname } from "node:path";
import {
  createMessageConnection,
  type MessageConnection,
  StreamMessageReader,
  StreamMessageWriter,
} from "vscode-languageserver-protocol/node";
import which from "which";
import { FocusChanged, Initialize } from "../protocol/messages";

/** The extension installs its command in a folder that may not be on the PATH. */
const BRIDGE = String.raw`set PATH=%PATH%;%USERPROFILE%\.local\bin& pilotlight lsp`;

/** Undefined outside WSL. */
export function windowsShell(): string | undefined {
  return (process.env.WSL_DISTRO_NAME && which.sync("cmd.exe", { nothrow: true })) || undefined;
}

/** Talks to Windows' service through its own `pilotlight lsp`, until `converse` or that program ends. */
export async function withWindowsService(converse: (connection: MessageConnection) => Promise<void>): Promise<void> {
  const shell = windowsShell() ?? "cmd.exe";
  // cmd.exe refuses a Linux folder, and looks in its working folder first.
  const bridge = spawn(shell, ["/d", "/c", BRIDGE], { cwd: dirname(shell), stdio: ["pipe", "pipe", "ignore"] });
  bridge.stdin.on("error", () => undefined);
  const ended = new Promise((resolve) => bridge.on("error", resolve).on("close", resolve));
  const connection = createMessageConnection(
    new StreamMessageReader(bridge.stdout),
    new StreamMessageWriter(bridge.stdin),
  );
  connection.listen();
  const initializeAndConverse = async (): Promise<void> => {
    // This process's id means nothing on Windows.
    await connection.sendRequest(Initialize, { processId: null, capabilities: {}, initializationOptions: {} });
    // A client that has initialized counts as a focused window, which would keep the model from sleeping early.
    await connection.sendNotification(FocusChanged, { focused: false });
    await converse(connection);
  };
  try {
    await Promise.race([initializeAndConverse(), ended]);
  } finally {
    connection.dispose();
    bridge.stdin.end();
  }
}
