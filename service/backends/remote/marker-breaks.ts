// Both servers read control tokens in a message. A zero-width space inside one keeps it text.
import { LRUCache } from "lru-cache";
import { textOf } from "../../engine/vocabulary";
import type { Dialect } from "./dialects";

const BREAK = "\u200b";
/** What a control token may look like. So do HTML tags, which is why the server is asked. */
const CANDIDATE = /<[^\s<>\u200b]{1,42}>|\[\/?[A-Z_]{3,30}\]/g;
const SURELY_A_MARKER = /^<[|\uff5c].+[|\uff5c]>$/;

export class MarkerBreaks {
  private readonly isMarker = new LRUCache<string, boolean>({ max: 10_000 });

  constructor(private readonly dialect: Dialect) {}

  /** Resolves to a function that breaks the markers in any part of `text`. */
  async forPartsOf(text: string): Promise<(part: string) => string> {
    const candidates = [...new Set(text.match(CANDIDATE))];
    const markers = new Set(candidates.filter((each) => SURELY_A_MARKER.test(each) || this.isMarker.get(each)));
    const unknown = candidates.filter((each) => !markers.has(each) && !this.isMarker.has(each));
    if (unknown.length > 0) {
      const tokens = await this.dialect.tokenize(unknown.join("\n").toWellFormed(), true);
      const whole = new Set(tokens.map(({ piece }) => textOf(piece)));
      for (const each of unknown) {
        this.isMarker.set(each, whole.has(each));
        if (whole.has(each)) markers.add(each);
      }
    }
    return (part) =>
      part.replaceAll(CANDIDATE, (each) => (markers.has(each) ? each.slice(0, 1) + BREAK + each.slice(1) : each));
  }
}

/** Code that the model copies must not carry the breaks. */
export function withoutBreaks(text: string): string {
  return text.replaceAll(BREAK, "");
}
