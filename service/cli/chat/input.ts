// Where a question comes from: a pipe, a file or the keyboard.
import { existsSync, fstatSync, readlinkSync } from "node:fs";
import type { Interface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import type { MessageConnection } from "vscode-languageserver-protocol";
import { PilotlightError } from "../../base/errors";
import { MESSAGE_CHARACTERS_MAX } from "../../protocol/limits";
import { GetSecrecy } from "../../protocol/privacy";

/** Lines that come closer together than this were pasted. */
const PASTE_GAP_MS = 30;
const STDIN_LINK = "/proc/self/fd/0";

/** A paste is one question, which ends with the first Enter that nothing follows. */
export function questionsFrom(lines: Interface): AsyncGenerator<string> {
  // Lines are kept from here on, so what is typed while the service starts is not lost.
  return joined(lines, lines[Symbol.asyncIterator]());
}

async function* joined(lines: Interface, reader: AsyncIterator<string>): AsyncGenerator<string> {
  let held: string[] = [];
  let next = reader.next();
  for (;;) {
    const read = await (held.length > 0 && lines.line === "" ? Promise.race([next, delay(PASTE_GAP_MS)]) : next);
    if (read && !read.done) {
      held.push(read.value);
      next = reader.next();
      continue;
    }
    if (held.length > 0) yield held.join("\n");
    held = [];
    if (read) return;
  }
}

/** With `< FILE`, Linux tells which file it is, so that it can be judged by its name. */
export async function checkInputFile(connection: MessageConnection): Promise<void> {
  if (!fstatSync(0).isFile() || !existsSync(STDIN_LINK)) return;
  const path = readlinkSync(STDIN_LINK);
  const reason = await connection.sendRequest(GetSecrecy, { uri: pathToFileURL(path).href, text: "" });
  if (reason) throw badInput(`is ${path}, which the model never sees, because ${reason}`, "Ask without it.");
}

export async function readInput(): Promise<string> {
  let input = "";
  for await (const chunk of process.stdin.setEncoding("utf8") as AsyncIterable<string>) {
    input += chunk;
    if (input.length > MESSAGE_CHARACTERS_MAX) {
      throw badInput(`is longer than ${MESSAGE_CHARACTERS_MAX} characters`, "Pipe in only the part that matters.");
    }
  }
  if (/[\0\uFFFD]/.test(input)) throw badInput("is not UTF-8 text", "Convert it first.");
  return input;
}

export function badInput(fault: string, remedy: string): PilotlightError {
  return new PilotlightError("bad-argument", { problem: `The input ${fault}.`, remedy });
}
