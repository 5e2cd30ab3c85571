import { open } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { setTimeout as delay } from "node:timers/promises";
import { hasCode, messageOf, PilotlightError } from "../base/errors";
import { findHome } from "../base/home";

/** A watcher would miss a folder that is not there yet, and on Windows the writes to a file that stays open. */
const POLL_MS = 250;
const NEWLINE = 0x0a;

/** How far one file has been read. */
interface Position {
  inode: number;
  offset: number;
}

export async function logs({ lines, follow }: { lines: string; follow?: boolean }): Promise<void> {
  const count = countOf(lines);
  const { log } = findHome();
  const start = await readOn(log);
  if (!start) console.error(`There is no log yet. The service will write it to ${log}.`);

  async function* output(): AsyncGenerator<Buffer> {
    if (start) yield lastLines(start.bytes, count);
    let position = start?.position;
    while (follow) {
      await delay(POLL_MS);
      const more = await readOn(log, position);
      position = more?.position;
      if (more?.bytes.length) yield more.bytes;
    }
  }
  await pipeline(output, process.stdout, { end: false }).catch((error: unknown) => {
    // A reader such as `head` has had enough.
    if (!hasCode(error, "EPIPE", "EOF")) throw error;
  });
}

function countOf(lines: string): number {
  if (lines === "all") return Infinity;
  if (/^\d+$/.test(lines)) return Number(lines);
  throw new PilotlightError("bad-argument", {
    problem: `"${lines}" is not a number of lines.`,
    remedy: "Give a whole number, or all.",
  });
}

function lastLines(bytes: Buffer, count: number): Buffer {
  let start = bytes.length;
  for (let taken = 0; taken < count && start > 0; taken++) {
    start = bytes.subarray(0, start - 1).lastIndexOf(NEWLINE) + 1;
  }
  return bytes.subarray(start);
}

/** What follows `from`, or all of a log that has been started afresh. Undefined if there is none. */
async function readOn(path: string, from?: Position): Promise<{ bytes: Buffer; position: Position } | undefined> {
  try {
    await using handle = await open(path);
    const { ino, size } = await handle.stat();
    const offset = from?.inode === ino && from.offset <= size ? from.offset : 0;
    const { buffer, bytesRead } = await handle.read(Buffer.alloc(size - offset), 0, size - offset, offset);
    return { bytes: buffer.subarray(0, bytesRead), position: { inode: ino, offset: offset + bytesRead } };
  } catch (error) {
    if (hasCode(error, "ENOENT")) return undefined;
    throw new PilotlightError("store-unusable", {
      problem: `${path} cannot be read (${messageOf(error)}).`,
      remedy: "Let yourself read it, or delete it so that the next service starts another.",
    });
  }
}
