import type { Clock } from "../../base/clock";
import type { Parsed, RawCall, Rendering } from "../../engine/templates";
import type { ChatAnswer, Delta, Ending, Progress, ToolCall } from "../../protocol/chat";
import { finishedCalls } from "../chat/calls";
import { openedIn, ThinkingSplitter } from "../chat/thinking";
import { thinkingTagsOf } from "./call-grammar";

/** Each reading parses the whole answer, so once that is long, a fast model gets one for several tokens. */
const LONG = { characters: 500, readEveryMs: 25 };

export interface AnswerReaderOptions {
  rendering: Rendering;
  clock: Pick<Clock, "nowMs">;
  /** Whether the prompt ends inside the answer, whose start the parser then gives too. */
  continues: boolean;
  /** llama.cpp's grammars allow further calls for some templates, even if told not to. */
  callsMax?: number;
  check: (calls: RawCall[]) => ToolCall[] | undefined;
  onProgress: (progress: Progress) => void;
}

/** Parts a model's output into thinking, text and calls as it is written. The progress adds up to exactly the answer. */
export class AnswerReader {
  /** Whether the model has begun a call too many, so that nothing more of its output is wanted. */
  hasEnoughCalls = false;

  private readonly shown: Delta = { text: "", thinking: "" };
  private output = "";
  private calling?: string;
  private start?: Promise<Parsed | undefined>;
  private reading?: Promise<void>;
  private lastReadMs = -Infinity;

  constructor(private readonly options: AnswerReaderOptions) {}

  add(text: string): void {
    this.output += text;
    const nowMs = this.options.clock.nowMs();
    if (this.reading || (this.output.length > LONG.characters && nowMs - this.lastReadMs < LONG.readEveryMs)) return;
    this.lastReadMs = nowMs;
    // It waits for the rest of a run's tokens. If the parser is gone, `finish` finds that out too.
    this.reading = Promise.resolve()
      .then(() => this.readSoFar())
      .catch(() => undefined)
      .finally(() => (this.reading = undefined));
  }

  /** Shows all that has been written, as before a pause. */
  async catchUp(): Promise<void> {
    await this.reading;
    await this.readSoFar();
  }

  async finish(ending: Ending): Promise<Pick<ChatAnswer, "text" | "thinking" | "toolCalls" | "hasBadCall">> {
    await this.reading;
    const stop = this.options.rendering.stops.find((each) => this.output.endsWith(each)) ?? "";
    this.output = this.output.slice(0, this.output.length - stop.length);

    const cutOff = ending === "complete" && !this.hasEnoughCalls ? undefined : await this.parse(true);
    const parsed = cutOff?.calls.length ? cutOff : await this.parse(false);
    const toolCalls = parsed && this.options.check(finishedCalls(parsed.calls, ending).slice(0, this.options.callsMax));
    if (!parsed || !toolCalls) this.show(this.asPlainText());
    else this.show(parsed.calls.length > 0 ? { ...parsed, text: parsed.text.trimEnd() } : parsed);
    if (parsed && !toolCalls) return { ...this.shown, hasBadCall: true };
    return toolCalls?.length ? { ...this.shown, toolCalls } : this.shown;
  }

  private async readSoFar(): Promise<void> {
    const parsed = await this.parse(true);
    this.hasEnoughCalls ||= (parsed?.calls.length ?? 0) > (this.options.callsMax ?? Infinity);
    // The parser may yet take white space for part of a tag.
    if (parsed)
      this.show({ text: parsed.text.trimEnd(), thinking: parsed.thinking.trimEnd() }, parsed.calls.at(-1)?.name);
  }

  private async parse(isPartial: boolean): Promise<Parsed | undefined> {
    const { rendering, continues } = this.options;
    const parsed = await rendering.parse(this.output, isPartial);
    if (!parsed || !continues) return parsed;
    const start = await (this.start ??= rendering.parse("", true));
    return { ...parsed, text: parsed.text.slice(start?.text.length) };
  }

  /** For output that breaks its template's format, so that none of it is lost. */
  private asPlainText(): Delta {
    const { rendering } = this.options;
    const tags = thinkingTagsOf(rendering);
    const splitter = new ThinkingSplitter(tags, openedIn(rendering.generationPrompt, tags));
    const [most, rest] = [splitter.push(this.output), splitter.flush()];
    return { text: most.text + rest.text, thinking: most.thinking + rest.thinking };
  }

  private show(soFar: Delta, calling?: string): void {
    const { shown } = this;
    const delta = { text: beyond(shown.text, soFar.text), thinking: beyond(shown.thinking, soFar.thinking.trim()) };
    shown.text += delta.text;
    shown.thinking += delta.thinking;
    const isNewCall = Boolean(calling) && calling !== this.calling;
    if (isNewCall) this.calling = calling;
    if (delta.text || delta.thinking || isNewCall) this.options.onProgress(isNewCall ? { ...delta, calling } : delta);
  }
}

function beyond(shown: string, whole: string): string {
  const start = whole.indexOf(shown);
  return start < 0 ? "" : whole.slice(start + shown.length);
}
