// What clients know of the privacy policy. docs/privacy.md describes it.
import type { Message } from "./chat-schemas";
import { request } from "./declare";

/** What a model reads in place of a credential. It must never be written into a file. */
export const MASK = "[MASKED_SECRET]";

export interface Screened {
  message: Message;
  /** A sentence for each thing that was left out or masked. */
  withheld: string[];
}

/** The message as a model would get it, for a client that shows or stores it first. */
export const Screen = request("pilotlight/screen").returning<Screened>();
/** Why the model must not see this document even if the user attaches it, or null. */
export const GetSecrecy = request("pilotlight/secrecy").returning<string | null>();
