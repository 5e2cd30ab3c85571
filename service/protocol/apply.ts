// Putting a block of an answer into a file. docs/protocol.md describes it for other clients.
import { request } from "./declare";
import type { ParsedParams } from "./schemas";

/** Of the file and of the block. It is also the most that can be attached to a question. */
export const APPLY_CHARACTERS_MAX = 1_000_000;

export type ApplyParams = ParsedParams<"pilotlight/applyCode">;

/** The file as it should be, or a clause that says why there is no right edit. */
export type ApplyResult = { text: string; usedModel: boolean } | { refusal: string };

export const ApplyCode = request("pilotlight/applyCode").returning<ApplyResult>();

/** An answer's first fenced block. With `mayHoldFences`, all from its first fence to its last. */
export function codeIn(answer: string, mayHoldFences: boolean): string | undefined {
  const pattern = mayHoldFences ? /^(`{3,}).*\n([^]*)^\1`* *$/m : /^(`{3,}).*\n([^]*?)^\1`* *$/m;
  return pattern.exec(answer.replaceAll("\r\n", "\n"))?.[2];
}
