import { PilotlightError } from "../../base/errors";
import type { Vocabulary } from "../../engine/vocabulary";
import type { Layout } from "../../protocol/completion";
import { AnchoredLayout } from "./anchored";
import { ClassicLayout } from "./classic";
import { PlainLayout } from "./plain";
import { infillMarkersOf, type LayoutOptions, type PromptLayout } from "./prompt";

export function layoutFor(wanted: Layout | "auto", vocabulary: Vocabulary): Layout {
  if (wanted !== "auto") return wanted;
  return infillMarkersOf(vocabulary) ? "anchored" : "plain";
}

export function createLayout(layout: Layout, options: LayoutOptions): PromptLayout {
  if (layout === "plain") return new PlainLayout(options);
  const markers = infillMarkersOf(options.tokenizer.vocabulary);
  if (markers) {
    return layout === "anchored" ? new AnchoredLayout(options, markers) : new ClassicLayout(options, markers);
  }
  throw new PilotlightError("bad-setting", {
    problem: `"completion.layout" is "${layout}", but this model has no fill-in-the-middle markers.`,
    remedy: 'Set it to "auto", or choose a code model from `pilotlight models list`.',
  });
}
