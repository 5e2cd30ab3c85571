// What a client may send and set. It needs no validator, so the extension has it from the start.

/** Of one message with its attachments. The largest contexts hold about a million. */
export const MESSAGE_CHARACTERS_MAX = 4_000_000;

/** Twice what the editor's own agent offers at most. */
export const TOOLS_MAX = 256;

/** An API key is what fits in an HTTP header. */
export const KEY_SHAPE = /^[!-~]{1,8192}$/;

/**
 * `merge` finds a block's place. `replace` puts it in the selection's. `fix` does so unless the block is only a part of
 * the selection. `insert` puts it at the cursor.
 */
export const APPLY_MODES = ["merge", "replace", "fix", "insert"] as const;

/** The one command that the service runs. */
export const EDIT_ACCEPTED = "pilotlight.nextEditAccepted";

/** A line costs more than its characters do, so each has a limit. */
export const DOCUMENT_CHARACTERS_MAX = 20_000_000;
export const DOCUMENT_LINES_MAX = 1_000_000;

export function isPastDocumentLimits({ length, lines }: { length: number; lines: number }): boolean {
  return length > DOCUMENT_CHARACTERS_MAX || lines > DOCUMENT_LINES_MAX;
}

/** Shared keys belong to settings.json alone. A client may override the rest for itself. */
export function isShared(key: string): boolean {
  return /\.model$|^(models|engine|idle|cache|server)\./.test(key);
}

/** These may differ by language, and by workspace folder. */
export function isScoped(key: string): boolean {
  return /^(completion|nextEdit)\.(?!model$|disabled)/.test(key);
}

export function isServerAddress(key: string): boolean {
  return /^server\.\w+Url$/.test(key);
}

/** The part of a chat's context that the prompt must leave for the answer. */
export function answerTokensOf(settings: { "chat.maxTokens": number }, contextTokens: number): number {
  return Math.min(settings["chat.maxTokens"], Math.floor(contextTokens / 4));
}
