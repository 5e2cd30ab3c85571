// From a window as the model rewrote it to the changes that it means.
import type { Text } from "@codemirror/state";
import { diffArrays } from "diff";
import { type Change, changesBetween, textIn } from "../changes";
import type { Scene } from "./scene";

/** Undefined if the answer is no rewrite of the window, or alters a line that the model saw masked. */
export function changesOf(
  rewritten: string,
  scene: Pick<Scene, "window" | "below" | "span">,
  text: Text,
): Change[] | undefined {
  const real = textIn(text, scene.span).split("\n");
  const shown = scene.window.split("\n").slice(0, -1);
  // A model's blank lines at the end say nothing, so the window keeps its own.
  const old = withoutBlankEnd(shown);
  const fresh = withoutBlankEnd(withoutOverrun(withoutBlankEnd(rewritten.split(/\r?\n/)), shown, scene.below));
  const parts = diffArrays(old, fresh);
  const last = parts.at(-1);
  const hasStoppedEarly = last?.removed === true && last.count > 1;
  if (fresh.length === 0 || hasStoppedEarly) return undefined;

  const changes: Change[] = [];
  let [row, offset] = [0, scene.span.from];
  let hunk: { from: number; old: string; fresh: string } | undefined;
  const endHunk = (): void => {
    if (hunk) changes.push(...changesBetween(hunk.old, hunk.fresh, hunk.from));
    hunk = undefined;
  };
  for (const { added, removed, value } of parts) {
    const lines = added ? value : real.slice(row, row + value.length);
    if (removed && lines.some((line, index) => line !== value[index])) return undefined;
    const joined = lines.map((line) => `${line}\n`).join("");
    if (added || removed) (hunk ??= { from: offset, old: "", fresh: "" })[added ? "fresh" : "old"] += joined;
    else endHunk();
    if (!added) [row, offset] = [row + lines.length, offset + joined.length];
  }
  endHunk();
  return changes.map((change) => withinText(change, text));
}

function withoutBlankEnd(lines: readonly string[]): string[] {
  return lines.slice(0, lines.findLastIndex((line) => line.trim() !== "") + 1);
}

/** A model may write on past the window's end, and those lines are there already. */
function withoutOverrun(fresh: string[], shown: readonly string[], below: string): string[] {
  const following = below.split("\n");
  for (let count = Math.min(following.length, fresh.length - 1); count > 0; count--) {
    const isOverrun = fresh.slice(-count).every((line, index) => line === following[index]);
    if (isOverrun && fresh.at(-count - 1) === shown.at(-1) && fresh.length > shown.length)
      return fresh.slice(0, -count);
  }
  return fresh;
}

/** Each line was compared with a line break at its end, and a file's last line has none. */
function withinText({ from, to, insert }: Change, text: Text): Change {
  if (to <= text.length) return { from, to, insert };
  if (from > text.length) return { from: text.length, to: text.length, insert: `\n${insert.slice(0, -1)}` };
  return insert === ""
    ? { from: Math.max(0, from - 1), to: text.length, insert }
    : { from, to: text.length, insert: insert.replace(/\n$/, "") };
}
