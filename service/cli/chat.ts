import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { CancellationTokenSource, type MessageConnection } from "vscode-languageserver-protocol";
import {
  Chat,
  type ChatAnswer,
  ChatProgress,
  type Delta,
  type Message,
  MESSAGE_CHARACTERS_MAX,
} from "../protocol/chat";
import { PilotlightError, problemOf } from "../protocol/errors";
import { describeOmissions, describeReport } from "../protocol/format";
import { fromResponseError } from "../protocol/messages";
import { printJson } from "./output";
import { withService } from "./service-client";

const INTERRUPTED_EXIT_CODE = 130;

interface Flags {
  json?: boolean;
  think?: boolean;
}

export async function chat(words: string[], flags: Flags): Promise<void> {
  const prompt = words.join(" ");
  if (process.stdin.isTTY && prompt === "") return converse(flags);

  const input = process.stdin.isTTY ? "" : await readInput();
  // The end of a log matters most, and a short input is kept whole anyway.
  const attachments =
    prompt && input.trim() ? [{ label: "Input", text: input, focusLine: input.split("\n").length }] : [];
  const stop = new CancellationTokenSource();
  process.once("SIGINT", () => stop.cancel());
  process.stdout.on("error", () => stop.cancel()); // as when `head` has seen enough
  const messages: Message[] = [{ role: "user", text: prompt || input, attachments }];
  const answer = await withService((connection) => ask(connection, randomUUID(), messages, flags, stop));
  if (flags.json) printJson(answer);
  if (answer.ending === "stopped") process.exitCode = INTERRUPTED_EXIT_CODE;
}

async function converse(flags: Flags): Promise<void> {
  const lines = createInterface({ input: process.stdin, output: process.stdout, prompt: "> " });
  const id = randomUUID();
  const messages: Message[] = [];
  let stop: CancellationTokenSource | undefined;
  lines.on("SIGINT", () => (stop ? stop.cancel() : lines.close()));
  console.log("Ctrl+C stops an answer, and Ctrl+D leaves.");

  await withService(async (connection) => {
    lines.prompt();
    for await (const text of lines) {
      if (text.trim() !== "") {
        const question: Message = { role: "user", text };
        stop = new CancellationTokenSource();
        try {
          const answer = await ask(connection, id, [...messages, question], { ...flags, json: false }, stop);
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

async function ask(
  connection: MessageConnection,
  id: string,
  messages: Message[],
  { json, think }: Flags,
  stop: CancellationTokenSource,
): Promise<ChatAnswer> {
  const print = ({ text, thinking }: Delta): void => {
    if (json) return;
    process.stderr.write(harmless(thinking));
    process.stdout.write(harmless(text));
  };
  connection.onNotification(ChatProgress, print);
  const answer = await connection.sendRequest(Chat, { id, messages, thinking: think }, stop.token);
  if (!answer.text.endsWith("\n")) print({ text: "\n", thinking: "" });
  for (const omission of describeOmissions(answer)) console.error(`pilotlight: warning: ${omission}`);
  return answer;
}

/** A model's escape sequences must not drive the terminal. */
function harmless(text: string): string {
  return text.replaceAll(/[^\P{Cc}\n\t]/gu, "");
}

async function readInput(): Promise<string> {
  let input = "";
  for await (const chunk of process.stdin.setEncoding("utf8") as AsyncIterable<string>) {
    input += chunk;
    if (input.length > MESSAGE_CHARACTERS_MAX)
      throw badInput(`is longer than ${MESSAGE_CHARACTERS_MAX} characters`, "Pipe in only the part that matters.");
  }
  if (input.includes("\0")) throw badInput("is not UTF-8 text", "Convert it first.");
  return input;
}

function badInput(fault: string, remedy: string): PilotlightError {
  return new PilotlightError("bad-argument", { problem: `The input ${fault}.`, remedy });
}
