import { InlineCompletionTriggerKind, type TextEditor } from "vscode";
import type { CompletionReport } from "../../service/protocol/completion";
import { reasonAgainst, showsGhostText } from "../editable";
import type { ServiceLink } from "../service-link";
import { ask } from "./suggester";

const WITHHELD: Record<NonNullable<CompletionReport["withheld"]>, string> = {
  unsure: 'The model is less sure of its guess than "completion.minConfidence" asks.',
  "nothing-to-add": "The model has nothing to add here.",
  "does-not-fit": "What the model wrote repeats the text after the cursor, or does not fit it.",
};

export interface Reason {
  text: string;
  /** Whether a manual trigger would get past it. */
  canAsk: boolean;
}

/** Asks exactly as a key would, so the reason is the real one. */
export async function whyNoSuggestion(editor: TextEditor | undefined, link: ServiceLink): Promise<Reason> {
  if (!editor) return { text: "No text editor has the focus.", canAsk: false };
  const { document, selection } = editor;
  const known = reasonAgainst(editor) ?? (link.isSnoozed && 'Suggestions are snoozed. "Resume" ends that.');
  if (known) return { text: known, canAsk: false };
  if (!showsGhostText(document)) return { text: 'The editor\'s "editor.inlineSuggest.enabled" is off.', canAsk: false };

  const context = { triggerKind: InlineCompletionTriggerKind.Automatic, selectedCompletionInfo: undefined };
  const { declined, report } = await ask(await link.connect(), { document, position: selection.active, context });
  if (declined) return { text: declined.reason, canAsk: declined.code === "quiet" };
  if (!report) return { text: "The text changed while the model was asked.", canAsk: true };
  if (report.withheld) return { text: WITHHELD[report.withheld], canAsk: report.withheld === "unsure" };
  return { text: "There is one. The editor asks only after a key, and not again after Escape.", canAsk: true };
}
