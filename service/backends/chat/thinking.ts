import type { Delta } from "../../protocol/chat";

export interface ThinkingTags {
  open: string;
  /** The first is the usual one. With some models the start of a tool call also ends the thinking. */
  close: string[];
}

/** For a server that does not say what its model uses. A test holds this to the templates in llama.cpp's source. */
export const KNOWN_TAGS: ThinkingTags[] = [
  { open: "<think>", close: ["</think>"] },
  { open: "[THINK]", close: ["[/THINK]"] },
  { open: "<seed:think>", close: ["</seed:think>"] },
  { open: "<mm:think>", close: ["</mm:think>"] },
  { open: "<ifm|think>", close: ["</ifm|think>"] },
  { open: "<think:opensource>", close: ["</think:opensource>"] },
  { open: "<|START_THINKING|>", close: ["<|END_THINKING|>"] },
  { open: "<|open|>think<|sep|>", close: ["<|close|>think<|sep|>"] },
  { open: "<|channel>thought", close: ["<channel|>"] },
  { open: "<|channel|>analysis<|message|>", close: ["<|end|><|start|>assistant<|channel|>final<|message|>"] },
  { open: "Here are my reasoning steps:", close: ["[BEGIN FINAL RESPONSE]"] },
];

/** The tags of the thinking that a template has opened itself. `opening` is the part of its prompt that starts the answer. */
export function openedIn(opening: string, candidates: readonly ThinkingTags[]): ThinkingTags | undefined {
  return candidates.find(({ open, close }) => {
    const start = opening.lastIndexOf(open);
    return start >= 0 && !close.some((tag) => opening.includes(tag, start));
  });
}

/** Splits a stream into thinking and answer. Text that may be the start of a tag is held back until it is known. */
export class ThinkingSplitter {
  phase: "undecided" | "thinking" | "closed" | "answering";
  private close: string[];
  private held = "";

  constructor(
    private readonly candidates: readonly ThinkingTags[],
    opened?: ThinkingTags,
  ) {
    this.phase = opened ? "thinking" : "undecided";
    this.close = opened?.close ?? [];
  }

  push(more: string): Delta {
    let text = this.held + more;
    let thinking = "";
    this.held = "";

    if (this.phase === "undecided") {
      const start = text.trimStart();
      const tags = this.candidates.find(({ open }) => start.startsWith(open));
      if (tags) [this.phase, this.close, text] = ["thinking", tags.close, start.slice(tags.open.length)];
      else if (this.candidates.some(({ open }) => open.startsWith(start))) [this.held, text] = [text, ""];
      else this.phase = "answering";
    }
    if (this.phase === "thinking") {
      const [end] = this.close
        .map((tag) => ({ tag, at: text.indexOf(tag) }))
        .filter(({ at }) => at >= 0)
        .sort((a, b) => a.at - b.at);
      thinking = text.slice(0, end?.at ?? text.length - Math.max(0, ...this.close.map((tag) => overlapOf(text, tag))));
      if (end) [this.phase, text] = ["closed", text.slice(end.at + end.tag.length)];
      else [this.held, text] = [text.slice(thinking.length), ""];
    }
    if (this.phase === "closed") {
      text = text.trimStart();
      if (text !== "") this.phase = "answering";
    }
    return { text, thinking };
  }

  /** What was held back, now that no more is coming. */
  flush(): Delta {
    const { held } = this;
    this.held = "";
    return this.phase === "thinking" ? { text: "", thinking: held } : { text: held, thinking: "" };
  }
}

/** How much of `tag`'s start the text ends with. */
export function overlapOf(text: string, tag: string): number {
  let length = Math.min(text.length, tag.length - 1);
  while (length > 0 && !text.endsWith(tag.slice(0, length))) length--;
  return length;
}
