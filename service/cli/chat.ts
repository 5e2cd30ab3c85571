import { randomUUID } from "node:crypto";
import { existsSync, fstatSync, readlinkSync } from "node:fs";
import { createInterface, type Interface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { CancellationTokenSource, type MessageConnection } from "vscode-languageserver-protocol";
import { hasCode, PilotlightError, problemOf } from "../base/errors";
import { describeOmissions, describeOutage, describeReport } from "../client/wording";
import { Chat, type ChatAnswer, ChatProgress, type Message, type Progress } from "../protocol/chat";
import { MESSAGE_CHARACTERS_MAX } from "../protocol/limits";
import { fromResponseError, GetStatus } from "../protocol/messages";
import { GetSecrecy } from "../protocol/privacy";
import { printJson } from "./output";
import { sendServerKeys } from "./server-keys";
import { withService } from "./service-client";

const INTERRUPTED_EXIT_CODE = 130;
/** Lines that come closer together than this were pasted. */
const PASTE_GAP_MS = 30;
const STDIN_LINK = "/proc/self/fd/0";

interface Flags {
  json?: boolean;
  think?: boolean;
}

export async function chat(words: string[], flags: Flags): Promise<void> {
  const prompt = words.join(" ");
  if (process.stdin.isTTY && prompt === "" && !flags.json) return converse(flags);

  const input = process.stdin.isTTY ? "" : await readInput();
  if (prompt === "" && input.trim() === "") throw badInput("is empty", "Give a prompt, or pipe one in.");
  if (input === "" && fstatSync(0).isFIFO()) console.error("pilotlight: warning: Nothing was piped in.");
  // The end of a log matters most, and a short input is kept whole anyway.
  const attachments =
    prompt && input.trim() ? [{ label: "Input", text: input, focusLine: input.split("\n").length }] : [];
  const stop = new CancellationTokenSource();
  process.once("SIGINT", () => stop.cancel());
  let writeError: Error | undefined;
  process.stdout.on("error", (error: Error) => {
    stop.cancel();
    if (!hasCode(error, "EPIPE")) writeError = error; // that one only means that `head` has seen enough
  });
  const messages: Message[] = [{ role: "user", text: prompt || input, attachments }];
  const answer = await withService(async (connection) => {
    await checkInputFile(connection);
    return ask(connection, randomUUID(), messages, flags, stop);
  });
  if (writeError) {
    throw new PilotlightError("bad-argument", {
      problem: `The answer could not be written (${writeError.message}).`,
      remedy: "Send it elsewhere.",
    });
  }
  if (flags.json) printJson(answer);
  if (answer.ending === "stopped") process.exitCode = INTERRUPTED_EXIT_CODE;
}

async function converse(flags: Flags): Promise<void> {
  const lines = createInterface({ input: process.stdin, output: process.stdout, prompt: "> " });
  const id = randomUUID();
  const messages: Message[] = [];
  let stop: CancellationTokenSource | undefined;
  lines.on("SIGINT", () => {
    if (stop) stop.cancel();
    else if (lines.line === "") lines.close();
    else for (const name of ["e", "u"]) lines.write("", { ctrl: true, name }); // to the line's end, and delete it
  });
  console.log("Ctrl+C stops an answer, and Ctrl+D leaves.");

  await withService(async (connection) => {
    lines.prompt();
    for await (const text of questionsFrom(lines)) {
      if (text.trim() !== "") {
        const question: Message = { role: "user", text };
        stop = new CancellationTokenSource();
        try {
          const answer = await ask(connection, id, [...messages, question], flags, stop);
          messages.push(question, { role: "assistant", text: answer.text });
          if (answer.report) console.error(`(${describeReport(answer.report)})\n`);
        } catch (error) {
          const { code, problem, remedy } = problemOf(fromResponseError(error));
          if (code === "service-unavailable") throw error;
          console.error(`pilotlight: ${problem} ${remedy}`);
        }
        stop = undefined;
      }
      lines.prompt();
    }
  }).finally(() => lines.close());
}

/** A paste is one question, which ends with the first Enter that nothing follows. */
async function* questionsFrom(lines: Interface): AsyncGenerator<string> {
  const reader = lines[Symbol.asyncIterator]();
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

async function ask(
  connection: MessageConnection,
  id: string,
  messages: Message[],
  { json, think }: Flags,
  stop: CancellationTokenSource,
): Promise<ChatAnswer> {
  let wasPaused = false;
  const print = ({ text, thinking, paused }: Progress): void => {
    if (paused && !wasPaused) console.error(`\npilotlight: ${paused} The answer goes on when the GPU is back.`);
    wasPaused = paused !== undefined;
    if (json) return;
    process.stderr.write(harmless(thinking));
    process.stdout.write(harmless(text));
  };
  connection.onNotification(ChatProgress, print);
  await sendServerKeys(connection);
  const params = { id, messages, thinking: think, folder: pathToFileURL(".").href };
  const answer = await connection.sendRequest(Chat, params, stop.token);
  if (!answer.text.endsWith("\n")) print({ text: "\n", thinking: "" });
  // A stopped answer may be the service's last word.
  const outage = answer.ending !== "stopped" && describeOutage((await connection.sendRequest(GetStatus)).roles.chat);
  for (const warning of [...describeOmissions(answer), ...(outage ? [outage] : [])]) {
    console.error(`pilotlight: warning: ${warning}`);
  }
  return answer;
}

/** A model's escape sequences must not drive the terminal. */
function harmless(text: string): string {
  return text.replaceAll(/[^\P{Cc}\n\t]/gu, "");
}

/** With `< FILE`, Linux tells which file it is, so that it can be judged by its name. */
async function checkInputFile(connection: MessageConnection): Promise<void> {
  if (!fstatSync(0).isFile() || !existsSync(STDIN_LINK)) return;
  const path = readlinkSync(STDIN_LINK);
  const reason = await connection.sendRequest(GetSecrecy, { uri: pathToFileURL(path).href, text: "" });
  if (reason) throw badInput(`is ${path}, which the model never sees, because ${reason}`, "Ask without it.");
}

async function readInput(): Promise<string> {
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

function badInput(fault: string, remedy: string): PilotlightError {
  return new PilotlightError("bad-argument", { problem: `The input ${fault}.`, remedy });
}
