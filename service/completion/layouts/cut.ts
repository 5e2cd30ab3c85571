// Makes a short prompt out of a full one. It only leaves tokens out, so it shows the model nothing that the full one hides.
import { sharedPrefixLength } from "../../cache/tokens";
import type { Bytes, Token } from "../../engine/engine";
import type { Tokenizer } from "../../engine/tokenizer";
import { textOf, type Vocabulary } from "../../engine/vocabulary";
import type { PromptParts } from "./prompt";

/** Of the tokens that may be computed. The suffix also gets whatever the text before the cursor does not need. */
const SUFFIX_SHARE = 1 / 3;
/** How far the cached text may be continued, so that it ends with a whole line. */
const LINE_END_TOKENS_MAX = 16;
const WORTH_BEFORE_GAP = 1 / 4;

/**
 * What a short prompt keeps: the start of the full one as far as that is cached, then after a gap the last lines before
 * the cursor, and the first lines after it. Positions count the tokens before the cursor, from the prefix's start.
 */
export interface Cut {
  /** The full prompt's tokens that this was chosen for. It suits any prompt that begins with them. */
  basis: readonly Token[];
  /** How many of them come before the anchor, if the layout has one. */
  anchorAt?: number;
  quotesFiles: boolean;
  /** Tokens from `from` up to `to` are left out. */
  gap: { from: number; to: number };
  /** A token often holds a line feed with the text beside it. These spell what the gap's edges would lose of that. */
  joint: { inPrefix: readonly Token[]; inTyped: readonly Token[] };
  suffixTokensMax: number;
}

export interface CutOptions {
  tokenizer: Tokenizer;
  /** About how many tokens may have to be computed. Whole lines may make it up to twice as many. */
  budgetTokens: number;
  /** How many of these tokens need no computing. */
  cachedLength: (tokens: readonly Token[]) => number;
}

export async function chooseCut(parts: PromptParts, options: CutOptions): Promise<Cut> {
  const { tokenizer, budgetTokens, cachedLength } = options;
  const { opening, bareOpening, prefix, infill } = parts;
  const before = beforeCursor(parts);
  const pieces = before.map((token) => tokenizer.vocabulary.piece(token));
  // A prompt's last token never counts as cached, so it asks of one more. Negative if some of the opening is missing.
  const cachedUpTo = (length: number): number =>
    cachedLength(opening.concat(prefix.slice(0, length + 1))) - opening.length;
  const cached = cachedUpTo(prefix.length);

  const suffixShare = infill ? Math.round(SUFFIX_SHARE * budgetTokens) : 0;
  const to = startOfLastLines(pieces, budgetTokens - suffixShare);
  const from = endOfCachedLines(pieces.slice(0, prefix.length), cachedUpTo);
  // The token before `to` is spelled again by the joint, so a gap of one would save nothing.
  const gap = from + 1 < to ? { from, to } : { from: 0, to: 0 };
  const computed = before.length - Math.max(cached, gap.to);
  return {
    basis: opening.concat(before.slice(0, Math.ceil((to + before.length) / 2))),
    anchorAt: infill && prefix.length,
    // With no other token, the model would have nothing to go on from.
    quotesFiles: -cached <= bareOpening.length || before.length + bareOpening.length === 0,
    gap,
    joint: await jointOf(pieces, gap, prefix.length, tokenizer),
    suffixTokensMax: Math.max(suffixShare, budgetTokens - computed),
  };
}

/** Whether the text that it was chosen for is still there, with at least half of the last lines. */
export function suits({ basis, anchorAt }: Cut, parts: PromptParts): boolean {
  if (parts.infill && parts.prefix.length !== anchorAt) return false;
  return sharedPrefixLength(basis, parts.opening.concat(beforeCursor(parts))) === basis.length;
}

/** To compare cuts by. Text that runs on to the cursor tells the model more than text before a gap. */
export function worthOf({ gap }: Cut, parts: PromptParts): number {
  return beforeCursor(parts).length - gap.to + WORTH_BEFORE_GAP * gap.from;
}

