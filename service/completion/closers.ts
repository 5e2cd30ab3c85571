import type { Insertion, InsertionPoint } from "../syntax/insertion-point";

/**
 * Closers after the cursor that the output repeats, in order, are not doubled. If they are its very end they are dropped;
 * if it runs past them, it replaces the document's.
 */
export function mergeClosers(output: string, point: InsertionPoint): Insertion {
  const { after, areAll } = point.closersAfter;
  if (!areAll || after.length === 0) return { text: output, replaces: 0 };

  let text = output;
  const repeats: number[] = [];
  for (const closer of point.read(output).outerClosers) {
    // A comma with more after it separates the output's own items.
    if (closer.text === "," && closer.from < text.length - 1) continue;
    const skipped = after.slice(repeats.length).findIndex((own) => own.text === closer.text);
    if (skipped === 0) {
      repeats.push(closer.from);
    } else if (skipped > 0 && !";,".includes(closer.text)) {
      text = text.slice(0, closer.from); // the two cannot be merged
      break;
    }
  }
  const last = after[repeats.length - 1];
  const repeated = point.after.slice(0, last ? last.from + last.text.length : 0);
  const kept = text.length - repeated.length;
  const isAtEnd = text.endsWith(repeated) && repeats[0] === kept + repeated.search(/\S/);
  return isAtEnd ? { text: text.slice(0, kept), replaces: 0 } : { text, replaces: repeated.length };
}
