// How any client starts or joins the one service.
import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync, statSync } from "node:fs";
import { createConnection, type Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import isOlder from "semver/functions/lt";
import type { MessageConnection } from "vscode-languageserver-protocol";
import { hasCode, isDiskFull, PilotlightError } from "../base/errors";
import { checkHome, createHome, type Home } from "../base/home";
import { entryAt, isTrusted } from "../base/private-folders";
import { VERSION } from "../base/version";
import { Hello } from "../protocol/messages";
import { spawnDetached } from "./detached";
import { addressOf, readRecord } from "./service-record";
import { rpcOver } from "./transport";

const START_TIMEOUT_MS = 30_000;
const ANSWER_TIMEOUT_MS = 15_000;
const POLL_MS = 20;
const LOG_BYTES_MAX = 1 << 20;

/** Left to itself, V8 lets a heap grow by tens of MiB between collections, which these small ones never need. */
const SMALL_HEAP = "--optimize-for-size";
/** Each of V8's threads keeps the memory that it last compiled with. */
const ONE_HELPER_THREAD = "--v8-pool-size=1";
/** So that the service can give memory back when it goes idle. */
const COLLECTS_ON_DEMAND = "--expose-gc";
/** Its holder refreshes it, so one this old was left by a service that was killed. */
export const START_LOCK_STALE_MS = 5000;

/** A starting service holds this from before it stops an older one until it listens itself. */
export function startLockOf(home: Home): string {
  return join(home.runFolder, "start.lock");
}

/** A socket to the running service, or null if none listens. */
export async function dial(home: Home): Promise<Socket | null> {
  const address = checkHome(home) ? addressOf(home) : undefined;
  if (address === undefined) return null;
  // Whoever uses it hears of a later error by its close.
  const socket = createConnection(address).on("error", () => undefined);
  try {
    await once(socket, "connect");
    return socket;
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR", "ECONNREFUSED", "ECONNRESET")) return null;
    throw hasCode(error, "EAGAIN") ? notAnswering(home) : error;
  }
}

/**
 * Asks the running service something, on a socket of its own, so that the caller's is untouched and can carry any LSP
 * client's bytes. Undefined if there is none, or it was on its way out.
 */
export async function askService<T>(
  home: Home,
  ask: (connection: MessageConnection) => Promise<T>,
): Promise<T | undefined> {
  const socket = await dial(home);
  if (!socket) return undefined;
  const connection = rpcOver(socket);
  connection.listen();
  socket.setTimeout(ANSWER_TIMEOUT_MS, () => socket.destroy(notAnswering(home)));
  try {
    return await ask(connection);
  } catch {
    if (socket.errored instanceof PilotlightError) throw socket.errored;
    return undefined;
  } finally {
    socket.destroy();
  }
}

/** Undefined if no service answers. One that is being killed may still accept a connection. */
export async function greet(home: Home): Promise<"usable" | "outdated" | undefined> {
  return askService(home, async (connection) => {
    const { version, pid } = await connection.sendRequest(Hello);
    const record = readRecord(home);
    // With its files gone it can start no engine, however new it is.
    const wasRemoved = record?.pid === pid && !existsSync(record.program);
    return wasRemoved || isOlder(version, VERSION) ? "outdated" : "usable";
  });
}

/** A fresh socket to the service, whatever its version, or null if none answers. */
export async function joinRunningService(home: Home): Promise<Socket | null> {
  return (await greet(home)) ? dial(home) : null;
}

/** A fresh socket to a service at least as new as this client, started from `distFolder` with `env` if need be. */
export async function connectToService(
  home: Home,
  distFolder: string,
  env: NodeJS.ProcessEnv = process.env,
): Promise<Socket> {
  const own = join(distFolder, "service.js");
  let started: ChildProcess | undefined;
  const deadline = performance.now() + START_TIMEOUT_MS;
  while (performance.now() < deadline) {
    const hasFailed = Boolean(started?.exitCode);
    const found = await greet(home);
    // An older service is better than none.
    const socket = found && (found === "usable" || hasFailed || !existsSync(own)) && (await dial(home));
    if (socket) return socket;
    if (hasFailed) break;
    // It may have been killed, or have given way to another service that has since gone.
    if (!started || started.exitCode === 0 || started.signalCode) started = startService(home, own, env);
    await delay(POLL_MS);
  }
  throw new PilotlightError("service-unavailable", {
    problem: "The Pilotlight service did not start.",
    remedy: `See ${home.log} for the cause.`,
  });
}

/** After losing the service: whether another has taken its place, as in an update. It starts none. */
export async function hasSuccessor(home: Home): Promise<boolean> {
  for (const deadline = performance.now() + START_TIMEOUT_MS; performance.now() < deadline; await delay(POLL_MS)) {
    const isStarting = Date.now() - (entryAt(startLockOf(home))?.mtimeMs ?? 0) < START_LOCK_STALE_MS;
    if (await greet(home).catch(() => undefined)) return true;
    if (!isStarting) break;
  }
  return false;
}

function startService(home: Home, own: string, env: NodeJS.ProcessEnv): ChildProcess {
  createHome(home);
  const program = existsSync(own) ? own : lastProgram(home);
  const log = openLog(home);
  const child = spawnDetached(
    home,
    [SMALL_HEAP, ONE_HELPER_THREAD, COLLECTS_ON_DEMAND, program],
    ["ignore", log ?? "ignore", log ?? "ignore"],
    env,
  );
  if (log !== undefined) closeSync(log);
  child.on("error", () => undefined).unref(); // a failed spawn shows as an exit code
  return child;
}

/** Undefined if the disk has no room for it. */
function openLog({ log }: Home): number | undefined {
  try {
    const bytes = statSync(log, { throwIfNoEntry: false })?.size ?? 0;
    return openSync(log, bytes > LOG_BYTES_MAX ? "w" : "a", 0o600);
  } catch (error) {
    if (isDiskFull(error)) return undefined;
    throw error;
  }
}

/** An update removes the old version's folder while its windows are still open. */
function lastProgram(home: Home): string {
  const program = readRecord(home)?.program ?? "";
  const entry = entryAt(program);
  if (entry && isTrusted(entry)) return program;
  throw new PilotlightError("service-unavailable", {
    problem: `Pilotlight ${VERSION} has been updated or removed since this program started.`,
    remedy: "Reload the window, or run the command again.",
  });
}

function notAnswering(home: Home): PilotlightError {
  const pid = readRecord(home)?.pid;
  return new PilotlightError("service-unavailable", {
    problem: `The Pilotlight service${pid ? ` (process ${pid})` : ""} is running but does not answer.`,
    remedy: "If it was paused, let it go on. Otherwise kill it; the next request starts a new one.",
  });
}
