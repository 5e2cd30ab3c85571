import { EventEmitter, once } from "node:events";
import { Mutex } from "async-mutex";
import { applyPatch, diffLines, structuredPatch } from "diff";
import {
  commands,
  Disposable,
  Range,
  type Tab,
  type TabInputTextDiff,
  type Uri,
  window,
  workspace,
  WorkspaceEdit,
} from "vscode";
import { survivesSaving } from "../../editor/encoding";
import { inform } from "../../editor/notices";
import { Previews } from "../../editor/previews";
import { nameOf } from "../attachment-sources";
import { exists } from "./targets";

export interface FileChange {
  uri: Uri;
  language?: string;
  /** Undefined for a file that is to be created. */
  before: string | undefined;
  after: string;
}

/** Beyond this many changed lines the exact count would take seconds, and is not given. */
const COUNTED_LINES_MAX = 3000;

type Verdict = "accepted" | "rejected" | "displaced";

interface Proposal {
  changes: readonly FileChange[];
  title: string;
  /** Set for an agent's. That comes unasked, so it leaves the keyboard where it is. */
  onVerdict?: (verdict: Verdict) => void;
}

/** Shows changes as a diff, and makes them only when they are accepted. One proposal is open at a time. */
export class Proposals implements Disposable {
  private readonly previews = new Previews("pilotlight-proposal");
  private readonly listeners = Disposable.from(
    this.previews,
    window.tabGroups.onDidChangeTabs(({ closed }) => {
      this.noteActiveTab();
      if (closed.some((tab) => this.isOurs(tab))) void this.turns.runExclusive(() => this.forgetIfClosed());
    }),
    window.tabGroups.onDidChangeTabGroups(() => this.noteActiveTab()),
  );
  /** Opening, accepting and closing each take several steps, and must never leave a diff that is not the open proposal's. */
  private readonly turns = new Mutex();
  private readonly events = new EventEmitter<{ closed: [] }>();
  private open?: Proposal;
  private isReviewing = false;

  get changes(): readonly FileChange[] {
    return this.open?.changes ?? [];
  }

  get isAgents(): boolean {
    return this.open?.onVerdict !== undefined;
  }

  async propose(given: readonly FileChange[]): Promise<void> {
    const changes = given.filter(({ before, after }) => before !== after);
    if (changes.length > 0) return this.turns.runExclusive(() => this.show(changes));
    const names = given.map(({ uri }) => nameOf(uri)).join(" and ");
    void inform(`Nothing to change: ${names} already has that code. Apply keeps what a block does not mention.`);
  }

  /** For an agent's change, which waits while the user has a proposal of their own. Resolves to whether it was made. */
  async review(change: FileChange, signal: AbortSignal): Promise<boolean> {
    const reject = (): void => void this.turns.runExclusive(() => (this.isAgents ? this.end("rejected") : undefined));
    signal.addEventListener("abort", reject);
    try {
      for (;;) {
        const verdict = await new Promise<Verdict>((onVerdict, onFailure) => {
          const showIfFree = async (): Promise<void> => {
            if (signal.aborted || this.open) onVerdict("displaced");
            else await this.show([change], onVerdict);
          };
          this.turns.runExclusive(showIfFree).catch(onFailure);
        });
        if (verdict !== "displaced" || signal.aborted) return verdict === "accepted";
        if (this.open) await once(this.events, "closed", { signal }).catch(() => undefined);
      }
    } finally {
      signal.removeEventListener("abort", reject);
    }
  }

  /** A second press, or one that comes as the proposal is replaced, does nothing. */
  accept(): Promise<void> {
    const seen = this.open;
    return this.turns.runExclusive(() => (seen && seen === this.open ? this.makeIfUnchanged(seen) : undefined));
  }

