// What clients know of the privacy policy. docs/privacy.md describes it.
import { RequestType } from "vscode-languageserver-protocol";
import type { Message } from "./chat-schemas";
import type { Problem } from "../base/errors";

/** What a model reads in place of a credential. It must never be written into a file. */
export const MASK = "[MASKED_SECRET]";

export interface Screened {
  message: Message;
  /** A sentence for each thing that was left out or masked. */
  withheld: string[];
}

/** The message as a model would get it, for a client that shows or stores it first. */
export const Screen = new RequestType<{ message: Message }, Screened, Problem>("pilotlight/screen");
/** Why the model must not see this document even if the user attaches it, or null. */
export const GetSecrecy = new RequestType<{ uri: string; text: string }, string | null, Problem>("pilotlight/secrecy");
