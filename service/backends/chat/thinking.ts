import type { Delta } from "../../protocol/chat";

export interface ThinkingTags {
  open: string;
  close: string;
}

const USUAL_TAGS = { open: "<think>", close: "</think>" };
const OTHER_TAGS: ThinkingTags[] = [
  { open: "[THINK]", close: "[/THINK]" },
  { open: "<seed:think>", close: "</seed:think>" },
  { open: "<|channel>thought", close: "<channel|>" },
  { open: "<|channel|>analysis<|message|>", close: "<|end|><|start|>assistant<|channel|>final<|message|>" },
];

export function thinkingTagsOf(template: string): ThinkingTags {
  return OTHER_TAGS.find(({ open }) => template.includes(open)) ?? USUAL_TAGS;
}

/** Splits a stream into thinking and answer. Text that may be the start of a tag is held back until it is known. */
export class ThinkingSplitter {
  phase: "undecided" | "thinking" | "closed" | "answering";
  private held = "";

  /** A template may open the thinking itself, at the end of the prompt. */
  constructor(
    private readonly tags: ThinkingTags,
    prompt: string,
  ) {
    this.phase = prompt.trimEnd().endsWith(tags.open) ? "thinking" : "undecided";
  }

  push(more: string): Delta {
    const { open, close } = this.tags;
    let text = this.held + more;
    let thinking = "";
    this.held = "";

    if (this.phase === "undecided") {
      const start = text.trimStart();
      if (start.startsWith(open)) [this.phase, text] = ["thinking", start.slice(open.length)];
      else if (open.startsWith(start)) [this.held, text] = [text, ""];
      else this.phase = "answering";
    }
    if (this.phase === "thinking") {
      const end = text.indexOf(close);
      thinking = text.slice(0, end < 0 ? text.length - overlapOf(text, close) : end);
      if (end < 0) [this.held, text] = [text.slice(thinking.length), ""];
      else [this.phase, text] = ["closed", text.slice(end + close.length)];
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
function overlapOf(text: string, tag: string): number {
  let length = Math.min(text.length, tag.length - 1);
  while (length > 0 && !text.endsWith(tag.slice(0, length))) length--;
  return length;
}
