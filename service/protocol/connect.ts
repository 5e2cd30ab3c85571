// How any client starts or joins the one service.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, statSync } from "node:fs";
import { createConnection, type Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import isOlder from "semver/functions/lt";
import {
  createMessageConnection,
  type MessageConnection,
  SocketMessageReader,
  SocketMessageWriter,
} from "vscode-languageserver-protocol/node";
import { hasCode, PilotlightError } from "./errors";
import { checkRunFolder, createHome, type Home } from "./home";
import { Hello, Stop } from "./messages";
import { VERSION } from "./version";

const START_TIMEOUT_MS = 20_000;
const HELLO_TIMEOUT_MS = 10_000;
const POLL_MS = 20;
const LOG_BYTES_MAX = 1 << 20;

/** Left to itself, V8 lets a heap grow by tens of MiB between collections, which these small ones never need. */
export const SMALL_HEAP = "--optimize-for-size";

/** JSON-RPC over a socket. Pending requests fail when it closes. */
export function rpcOver(socket: Socket): MessageConnection {
  const connection = createMessageConnection(new SocketMessageReader(socket), new SocketMessageWriter(socket));
  connection.onClose(() => connection.dispose());
  return connection;
}

/** A socket to the running service, or null if none listens. */
export async function dial(home: Home): Promise<Socket | null> {
  checkRunFolder(home);
  const socket = createConnection(home.socket);
  try {
    await once(socket, "connect");
    return socket;
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR", "ECONNREFUSED", "ECONNRESET")) return null;
    throw error;
  }
}

/** A fresh socket to a service at least as new as this client, started from `distFolder` if need be. */
export async function connectToService(home: Home, distFolder: string): Promise<Socket> {
  let started: ChildProcess | undefined;
  const deadline = performance.now() + START_TIMEOUT_MS;
  while (performance.now() < deadline && !started?.exitCode) {
    const socket = await joinService(home);
    if (socket) return socket;
    // Exit code 0 means that it gave way to another service, which has since gone.
    if (!started || started.exitCode === 0) started = startService(home, distFolder);
    await delay(POLL_MS);
  }
  throw new PilotlightError("service-unavailable", {
    problem: "The Pilotlight service did not start.",
    remedy: `See ${home.log} for the cause.`,
  });
}

/** Whether a service answers. One that is being killed may still accept a connection. */
export async function isServing(home: Home): Promise<boolean> {
  const socket = await joinService(home);
  socket?.destroy();
  return socket !== null;
}

/** The handshake has a socket of its own, so the caller's is untouched and can carry any LSP client's bytes. */
async function joinService(home: Home): Promise<Socket | null> {
  const greeting = await dial(home);
  if (!greeting) return null;
  const connection = rpcOver(greeting);
  connection.listen();
  greeting.setTimeout(HELLO_TIMEOUT_MS, () => greeting.destroy());
  try {
    const service = await connection.sendRequest(Hello);
    if (!isOlder(service.version, VERSION)) return await dial(home);
    await connection.sendRequest(Stop);
    return null;
  } catch {
    return null; // it was on its way out
  } finally {
    greeting.destroy();
  }
}

function startService(home: Home, distFolder: string): ChildProcess {
  createHome(home);
  const logBytes = statSync(home.log, { throwIfNoEntry: false })?.size ?? 0;
  const log = openSync(home.log, logBytes > LOG_BYTES_MAX ? "w" : "a", 0o600);
  const child = spawn(process.execPath, [SMALL_HEAP, join(distFolder, "service.js")], {
    cwd: home.folder,
    env: { ...process.env, PILOTLIGHT_HOME: home.folder, ELECTRON_RUN_AS_NODE: "1" },
    stdio: ["ignore", log, log],
    detached: true,
    windowsHide: true,
  });
  closeSync(log);
  child.on("error", () => undefined).unref(); // a failed spawn shows as an exit code
  return child;
}
