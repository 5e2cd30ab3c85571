import { PilotlightError } from "../base/errors";
import { MASK } from "../protocol/privacy";

/**
 * The model saw masks, and a change must not write one over a credential. Each masked line gets its secret back from
 * the line of `before` that it was made from. It fails if that cannot be told.
 */
export function withSecretsBack(after: string, before: string): string {
  if (!after.includes(MASK)) return after;
  const originals = [...new Set(before.split("\n").map((line) => line.trim()))];
  const restored = after.split("\n").map((line) => {
    const masked = line.trim();
    if (!masked.includes(MASK) || originals.includes(masked)) return line;
    const [only, another] = originals.filter((original) => fits(original, masked.split(MASK)));
    return only === undefined || another !== undefined ? undefined : line.replace(masked, () => only);
  });
  if (!restored.includes(undefined)) return restored.join("\n");
  throw new PilotlightError("bad-argument", {
    problem: `That code has ${MASK} on a line that the model has changed, so applying it could lose a secret.`,
    remedy: "Copy it, and put the secret in yourself.",
  });
}

/** Whether `line` is `pieces` with something between each two. */
function fits(line: string, [first = "", ...later]: string[]): boolean {
  const last = later.pop() ?? "";
  if (first + last === "" || !line.startsWith(first) || !line.endsWith(last)) return false;
  let end = first.length;
  for (const piece of later) {
    const start = line.indexOf(piece, end + 1);
    if (start < 0) return false;
    end = start + piece.length;
  }
  return end < line.length - last.length;
}
