import type { Token } from "../../service/engine/engine";
import type { DraftHints } from "../../service/scheduling/generation";
import { FixedGeneration } from "./fixed-generation";

/** Takes its guesses from `earlierOutputs` as well as its own text. Without them it allows no guesses at all. */
export class EchoingGeneration extends FixedGeneration {
  constructor(
    prompt: readonly Token[],
    count: number,
    private readonly earlierOutputs?: Token[][],
  ) {
    super(prompt, count);
  }

  override draftHints(): DraftHints | undefined {
    const { earlierOutputs } = this;
    const hints = super.draftHints();
    return hints && earlierOutputs && { ...hints, earlierOutputs };
  }
}

/** A random model repeats nothing, so its guesses come from its own answer, with every `period`th token made wrong. */
export function withMistakes(answer: readonly Token[], period: number): Token[] {
  return answer.map((token, index) => ((index + 1) % period === 0 ? token ^ 1 : token));
}
