// Putting a block of an answer into a file. docs/protocol.md describes it for other clients.
import { type Position, RequestType } from "vscode-languageserver-protocol";
import type { Problem } from "../base/errors";

/**
 * `merge` finds the block's place. `replace` puts it in the selection's. `fix` does so unless the block is only a part of
 * the selection. `insert` puts it at the cursor.
 */
export const APPLY_MODES = ["merge", "replace", "fix", "insert"] as const;

/** Of the file and of the block. It is also the most that can be attached to a question. */
export const APPLY_CHARACTERS_MAX = 1_000_000;

export interface ApplyParams {
  uri: string;
  /** The editor's id for the file's language. */
  language?: string;
  /** The file as it is. Empty for a new one. */
  text: string;
  code: string;
  /** The block was marked as a diff. */
  isDiff?: boolean;
  mode: (typeof APPLY_MODES)[number];
  /** What the question was about, and the line where it then started, from 0. */
  selection?: { text: string; line: number };
  cursor?: Position;
  /** The user attached this file, so the model may see it though git ignores it. */
  isChosen?: boolean;
}

/** The file as it should be, or a clause that says why there is no right edit. */
export type ApplyResult = { text: string; usedModel: boolean } | { refusal: string };

export const ApplyCode = new RequestType<ApplyParams, ApplyResult, Problem>("pilotlight/applyCode");

/** An answer's first fenced block. With `mayHoldFences`, all from its first fence to its last. */
export function codeIn(answer: string, mayHoldFences: boolean): string | undefined {
  const pattern = mayHoldFences ? /^(`{3,}).*\n([^]*)^\1`* *$/m : /^(`{3,}).*\n([^]*?)^\1`* *$/m;
  return pattern.exec(answer.replaceAll("\r\n", "\n"))?.[2];
}
