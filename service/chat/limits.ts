import { PilotlightError } from "../base/errors";
import { type ChatParams, type Message, resultsIn } from "../protocol/chat";
import { MESSAGE_CHARACTERS_MAX } from "../protocol/limits";

/** Throws unless the conversation ends in a question or a tool's result, and nothing in it is too long. */
export function checkQuestion({ messages, tools = [], toolChoice }: ChatParams): void {
  const question = messages.at(-1);
  if (
    question?.role !== "user" ||
    (question.text.trim() === "" && !question.attachments?.length && resultsIn(question).length === 0)
  ) {
    throw new PilotlightError("bad-argument", {
      problem: "There is no question.",
      remedy: "End the messages with one of the user's that is not empty.",
    });
  }
  for (const message of messages) checkLength(message);
  if (new Set(tools.map(({ name }) => name)).size < tools.length)
    throw new PilotlightError("bad-argument", { problem: "Two tools have the same name.", remedy: "Rename one." });
  if (toolChoice === "required" && tools.length === 0)
    throw new PilotlightError("bad-argument", {
      problem: "A call is required, but there are no tools.",
      remedy: "Offer one.",
    });
  checkCharacters("The tools have", JSON.stringify(tools).length);
}

export function checkLength({ text, attachments = [], parts = [] }: Message): void {
  const texts = [...attachments, ...parts].map((each) => ("text" in each ? each.text : JSON.stringify(each.input)));
  checkCharacters(
    "A message has",
    texts.reduce((sum, { length }) => sum + length, text.length),
  );
}

function checkCharacters(subject: string, characters: number): void {
  if (characters <= MESSAGE_CHARACTERS_MAX) return;
  throw new PilotlightError("request-too-large", {
    problem: `${subject} ${characters} characters, and the limit is ${MESSAGE_CHARACTERS_MAX}.`,
    remedy: "Send only the part that matters.",
  });
}
