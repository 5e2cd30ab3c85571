// Edits by instruction: of the selection, and of a proposal that is being reviewed.
import { randomUUID } from "node:crypto";
import { ProgressLocation, type Uri, window } from "vscode";
import { PilotlightError } from "../../../service/base/errors";
import { codeIn } from "../../../service/protocol/apply";
import type { Attachment } from "../../../service/protocol/chat";
import type { ServiceLink } from "../../connection/service-link";
import { inform, withoutLinks } from "../../editor/notices";
import { signalOf } from "../../editor/cancellation";
import { askThrough } from "../ask";
import { nameOf, selectionSource } from "../attachment-sources";
import type { Attachments } from "../attachments";
import { requireEditor, selectedLines } from "../editor-in-use";
import { HOW_TO_EDIT } from "../guidance";
import { namesOf, readRules, withRules } from "../project-rules";
import { unlessDismissed } from "./code-actions";
import { partOfLines, withRestOfLines } from "./part-of-line";
import { plan, unchanged } from "./planning";
import { type FileChange, type Proposals, smallestReplacement } from "./proposals";
import { Dismissed } from "./targets";

/** A follow-up is often about the lines next to the change. */
const CONTEXT_LINES = 3;

export function editSelection(link: ServiceLink, attachments: Attachments, proposals: Proposals): Promise<void> {
  return unlessDismissed(async () => {
    const editor = requireEditor();
    const { document } = editor;
    const range = selectedLines(editor);
    const selection = { text: document.getText(range), line: range.start.line };
    const source = selectionSource(document, range);
    const { attachments: attached } = await attachments.readOrThrow(source);
    const part = partOfLines(
      selection.text,
      document.offsetAt(editor.selection.start) - document.offsetAt(range.start),
      document.getText(editor.selection),
    );
    // Quote the part only if masking left it whole. Out of its line, a credential would not be recognised.
    const isQuotable = part !== undefined && attached.some(({ text }) => text.includes(part.text));
    const answer = await askForEdit(
      link,
      document.uri,
      `Edit ${source.label}`,
      attached,
      isQuotable ? `Change only this part: ${part.text}` : undefined,
    );
    const code = part ? withRestOfLines(answer, part) : answer;
    await proposals.propose([await replacing(link, await unchanged(document.uri), selection, code)]);
  });
}

export function reviseProposal(link: ServiceLink, proposals: Proposals): Promise<void> {
  return unlessDismissed(async () => {
    const { changes } = proposals;
    const items = changes.map((change) => ({ label: nameOf(change.uri), change }));
    const chosen = items.length > 1 ? await window.showQuickPick(items, { title: "Revise the change to" }) : items[0];
    if (!chosen) return;
    const { label, change } = chosen;
    const { from, to } = smallestReplacement(change.before ?? "", change.after).lines;
    const line = Math.max(0, from - CONTEXT_LINES);
    const text = change.after
      .split(/\r?\n/)
      .slice(line, to + CONTEXT_LINES)
      .join("\n");
    const attachment = { label, text, language: change.language, uri: change.uri.toString() };
    const code = await askForEdit(link, change.uri, `Revise the change to ${label}`, [attachment]);
    const revised = await replacing(link, change, { text, line }, code);
    await proposals.propose(changes.map((each) => (each === change ? revised : each)));
  });
}

async function askForEdit(
  link: ServiceLink,
  file: Uri,
  title: string,
  attachments: Attachment[],
  note?: string,
): Promise<string> {
  const rules = await readRules(link, file);
  const following = rules.rules.length > 0 ? [`The model also gets ${namesOf(rules)}.`] : [];
  const prompt = withoutLinks([...following, ...rules.withheld].join(" ")) || undefined;
  const instruction = await window.showInputBox({ title, prompt, placeHolder: "What should change?" });
  if (!instruction?.trim()) throw new Dismissed();
  const text = note ? `${instruction}\n${note}` : instruction;
  const options = { location: ProgressLocation.Notification, title: "Pilotlight is editing", cancellable: true };
  const params = { id: randomUUID(), guidance: HOW_TO_EDIT, messages: [{ role: "user" as const, text, attachments }] };
  const answer = await window.withProgress(options, (_, token) =>
    askThrough(link)(withRules(params, rules), signalOf(token), () => undefined),
  );
  if (answer.ending === "stopped") throw new Dismissed();
  // Half an edit would delete the other half.
  if (answer.ending === "limit" || answer.report?.shortened.length) {
    throw new PilotlightError("request-too-large", {
      problem: "The edit did not fit the model's limits.",
      remedy: 'Select less, or raise "chat.maxTokens".',
    });
  }
  const code = codeIn(
    answer.text,
    attachments.some((each) => each.language === "markdown" || /^\s*```/m.test(each.text)),
  );
  if (code !== undefined) return code;
  void inform([...(answer.withheld ?? []), `The model answered with no code: ${answer.text.slice(0, 300)}`].join(" "));
  throw new Dismissed();
}

async function replacing(
  link: ServiceLink,
  change: FileChange,
  selection: { text: string; line: number },
  code: string,
): Promise<FileChange> {
  const result = await plan(link, change, { code, mode: "replace", selection, isChosen: true });
  if ("text" in result) return { ...change, after: result.text };
  throw new PilotlightError("bad-argument", {
    problem: `The model's edit was not proposed, because ${result.refusal}.`,
    remedy: "Try again.",
  });
}
