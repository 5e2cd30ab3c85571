import type { Token } from "../engine/engine";
import type { Vocabulary } from "../engine/vocabulary";
import type { PromptPart, PromptRecord } from "../protocol/completion";

/** Reads a generation's own tokens back, so that the record is what the model saw and not what was meant. */
export function readBack(
  { tokens, promptLength }: { tokens: readonly Token[]; promptLength: number },
  reusedTokens: number,
  vocabulary: Vocabulary,
): Pick<PromptRecord, "tokens" | "parts"> {
  const reused = Math.min(reusedTokens, promptLength);
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const parts: PromptPart[] = [];
  for (const [index, token] of tokens.entries()) {
    const use = index < reused ? "reused" : index < promptLength ? "computed" : "generated";
    const isMarker = vocabulary.isMarker(token);
    const text = decoder.decode(Buffer.from(vocabulary.piece(token), "latin1"), { stream: true });
    const last = parts.at(-1);
    if (last?.use === use && !last.isMarker && !isMarker) last.text += text;
    else parts.push({ use, isMarker, text });
  }
  return { parts, tokens: { reused, computed: promptLength - reused, generated: tokens.length - promptLength } };
}