export function applyCut(cut: Cut, parts: PromptParts, vocabulary: Vocabulary): PromptParts {
  const { gap, joint } = cut;
  const { opening, bareOpening, prefix, infill } = parts;
  return {
    opening: cut.quotesFiles ? opening : bareOpening,
    bareOpening,
    prefix: [...prefix.slice(0, gap.from), ...joint.inPrefix, ...prefix.slice(gap.to)],
    infill: infill && {
      markers: infill.markers,
      suffix: firstLines(infill.suffix, cut.suffixTokensMax, vocabulary),
      typed: [...joint.inTyped, ...infill.typed.slice(Math.max(0, gap.to - prefix.length))],
    },
  };
}

function beforeCursor({ prefix, infill }: PromptParts): Token[] {
  return prefix.concat(infill?.typed ?? []);
}

/** Where about the last `count` tokens begin: at a line if there is one near enough, or else at a word. */
function startOfLastLines(pieces: readonly Bytes[], count: number): number {
  const wanted = pieces.length - count;
  if (wanted <= 0) return 0;
  const startsLine = (at: number): boolean => at === 0 || pieces[at - 1]?.includes("\n") === true;
  const later = range(wanted, wanted + count / 2);
  return (
    later.find(startsLine) ??
    range(Math.max(0, wanted - count), wanted).findLast(startsLine) ??
    later.find((at) => pieces[at]?.startsWith(" ")) ??
    later.find((at) => startsCharacter(pieces[at])) ??
    wanted
  );
}

/**
 * The token that ends the last cached line, or 0. State that goes back only to a checkpoint is continued to the end of
 * the line that has it, or if that is far, from an earlier checkpoint.
 */
function endOfCachedLines(pieces: readonly Bytes[], cachedUpTo: (length: number) => number): number {
  const endsLine = (at: number): boolean => pieces[at]?.includes("\n") === true;
  for (let cached = cachedUpTo(pieces.length - 1); cached > 0;) {
    const earlier = range(0, cached + 1).findLast(endsLine) ?? 0;
    const cachedOfEarlier = cachedUpTo(earlier);
    if (cachedOfEarlier >= earlier) return earlier;
    const later = range(cached, cached + LINE_END_TOKENS_MAX).find(endsLine);
    if (later !== undefined) return later;
    cached = cachedOfEarlier;
  }
  return 0;
}

async function jointOf(
  pieces: readonly Bytes[],
  { from, to }: Cut["gap"],
  prefixLength: number,
  tokenizer: Tokenizer,
): Promise<Cut["joint"]> {
  const lineEnd = from === 0 ? "" : (pieces[from] ?? "").replace(/[^\n]*$/, "");
  const indentation = /\n([^\n]*)$/.exec(pieces[to - 1] ?? "")?.[1] ?? "";
  const encode = (bytes: Bytes): Promise<Token[]> => tokenizer.encode(textOf(bytes));
  return to > prefixLength
    ? { inPrefix: await encode(lineEnd), inTyped: await encode(indentation) }
    : { inPrefix: await encode(lineEnd + indentation), inTyped: [] };
}

/** Up to `count` tokens, and whole lines if those are at least half as many. */
function firstLines(tokens: readonly Token[], count: number, vocabulary: Vocabulary): readonly Token[] {
  if (tokens.length <= count) return tokens;
  const pieces = tokens.slice(0, count + 1).map((token) => vocabulary.piece(token));
  const endsLine = (at: number): boolean =>
    pieces[at - 1]?.endsWith("\n") === true || pieces[at]?.startsWith("\n") === true;
  const ends = range(Math.ceil(count / 2), count + 1);
  return tokens.slice(0, ends.findLast(endsLine) ?? ends.findLast((at) => startsCharacter(pieces[at])) ?? count);
}

function startsCharacter(piece: Bytes = ""): boolean {
  return !/^[\x80-\xbf]/.test(piece);
}

function range(from: number, to: number): number[] {
  return Array.from({ length: Math.max(0, Math.ceil(to - from)) }, (_, index) => from + index);
}
