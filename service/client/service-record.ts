// What the latest service says of itself, in the private run folder. It stays when that service ends.
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { isDiskFull } from "../base/errors";
import { type Home, SOCKET_NAME } from "../base/home";
import { isPrivate } from "../base/private-folders";

export interface ServiceRecord {
  pid: number;
  socket: string;
  /** Its service.js, for a client whose own has been removed by an update. */
  program: string;
}

const pathIn = (home: Home): string => join(home.runFolder, "service.json");
const stopMarkerIn = (home: Home): string => join(home.runFolder, "stopped");

export function readRecord(home: Home): ServiceRecord | undefined {
  try {
    const { pid, socket, program } = JSON.parse(readFileSync(pathIn(home), "utf8")) as Record<string, unknown>;
    const isValid = typeof pid === "number" && pid > 0 && typeof socket === "string" && typeof program === "string";
    return isValid ? { pid, socket, program } : undefined;
  } catch {
    return undefined;
  }
}

/** Only the holder of the start lock writes. On a full disk, a service at the usual address does without. */
export function writeRecord(home: Home, record: ServiceRecord): void {
  const path = pathIn(home);
  rmSync(stopMarkerIn(home), { force: true });
  // The old record's room is enough for the new one.
  rmSync(path, { force: true });
  try {
    writeFileSync(`${path}.new`, JSON.stringify(record), { mode: 0o600 });
    renameSync(`${path}.new`, path);
  } catch (error) {
    if (!isDiskFull(error) || record.socket !== home.socket) throw error;
  }
}

/** A file, since a last message can be lost when it reaches a busy client together with the socket's close. */
export function recordStop(home: Home): void {
  try {
    writeFileSync(stopMarkerIn(home), "");
  } catch {
    // The service must end even if its folder has gone.
  }
}

/** Whether the latest service was told to end, and did not crash. */
export function wasStopped(home: Home): boolean {
  return existsSync(stopMarkerIn(home));
}

/** Where a service of this user's may be listening. The run folder must have been checked. */
export function addressOf(home: Home, platform: NodeJS.Platform = process.platform): string | undefined {
  if (home.socket === join(home.runFolder, SOCKET_NAME)) return home.socket;
  const record = readRecord(home);
  // Anyone can list the pipes, and take a name once its owner has gone.
  if (platform === "win32") return record && isOwnProcess(record.pid) ? record.socket : undefined;
  return [record?.socket, home.socket].find((socket) => socket && isPrivate(dirname(socket)));
}

function isOwnProcess(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
