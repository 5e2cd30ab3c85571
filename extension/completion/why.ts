import { setTimeout as delay } from "node:timers/promises";
import { commands, type Disposable, InlineCompletionTriggerKind, type TextEditor, window } from "vscode";
import type { CompletionReport } from "../../service/protocol/completion";
import type { ServiceLink } from "../connection/service-link";
import { reasonAgainst, restrictionOf } from "../editor/editable";
import { requestSuggestion, type Suggester } from "./suggester";

const PATIENCE_MS = 2000;

const WITHHELD: Record<NonNullable<CompletionReport["withheld"]>, string> = {
  unsure: 'The model is less sure of its guess than "completion.minConfidence" asks.',
  "nothing-to-add": "The model has nothing to add here.",
  "does-not-fit": "What the model wrote repeats the text after the cursor, or does not fit it.",
};

export interface Explanation {
  text: string;
  /** Whether a manual trigger would get past it. */
  canAsk: boolean;
}

/** Makes the same request as a keystroke would, so the reason is the real one. */
export async function whyNoSuggestion(
  editor: TextEditor | undefined,
  link: ServiceLink,
  suggester: Suggester,
): Promise<Explanation> {
  if (!editor) return { text: "No text editor has the focus.", canAsk: false };
  const { document, selection } = editor;
  if (link.isSnoozed) return { text: 'Suggestions are snoozed. "Resume" ends that.', canAsk: false };
  const known = (await restrictionOf(document))?.reason ?? reasonAgainst(editor);
  if (known) return { text: known, canAsk: false };

  const context = { triggerKind: InlineCompletionTriggerKind.Automatic, selectedCompletionInfo: undefined };
  const { declined, report } = await requestSuggestion(await link.connect(), {
    document,
    position: selection.active,
    context,
  });
  if (declined) return { text: declined.reason, canAsk: declined.code === "quiet" };
  if (!report) return { text: "The text changed while the model was asked.", canAsk: true };
  if (report.withheld) return { text: WITHHELD[report.withheld], canAsk: report.withheld === "unsure" };
  const text = (await doesEditorAsk(editor, suggester))
    ? "There is one. The editor asks only after a key, and not again after Escape."
    : "The editor does not ask for one here, so the file is probably read-only.";
  return { text, canAsk: false };
}

/** Triggers a suggestion and waits for the editor's request. No API tells whether it would make one. */
async function doesEditorAsk({ document, viewColumn }: TextEditor, suggester: Suggester): Promise<boolean> {
  await window.showTextDocument(document, viewColumn);
  await commands.executeCommand("editor.action.inlineSuggest.hide");
  let listener: Disposable | undefined;
  const asked = new Promise<boolean>((resolve) => (listener = suggester.onDidAsk(() => resolve(true))));
  void commands.executeCommand("editor.action.inlineSuggest.trigger");
  return Promise.race([asked, delay(PATIENCE_MS, false)]).finally(() => void listener?.dispose());
}
