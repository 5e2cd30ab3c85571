// Questions for the servers that take only text, which tell most by how many tokens they count in a prompt.
import type { Turn } from "../../../engine/templates";
import type { Role } from "../../../protocol/roles";
import { type Dialect, PROBE, PROBE_TURNS } from "./dialect";

/** To end an answer and begin another, a template needs more than this. */
const CONTINUED_TOKENS_MAX = 2;

export const GUESSED_MARKERS =
  "It does not list its control tokens, so only those of well-known model families are kept as text.";

/** `countOf` gives 0 where the server refuses or does not say. */
export async function continuesByCount(countOf: (messages: Turn[]) => Promise<number>): Promise<boolean> {
  const asked = await countOf(PROBE_TURNS);
  const added = (await countOf([...PROBE_TURNS, { role: "assistant", content: "A" }])) - asked;
  return asked > 0 && added > 0 && added <= CONTINUED_TOKENS_MAX;
}

/** It asks for a stream, since a gateway may pass probabilities on only in a whole answer. */
export async function lacksProbabilities(dialect: Dialect, role: Role): Promise<string[]> {
  if (role !== "completion") return [];
  const request = { tokens: await dialect.tokenizer.encode(PROBE), start: "", maxTokens: 2, wantsProbabilities: true };
  for await (const { probability } of dialect.complete(request, new AbortController().signal))
    if (probability !== undefined) return [];
  return ['It gives no probabilities, so "completion.minConfidence" withholds nothing.'];
}
