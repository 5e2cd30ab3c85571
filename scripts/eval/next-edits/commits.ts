// Replays a commit's change to one file from the top down, a line at a time, and asks for an offer after each line.
// A right offer is accepted, and a wrong one is dismissed.
import { execFileSync } from "node:child_process";
import { diffArrays } from "diff";
import { type Change, changesBetween, tokensOf } from "../../../service/next-edit/changes";
import type { InlineEdit } from "../../../service/protocol/next-edit";
import { NextEditEditor } from "../../lib/next-edit-editor";
import { keysFor, type Replay, tabsFor } from "./tally";

const COMMITS = 1000;
const SOURCE_FILE = /\.(?:py|[jt]sx?|go|rs|java|cs|c|cc|cpp|h)$/;
/** Beyond these a change is a formatter's or a script's, or the file is generated. */
const LIMITS = { filesInCommit: 20, characters: 100_000, changedLines: 200 };
/** Lines that share this much of their tokens were edited. Others were deleted and typed afresh. */
const LIKENESS_MIN = 0.5;

export interface ChangedFile {
  path: string;
  before: string;
  after: string;
}

/** The source files that a repository's latest commits modified. */
export function* changedFilesOf(repository: string): Generator<ChangedFile> {
  const git = (...args: string[]): string =>
    execFileSync("git", ["-C", repository, ...args], {
      encoding: "utf8",
      maxBuffer: 2 ** 28,
      stdio: ["ignore", "pipe", "pipe"],
    });
  const log = git(
    "log",
    `-${COMMITS}`,
    "--no-merges",
    "--no-renames",
    "--raw",
    "--no-abbrev",
    "--format=tformat:commit",
  );
  for (const commit of log.split(/^commit$/m)) {
    const modified = [...commit.matchAll(/^:\d+ \d+ (\w+) (\w+) M\t(.*)$/gm)];
    for (const [, old = "", fresh = "", path = ""] of modified.length > LIMITS.filesInCommit ? [] : modified) {
      if (!SOURCE_FILE.test(path)) continue;
      const [before = "", after = ""] = [old, fresh].map((blob) =>
        git("cat-file", "blob", blob).replaceAll(/\r\n?/g, "\n"),
      );
      if (before.length <= LIMITS.characters) yield { path, before, after };
    }
  }
}

export async function replayChange({ path, before, after }: ChangedFile): Promise<Replay> {
  const replay: Replay = { offers: [], keys: 0 };
  let steps = stepsBetween(before, after);
  using editor = new NextEditEditor(path, before);
  for (let step; (step = steps.shift());) {
    const { length } = editor.document.text;
    let shift = 0;
    for (const { from, to, insert } of step) {
      editor.change({ from: from + shift, to: to + shift, insert });
      replay.keys += keysFor({ from, to, insert });
      shift = editor.document.text.length - length;
    }
    steps = steps.map((later) => later.map(({ from, to, insert }) => ({ from: from + shift, to: to + shift, insert })));

    for (let offer, isFirst = true; (offer = await editor.offer()); isFirst = false) {
      const isRight = leadsOn(editor, offer, steps.flat());
      const keys = offer.changes.reduce(
        (sum, { range, newText: text }) => sum + keysFor(editor.changeOf({ range, text })),
        0,
      );
      const keysSaved = isRight ? keys - tabsFor(offer, editor.document.positionAt(editor.cursor).line) : 0;
      replay.offers.push({ source: offer.source, isRight, isFirst, keysSaved });
      if (!isRight) {
        editor.session.dismiss(offer.id);
        break;
      }
      replay.keys += keys;
      editor.accept(offer);
      steps = stepsBetween(editor.text, after);
    }
  }
  return replay;
}

/** Whether the author removed every token that the offer removes, and added every one that it adds. */
function leadsOn(editor: NextEditEditor, offer: InlineEdit, remaining: readonly Change[]): boolean {
  const { text } = editor.document;
  const offered = editor.changeOf(offer);
  const lines = { from: text.lineAt(offered.from).from, to: text.lineAt(offered.to).to };
  const near = remaining.filter(({ from, to }) => from <= lines.to && to >= lines.from);
  const start = Math.min(lines.from, ...near.map(({ from }) => from));
  const now = text.sliceString(start, Math.max(lines.to, ...near.map(({ to }) => to)));
  const withChanges = (changes: readonly Change[]): string =>
    changes.reduceRight(
      (all, { from, to, insert }) => all.slice(0, from - start) + insert + all.slice(to - start),
      now,
    );
  const [accepted, final] = [withChanges([offered]), withChanges(near)];
  return distanceBetween(now, accepted) + distanceBetween(accepted, final) === distanceBetween(now, final);
}

function distanceBetween(one: string, other: string): number {
  const [old = [], fresh = []] = [one, other].map((text) => tokensOf(text).filter((token) => token.trim() !== ""));
  return diffArrays(old, fresh).reduce((sum, { added, removed, count }) => sum + (added || removed ? count : 0), 0);
}

/** Each step is the changes within one line, or whole lines that are replaced. Empty if too much differs. */
function stepsBetween(before: string, after: string): Change[][] {
  const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const parts = diffArrays(linesOf(before), linesOf(after), { maxEditLength: LIMITS.changedLines }) ?? [];
  const steps: Change[][] = [];
  let offset = 0;
  for (const [index, { added, removed, value }] of parts.entries()) {
    const next = parts[index + 1];
    if (removed) steps.push(...stepsInHunk(value, next?.added ? next.value : [], offset));
    else if (added && !parts[index - 1]?.removed) steps.push(...stepsInHunk([], value, offset));
    if (!added) offset += value.join("").length;
  }
  return steps;
}

function stepsInHunk(old: string[], fresh: string[], offset: number): Change[][] {
  const isAlike = (one: string, other: string): boolean =>
    distanceBetween(one, other) <= (1 - LIKENESS_MIN) * (distanceBetween(one, "") + distanceBetween(other, ""));
  const steps: Change[][] = [];
  let row = 0;
  let replaced: Change | undefined;
  for (const { added, removed, value } of diffArrays(old, fresh, { comparator: isAlike })) {
    if (!added && !removed) replaced = undefined;
    else if (!replaced) steps.push([(replaced = { from: offset, to: offset, insert: "" })]);
    for (const line of value) {
      const was = added ? "" : (old[row++] ?? "");
      if (!replaced) steps.push(changesBetween(was, line, offset));
      offset += was.length;
      if (replaced) Object.assign(replaced, { to: offset, insert: replaced.insert + (added ? line : "") });
    }
  }
  return steps.filter((step) => step.length > 0);
}