  close(): Promise<void> {
    const seen = this.open;
    return this.turns.runExclusive(() => (seen === this.open ? this.end("rejected") : undefined));
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private async show(changes: readonly FileChange[], onVerdict?: Proposal["onVerdict"]): Promise<void> {
    const [first] = changes;
    if (!first) return;
    await this.end(this.open?.onVerdict === onVerdict ? undefined : "displaced");
    const sides = changes.map(({ uri, before, after }) => [
      uri,
      before === undefined ? undefined : uri,
      this.previews.create(uri.path, after).with({ path: uri.path }),
    ]);
    const name = changes.length > 1 ? "Changes" : `${first.before === undefined ? "New " : ""}${nameOf(first.uri)}`;
    const title = `${name} (proposed: ${describeLines(changes)})`;
    this.open = { changes, title, onVerdict };
    void commands.executeCommand("setContext", "pilotlight.isAgentsProposal", this.isAgents);
    const [, original = this.previews.create(first.uri.path, ""), modified] = sides[0] ?? [];
    if (changes.length > 1) {
      await commands.executeCommand("vscode.changes", title, sides);
      await commands.executeCommand("workbench.action.keepEditor");
    } else {
      await commands.executeCommand("vscode.diff", original, modified, title, {
        preview: false,
        preserveFocus: this.isAgents,
      });
    }
    this.noteActiveTab();
  }

  private async makeIfUnchanged({ changes, onVerdict }: Proposal): Promise<void> {
    const current = await Promise.all(changes.map(rebased));
    if (current.some((change, index) => change !== changes[index])) {
      const stillFits = current.every((change) => change !== undefined);
      if (stillFits) await this.show(current, onVerdict);
      return void inform(
        `A file has changed meanwhile. ${stillFits ? "Look at the diff again." : "The proposal no longer fits it."}`,
      );
    }
    const showing = { preview: false, preserveFocus: this.isAgents };
    // The files are shown first: closing the only editor of one with changes would ask to save them.
    const old = changes.filter(({ before }) => before !== undefined);
    for (const { uri } of old.toReversed()) await window.showTextDocument(uri, showing);
    let isMade = false;
    try {
      await this.end();
      isMade = await makeChanges(changes);
    } finally {
      onVerdict?.(isMade ? "accepted" : "rejected");
    }
    if (isMade && old.length === 0 && changes[0]) await window.showTextDocument(changes[0].uri, showing);
  }

  private async forgetIfClosed(): Promise<void> {
    if (this.open && this.ownTabs().length === 0) await this.end("rejected");
  }

  private async end(verdict?: Verdict): Promise<void> {
    const tabs = this.ownTabs();
    const onVerdict = this.open?.onVerdict;
    this.open = undefined;
    if (verdict) onVerdict?.(verdict);
    this.events.emit("closed");
    await window.tabGroups.close(tabs, onVerdict !== undefined);
  }

  private ownTabs(): Tab[] {
    return window.tabGroups.all.flatMap((group) => group.tabs).filter((tab) => this.isOurs(tab));
  }

  /** The stable API does not say what a diff of several files holds, so that goes by its title. */
  private isOurs({ input, label }: Tab): boolean {
    const scheme = (input as Partial<TabInputTextDiff> | undefined)?.modified?.scheme;
    return scheme === this.previews.scheme || (this.open !== undefined && label.startsWith(this.open.title));
  }

  private noteActiveTab(): void {
    const { activeTab } = window.tabGroups.activeTabGroup;
    const isReviewing = activeTab !== undefined && this.isOurs(activeTab);
    if (isReviewing !== this.isReviewing)
      void commands.executeCommand("setContext", "pilotlight.isReviewing", isReviewing);
    this.isReviewing = isReviewing;
  }
}

/** As one edit, which is one step to undo. */
export async function makeChanges(changes: readonly FileChange[]): Promise<boolean> {
  const edit = new WorkspaceEdit();
  // New files go first, so that once the text has changed there is nothing left that an undo could miss.
  for (const { uri, before, after } of changes) {
    if (before !== undefined) continue;
    if (!(await survivesSaving(after, uri))) {
      void inform(
        `${nameOf(uri)} was not created: its encoding lacks some of its characters. Set "files.encoding" to UTF-8.`,
      );
      return false;
    }
    edit.createFile(uri, { contents: await workspace.encode(after, { uri }) });
  }
  for (const { uri, before, after } of changes) {
    if (before === undefined) continue;
    const document = await workspace.openTextDocument(uri);
    const { start, end, text } = smallestReplacement(before, after);
    edit.replace(uri, new Range(document.positionAt(start), document.positionAt(end)), text);
  }
  const isMade = await workspace.applyEdit(edit);
  if (!isMade)
    void inform(`${changes.map(({ uri }) => nameOf(uri)).join(" and ")} could not be changed. Is a file read-only?`);
  return isMade;
}

/** The same change to the file as it is now. Undefined if the lines that it touches have changed. */
async function rebased(change: FileChange): Promise<FileChange | undefined> {
  const { uri, before, after } = change;
  const now = (await exists(uri)) ? (await workspace.openTextDocument(uri)).getText() : undefined;
  if (now === before) return change;
  if (now === undefined || before === undefined) return undefined;
  const patch = structuredPatch("", "", before, after, "", "", { context: 2, maxEditLength: COUNTED_LINES_MAX });
  const patched = patch && applyPatch(now, patch);
  return patched ? { ...change, before: now, after: patched } : undefined;
}

function describeLines(changes: readonly FileChange[]): string {
  const parts = changes.map(({ before = "", after }) => diffLines(before, after, { maxEditLength: COUNTED_LINES_MAX }));
  if (parts.includes(undefined)) return `over ${COUNTED_LINES_MAX} lines change`;
  const sum = (kind: "added" | "removed"): number =>
    parts.flat().reduce((lines, part) => lines + (part?.[kind] ? part.count : 0), 0);
  const added = sum("added");
  return `${added} ${added === 1 ? "line" : "lines"} added, ${sum("removed")} removed`;
}

/** In whole lines, so that cursors and markers elsewhere stay where they are. `lines` are those of `after`. */
export function smallestReplacement(
  before: string,
  after: string,
): { start: number; end: number; text: string; lines: { from: number; to: number } } {
  const old = before.split(/(?<=\n)/);
  const fresh = after.split(/(?<=\n)/);
  const most = Math.min(old.length, fresh.length);
  // The counts of equal lines at the start and at the end.
  let head = 0;
  let tail = 0;
  while (head < most && old[head] === fresh[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  const offsetOf = (line: number): number => old.slice(0, line).join("").length;
  const lines = { from: head, to: fresh.length - tail };
  return {
    start: offsetOf(head),
    end: offsetOf(old.length - tail),
    text: fresh.slice(lines.from, lines.to).join(""),
    lines,
  };
}
