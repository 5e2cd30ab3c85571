// Search hits as attachments, and which of them are worth sending.
import type { Attachment } from "../../../service/protocol/chat";
import type { Hit } from "../../../service/protocol/search";

const HITS_MAX = 5;
/** At about 3.5 characters to a token, hits get a fifth of the context. */
const HIT_CHARACTERS_PER_CONTEXT_TOKEN = 0.75;
/** About how much of a long file the model gets to see beside them. */
const FILE_CHARACTERS_PER_CONTEXT_TOKEN = 1.2;

/** From 0, and inclusive. */
type Lines = Pick<Hit, "startLine" | "endLine">;

export function labelOf(file: string, { startLine, endLine }: Lines): string {
  return `${file}:${startLine + 1}${endLine > startLine ? `-${endLine + 1}` : ""}`;
}

/** From 0. Undefined for a whole file. */
export function firstLineOf({ label }: Attachment): number | undefined {
  const line = /:(\d+)(?:-\d+)?$/.exec(label)?.[1];
  return line === undefined ? undefined : Number(line) - 1;
}

/** If it must be shortened, its start is kept, which has the signature. */
export function definitionOf(hit: Hit, file: string): Attachment {
  return { label: labelOf(file, hit), text: hit.text, language: hit.language, uri: hit.uri, focusLine: 0 };
}

/** A selection has line numbers and no focus, and a whole file has no line numbers. */
export function isDefinition(attachment: Attachment): boolean {
  return attachment.focusLine !== undefined && firstLineOf(attachment) !== undefined;
}

/** As opposed to a definition that the user has mentioned. */
export function isHit(attachment: Attachment): boolean {
  return attachment.automatic === true && isDefinition(attachment);
}

/** A definition may have moved, or be cut into other pieces, since an earlier search. */
export function isSameDefinition(a: Hit, b: Hit): boolean {
  const overlaps = a.startLine <= b.endLine && b.startLine <= a.endLine;
  return a.uri === b.uri && (overlaps || (a.name !== undefined && a.name === b.name));
}

/** The best that `attached` does not show already, as many as leave room for it. */
export function worthSending(hits: Hit[], attached: Attachment[], contextTokens: number): Hit[] {
  const isShown = (hit: Hit): boolean =>
    attached.some((attachment) => {
      // The list of a file's problems has its address too, but no language.
      if (attachment.uri !== hit.uri || attachment.language === undefined) return false;
      const { startLine, endLine } = linesShownOf(attachment, FILE_CHARACTERS_PER_CONTEXT_TOKEN * contextTokens);
      return startLine <= hit.startLine && hit.endLine <= endLine;
    });
  const chosen: Hit[] = [];
  let room = HIT_CHARACTERS_PER_CONTEXT_TOKEN * contextTokens;
  for (const hit of hits) {
    if (chosen.length === HITS_MAX || isShown(hit) || (chosen.length > 0 && hit.text.length > room)) continue;
    chosen.push(hit);
    room -= hit.text.length;
  }
  return chosen;
}

/** The service cuts a long text to the lines around its focus. */
function linesShownOf(attachment: Attachment, characters: number): Lines {
  const { text, focusLine = 0 } = attachment;
  const first = firstLineOf(attachment);
  if (first === undefined && text.length <= characters) return { startLine: 0, endLine: Infinity };
  const lines = text.trimEnd().split("\n").length;
  const shown = Math.min(lines, Math.floor((lines * characters) / Math.max(1, text.length)));
  const startLine = (first ?? 0) + Math.max(0, Math.min(focusLine - Math.floor(shown / 2), lines - shown));
  return { startLine, endLine: startLine + shown - 1 };
}
