import { win32 } from "node:path";
import { runNvidiaSmi, shortBusId } from "../../../engine/nvidia-smi";
import { type CardProcess, type CardReading, COMPUTE_BYTES_MIN, fieldOf, parseBytes } from "./reading";

/** Where the stores install games, and what Unreal calls them. */
const GAME_PATH = /\\(steamapps|Epic Games|XboxGames|GOG Games|EA Games|Riot Games|Games)\\|-Shipping\.exe$/i;
/** In place of the name of a system process on Windows, and of one outside a container. */
const NO_NAME = /^\[?(Insufficient Permissions|Not Found|N\/A|-)?\]?$/;

/** Not --query-compute-apps: it leaves out games, and lists browsers with no sign that they also draw. */
export async function readNvidia(): Promise<CardReading[]> {
  return parseNvidiaReport(await runNvidiaSmi(["-q", "-d", "MEMORY,PIDS"]));
}

export function parseNvidiaReport(report: string): CardReading[] {
  return report
    .split(/^GPU (?=[\dA-F]+:)/im)
    .slice(1)
    .map((card) => {
      const [memory = "", ...processes] = card.split(/^(?=[ \t]*Process ID[ \t]*:)/m);
      const frameBuffer = memory.slice(memory.indexOf("FB Memory Usage"));
      const [usedBytes, freeBytes] = ["Used", "Free"].map((key) => parseBytes(fieldOf(frameBuffer, key)));
      return {
        busId: shortBusId(/^\S+/.exec(card)?.[0] ?? ""),
        usedBytes,
        // Its own total includes what the driver reserves, which nobody can use.
        totalBytes: usedBytes === undefined || freeBytes === undefined ? undefined : usedBytes + freeBytes,
        processes: processes.filter((entry) => entry.trim() !== "").map(parseProcess),
        listsWindows: /^[ \t]*Name[ \t]*:[ \t]*[A-Z]:\\Windows\\/im.test(card),
      };
    });
}

function parseProcess(entry: string): CardProcess {
  const pid = Number(fieldOf(entry, "Process ID"));
  // A game under Wine has a Windows path too. On Linux, arguments may follow.
  const given = fieldOf(entry, "Name") ?? "";
  const path = /^[A-Z]:\\.*?\.exe\b/i.exec(given)?.[0] ?? given.replace(/ -.*/, "");
  const isNamed = !NO_NAME.test(path);
  const bytes = parseBytes(fieldOf(entry, "Used GPU Memory"));
  // With neither a size nor a name, it may as well be Windows itself.
  const mayBeJob = bytes === undefined ? isNamed : bytes >= COMPUTE_BYTES_MIN;
  return {
    pid,
    name: (isNamed && win32.basename(path)) || `process ${pid}`,
    bytes,
    isCompute: mayBeJob && /^(M|C|M\+C)$/.test(fieldOf(entry, "Type") ?? ""),
    isGame: GAME_PATH.test(path),
  };
}
