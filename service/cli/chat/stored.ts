// The terminal's last conversation, for --continue. All of its text has passed the privacy policy.
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import writeFileAtomic from "write-file-atomic";
import * as z from "zod";
import { messageOf, PilotlightError } from "../../base/errors";
import { findHome } from "../../base/home";
import { type Message, messageSchema } from "../../protocol/chat-schemas";
import { warn } from "./printing";

/** More than the largest contexts hold. */
const CHARACTERS_MAX = 4_000_000;
const MESSAGES_MAX = 2000;

const storedSchema = z.object({
  /** The same in each command, so that the service finds its cached state. */
  id: z.string(),
  messages: z.array(messageSchema),
  project: z.string().optional(),
  model: z.string().optional(),
  system: z.string().optional(),
});
export type StoredChat = z.infer<typeof storedSchema>;

export function loadChat(): StoredChat {
  const path = findHome().terminalChat;
  try {
    return storedSchema.parse(JSON.parse(readFileSync(path, "utf8")));
  } catch {
    throw new PilotlightError("bad-argument", {
      problem: existsSync(path)
        ? `The last conversation, in ${path}, cannot be read.`
        : "There is no conversation to continue.",
      remedy: "Start one without --continue.",
    });
  }
}

/** A failure does not spoil the answer that has just been given. */
export function saveChat(chat: StoredChat): void {
  const path = findHome().terminalChat;
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileAtomic.sync(path, JSON.stringify({ ...chat, messages: latestOf(chat.messages) }), { mode: 0o600 });
  } catch (error) {
    warn(`This conversation could not be stored for --continue (${messageOf(error)}).`);
  }
}

/** Whole turns, and the last in any case. */
function latestOf(messages: Message[]): Message[] {
  let characters = 0;
  const lastLeftOut = messages.findLastIndex(
    (message, index) =>
      (characters += JSON.stringify(message).length) > CHARACTERS_MAX || messages.length - index > MESSAGES_MAX,
  );
  const firstQuestion = messages.findIndex(({ role }, index) => index > lastLeftOut && role === "user");
  return messages.slice(firstQuestion < 0 ? -2 : firstQuestion);
}
