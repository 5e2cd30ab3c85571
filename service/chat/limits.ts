import { PilotlightError } from "../base/errors";
import type { Message } from "../protocol/chat";
import { MESSAGE_CHARACTERS_MAX } from "../protocol/limits";

/** Throws unless the conversation ends in a question, and no message in it is too long. */
export function checkQuestion(messages: Message[]): void {
  const question = messages.at(-1);
  if (question?.role !== "user" || (question.text.trim() === "" && !question.attachments?.length)) {
    throw new PilotlightError("bad-argument", {
      problem: "There is no question.",
      remedy: "End the messages with one of the user's that is not empty.",
    });
  }
  for (const message of messages) checkLength(message);
}

export function checkLength({ text, attachments = [] }: Message): void {
  const characters = attachments.reduce((sum, attachment) => sum + attachment.text.length, text.length);
  if (characters <= MESSAGE_CHARACTERS_MAX) return;
  throw new PilotlightError("request-too-large", {
    problem: `A message has ${characters} characters, and the limit is ${MESSAGE_CHARACTERS_MAX}.`,
    remedy: "Send only the part that matters.",
  });
}
