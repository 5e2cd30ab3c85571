import { literally, type Notation, type Pair } from "./pairs";

export const END_TAG = /<\/[\p{L}\p{N}_:.-]*\s*>/u;

export interface TagOptions {
  opener: RegExp;
  attributes: () => Notation;
  /** Undefined for an element that has no content and no end tag. */
  contentOf: (name: string) => Notation | undefined;
}

/** A start tag, whose `>` opens the element. */
export function startTag({ opener, attributes, contentOf }: TagOptions): Pair {
  const elements = new Map<Notation, Pair>();
  const elementHolding = (content: Notation): Pair => ({
    kind: "markup",
    opener,
    inside: () => content,
    closer: (start) => `</${start.slice(1)}>`,
    closerPattern: (closer) => String.raw`${literally(closer.slice(0, -1))}\s*>`,
  });
  return {
    kind: "markup",
    opener,
    closer: ">",
    closerPattern: () => "/?>",
    inside: attributes,
    breaksAt: /<(?![?%])/u,
    next: (start, closer) => {
      const content = closer === ">" ? contentOf(start.slice(1).toLowerCase()) : undefined;
      if (content && !elements.has(content)) elements.set(content, elementHolding(content));
      return content && elements.get(content);
    },
  };
}

/** What is left when a tag is cut short before it can be told what it is. */
export const HALF_TAG: Pair = {
  kind: "markup",
  opener: /<\/[\p{L}\p{N}_:.-]*|<!?-?(?=\s*<|$)/u,
  closer: ">",
  lasts: "line",
};
