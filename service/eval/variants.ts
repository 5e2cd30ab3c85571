import type { Layout } from "../protocol/completion";

export interface Variant {
  name: string;
  settings: Record<string, unknown>;
}

export const AS_SET: Variant = { name: "as set", settings: {} };
export const NO_CONFIDENCE: Variant = { name: "no confidence", settings: { "completion.minConfidence": 0 } };
export const NO_CONTEXT: Variant = { name: "no project context", settings: { "completion.projectTokens": 0 } };
/** Every key gets the least that one after a jump can: a few lines around the cursor, and nothing from the cache. */
export const SHORT_PROMPT: Variant = { name: "shortest prompt", settings: { "completion.shortPrompt": "always" } };
export const NO_HEALING: Variant = {
  name: "no confidence or healing",
  settings: { ...NO_CONFIDENCE.settings, "completion.healWords": false },
};

/** `plain` is the only layout of a model with no infill markers. */
export function otherLayouts(inUse: Layout | undefined): Variant[] {
  const others =
    inUse === "plain" ? [] : (["anchored", "classic", "plain"] as const).filter((layout) => layout !== inUse);
  return others.map((layout) => ({ name: `${layout} layout`, settings: { "completion.layout": layout } }));
}
