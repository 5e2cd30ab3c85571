import type { Token } from "../../engine/engine";
import type { DraftHints } from "../generation";
import type { RepeatAccuracy } from "./repeat-accuracy";
import { findRepeats, type Place, type Repeat, skippedSince } from "./repeats";

/** A shorter match may be chance, and says nothing of where the model is copying from. */
const COPY_LENGTH_MIN = 8;
/** A rewrite goes to and fro between the old text and the change. */
const COPIES_MAX = 3;

/** Finds the repeats for one generation, and learns from how it goes on which were right, and where it copies from. */
export class Copier {
  /** The latest first. */
  private copied: Place[] = [];
  /** What was expected when the generation had `length` tokens, until it is known what came. */
  private expected?: { length: number; repeats: Repeat[] };

  constructor(private readonly accuracy: RepeatAccuracy) {}

  repeatsAfter(tokens: readonly Token[], { earlierOutputs }: DraftHints, count: number): Repeat[] {
    if (this.expected?.length === tokens.length) return this.expected.repeats;
    if (this.expected) this.learn(this.expected.length, tokens.slice(this.expected.length));
    const repeats = findRepeats(tokens, { earlierOutputs, copied: this.copied }, count);
    this.expected = { length: tokens.length, repeats };
    return repeats;
  }

  /**
   * Learns from the tokens picked after the first `length`, unless it has already. A pick shows whether a repeat was
   * right even if it was not tried, so the odds are learned for free.
   */
  learn(length: number, picked: readonly Token[]): void {
    if (this.expected?.length !== length) return;
    for (const [index, repeat] of this.expected.repeats.slice(0, picked.length).entries()) {
      const isRight = picked[index] === repeat.token;
      this.accuracy.note(repeat, isRight);
      if (!isRight) break;
      if (repeat.matchLength < COPY_LENGTH_MIN) continue;
      const end = { text: repeat.from.text, next: repeat.from.next + 1 };
      const others = this.copied.filter((earlier) => skippedSince(earlier, end) === Infinity);
      this.copied = [end, ...others].slice(0, COPIES_MAX);
    }
    this.expected = undefined;
  }
}
