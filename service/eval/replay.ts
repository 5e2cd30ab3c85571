import { PilotlightError } from "../base/errors";
import type { Editor } from "./editor";
import { type Passage, passagesOf } from "./passages";
import { type Estimate, estimate, sumOf } from "./statistics";
import { type TypingEffort, retype } from "./typist";
import { AS_SET, NO_CONFIDENCE, NO_CONTEXT, otherLayouts, SHORT_PROMPT, type Variant } from "./variants";

/** A passage's results, by variant. */
type Outcome = Map<string, TypingEffort>;

export interface ReplayRow {
  variant: string;
  /** As shares of the keys that typing unaided takes. */
  keysSaved: Estimate;
  wrongShown: Estimate;
  /** The settings as they are, over this variant, on the same passages. */
  keysSavedRatio: Estimate;
  wrongShownRatio: Estimate;
}

export async function replayFolder(
  editor: Editor,
  folder: string,
  count: number,
  onProgress: (done: number) => void,
): Promise<{ passages: number; keys: number; rows: ReplayRow[] }> {
  const outcomes: Outcome[] = [];
  let declinedInARow = 0;
  for await (const passage of passagesOf(folder)) {
    const outcome = await replayPassage(editor, passage);
    if (typeof outcome === "string") {
      if (++declinedInARow < count) continue;
      throw new PilotlightError("bad-setting", {
        problem: `No suggestion was allowed. ${outcome}`,
        remedy: "Change that, or name another folder.",
      });
    }
    declinedInARow = 0;
    onProgress(outcomes.push(outcome));
    if (outcomes.length === count) break;
  }

  const total = (variant: string, field: keyof TypingEffort) => (some: readonly Outcome[]) =>
    sumOf(some, (outcome) => outcome.get(variant)?.[field] ?? 0);
  const keys = total(AS_SET.name, "keysUnaided");
  const rows = [...(outcomes[0]?.keys() ?? [])].map((variant) => {
    const share = (field: keyof TypingEffort): Estimate =>
      estimate(outcomes, (some) => total(variant, field)(some) / keys(some));
    const ratio = (field: keyof TypingEffort): Estimate =>
      estimate(outcomes, (some) => total(AS_SET.name, field)(some) / total(variant, field)(some));
    return {
      variant,
      keysSaved: share("keysSaved"),
      wrongShown: share("wrong"),
      keysSavedRatio: ratio("keysSaved"),
      wrongShownRatio: ratio("wrong"),
    };
  });
  return { passages: outcomes.length, keys: keys(outcomes), rows };
}

/** Returns the reason if the service declines the file. */
async function replayPassage(editor: Editor, { uri, text, from, to, others }: Passage): Promise<Outcome | string> {
  const tabs = await Promise.all(others.map((other) => editor.openTab(other.uri, other.text)));
  try {
    const outcome: Outcome = new Map();
    // Those with the same prompt go in a row, so that it is computed once.
    const variants: Variant[] = [AS_SET, NO_CONFIDENCE, NO_CONTEXT, SHORT_PROMPT];
    for (const variant of variants) {
      await editor.configure(variant.settings);
      await using tab = await editor.openTab(uri, text.slice(0, from), text.slice(to));
      await tab.refreshContext();
      outcome.set(variant.name, await retype(tab, text, from, to));
      if (variant !== AS_SET) continue;
      if (!tab.layout) return tab.lastRefusal ?? "";
      variants.push(...otherLayouts(tab.layout));
    }
    return outcome;
  } finally {
    for (const tab of tabs) await tab[Symbol.asyncDispose]();
  }
}
