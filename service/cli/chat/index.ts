import { fstatSync } from "node:fs";
import { createInterface } from "node:readline";
import { CancellationTokenSource } from "vscode-languageserver-protocol";
import { hasCode, PilotlightError, problemOf } from "../../base/errors";
import { describeReport } from "../../client/wording";
import { fromResponseError } from "../../protocol/messages";
import { printJson } from "../output";
import { withService } from "../service-client";
import { Conversation } from "./conversation";
import { type Flags, startOf } from "./flags";
import { badInput, checkInputFile, questionsFrom, readInput } from "./input";
import { warn } from "./printing";
import type { StoredChat } from "./stored";

const INTERRUPTED_EXIT_CODE = 130;

export async function chat(words: string[], flags: Flags): Promise<void> {
  const prompt = words.join(" ");
  const start = await startOf(flags);
  if (process.stdin.isTTY && prompt === "" && !flags.json) return converse(start, flags);

  const input = process.stdin.isTTY ? "" : await readInput();
  if (prompt === "" && input.trim() === "") throw badInput("is empty", "Give a prompt, or pipe one in.");
  if (input === "" && fstatSync(0).isFIFO()) warn("Nothing was piped in.");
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
  const answer = await withService(async (connection) => {
    await checkInputFile(connection);
    const conversation = await Conversation.open(connection, start, flags);
    return conversation.ask({ role: "user", text: prompt || input, attachments }, stop.token);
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

async function converse(start: StoredChat, flags: Flags): Promise<void> {
  const lines = createInterface({ input: process.stdin, output: process.stdout, prompt: "> " });
  const questions = questionsFrom(lines);
  let stop: CancellationTokenSource | undefined;
  lines.on("SIGINT", () => {
    if (stop) stop.cancel();
    else if (lines.line === "") lines.close();
    else for (const name of ["e", "u"]) lines.write("", { ctrl: true, name }); // to the line's end, and delete it
  });
  console.log("Ctrl+C stops an answer, and Ctrl+D leaves.");

  await withService(async (connection) => {
    const conversation = await Conversation.open(connection, start, flags);
    lines.prompt();
    for await (const text of questions) {
      if (text.trim() !== "") {
        stop = new CancellationTokenSource();
        try {
          const answer = await conversation.ask({ role: "user", text }, stop.token);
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
