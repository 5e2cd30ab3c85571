import {
  commands,
  type Disposable,
  Range,
  type TabInputTextDiff,
  type TextDocument,
  type Uri,
  window,
  workspace,
  WorkspaceEdit,
} from "vscode";
import { inform } from "../notices";
import { Previews } from "../previews";
import { nameOf } from "./sources";
import { withSecretsBack } from "./unmask";

/** The text as it should be, from the text as it is. Undefined if the change no longer has a place. */
export type Change = (text: string) => string | undefined;

interface Proposal {
  target: Uri;
  before: string;
  after: string;
  change: Change;
  preview: Uri;
}

/** Shows a change as a diff, and makes it only when it is accepted. One is open at a time. */
export class Proposals implements Disposable {
  private readonly previews = new Previews("pilotlight-proposal");
  private open?: Proposal;

  /** Resolves to false if the change has no place in the document. */
  async propose(document: TextDocument, change: Change): Promise<boolean> {
    const before = document.getText();
    const changed = change(before);
    if (changed === undefined) return false;
    const after = withSecretsBack(changed, before);
    await this.close();
    if (after === before) {
      void inform(`Nothing to change: the model's code is the same as that in ${nameOf(document.uri)}.`);
      return true;
    }

    const preview = this.previews.create(document.uri.path, after);
    this.open = { target: document.uri, before, after, change, preview };
    const title = `${nameOf(document.uri)} (proposed)`;
    await commands.executeCommand("vscode.diff", document.uri, preview, title, { preview: false });
    return true;
  }

  async accept(): Promise<void> {
    const { open } = this;
    if (!open) return;
    const document = await workspace.openTextDocument(open.target);
    if (document.getText() !== open.before) {
      const stillFits = await this.propose(document, open.change);
      return void inform(
        `The file has changed meanwhile. ${stillFits ? "Look at the diff again." : "The proposal no longer fits it."}`,
      );
    }

    const edit = new WorkspaceEdit();
    const { start, end, text } = smallestReplacement(open.before, open.after);
    edit.replace(document.uri, new Range(document.positionAt(start), document.positionAt(end)), text);
    // The file is shown first: closing its only editor with changes would ask to save them.
    await window.showTextDocument(document, { preview: false });
    await this.close();
    if (!(await workspace.applyEdit(edit)))
      void inform(`${nameOf(document.uri)} could not be changed. Is it read-only?`);
  }

  async close(): Promise<void> {
    this.open = undefined;
    const tabs = window.tabGroups.all.flatMap((group) => group.tabs);
    await window.tabGroups.close(
      tabs.filter(
        ({ input }) => (input as Partial<TabInputTextDiff> | undefined)?.modified?.scheme === this.previews.scheme,
      ),
    );
  }

  dispose(): void {
    this.previews.dispose();
  }
}

/** In whole lines, so that cursors and markers elsewhere stay where they are. */
function smallestReplacement(before: string, after: string): { start: number; end: number; text: string } {
  const [old, fresh] = [before.split(/(?<=\n)/), after.split(/(?<=\n)/)];
  const most = Math.min(old.length, fresh.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === fresh[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  const offsetOf = (line: number): number => old.slice(0, line).join("").length;
  return {
    start: offsetOf(head),
    end: offsetOf(old.length - tail),
    text: fresh.slice(head, fresh.length - tail).join(""),
  };
}
