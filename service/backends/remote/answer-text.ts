import type { Delta } from "../../protocol/chat";

/** Gathers an answer as it is written, and passes on each piece that shows something. */
export class AnswerText {
  readonly written: Delta = { text: "", thinking: "" };

  constructor(private readonly onDelta: (delta: Delta) => void) {}

  add(delta: Delta): void {
    // A model that opens its thinking and is made to close it at once has thought nothing.
    const shown = this.written.thinking === "" ? { ...delta, thinking: delta.thinking.trimStart() } : delta;
    this.written.text += shown.text;
    this.written.thinking += shown.thinking;
    if (shown.text || shown.thinking) this.onDelta(shown);
  }

  takeThinkingForText(clean: (text: string) => string): void {
    const { thinking } = this.written;
    this.written.thinking = "";
    this.add({ text: clean(thinking), thinking: "" });
  }
}
