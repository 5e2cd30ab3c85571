import { MASK } from "../protocol/privacy";
import { ToolRefusal } from "./refusal";

export interface Replacement {
  old: string;
  new: string;
}

/**
 * `seen` is `text` as the model may see it. What it is told depends on that, so that it cannot find out a masked secret
 * by trying what matches.
 */
export function replaceOnce(name: string, text: string, seen: string, { old, new: fresh }: Replacement): string {
  if (old === fresh) throw new ToolRefusal('"old" and "new" are the same.');
  if (old === "" && text === "") return fresh;
  if (old.includes(MASK)) throw new ToolRefusal(`${MASK} stands for a secret. Choose text that does not include it.`);

  const places = old === "" ? [] : placesOf(old, seen);
  if (places.length === 0) throw new ToolRefusal(`${name} does not have that text. ${hintFor(old, seen)}`);
  const [at, another] = placesOf(old, text);
  if (places.length > 1 || at === undefined || another !== undefined)
    throw new ToolRefusal(`${name} has that text more than once. Add the lines around it to both "old" and "new".`);
  return text.slice(0, at) + fresh + text.slice(at + old.length);
}

/** The first two, which may overlap. */
function placesOf(part: string, text: string): number[] {
  const first = text.indexOf(part);
  return [first, first < 0 ? -1 : text.indexOf(part, first + 1)].filter((at) => at >= 0);
}

function hintFor(old: string, seen: string): string {
  const [start = ""] = old.trim().split("\n");
  const line = start === "" ? -1 : seen.split("\n").findIndex((each) => each.includes(start.trim()));
  return `Read it${line < 0 ? "" : ` from line ${line + 1}`}, and copy the text exactly, with its indentation.`;
}
