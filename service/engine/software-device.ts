import type { Choice, EngineControl, Feed } from "./engine";
import type { Fit } from "./fit";
import { SMALL_STEP_TOKENS_MAX } from "./kernels";

type Step = (feed: Feed) => Promise<Choice[][]>;

/**
 * Mesa's software device takes minutes to compile the kernels for steps of 2 to 8 tokens or picks, and gains little
 * from them. This engine computes the same with single tokens and larger steps.
 */
export function withoutSmallSteps(engine: EngineControl, { estimate, context }: Fit): EngineControl {
  // Routing to experts regrows a scratch buffer for each larger step, and Mesa 22 then follows stale pointers to it.
  const batchTokensMin = estimate.expertLayers.length > 0 ? context.stepTokens : SMALL_STEP_TOKENS_MAX + 1;
  const overrides: Partial<EngineControl> = {
    async step(feeds, run) {
      if (run && feeds[0]?.tokens.length === 1) return engine.step(feeds, run);
      const picks = [];
      for (const feed of feeds) picks.push(await stepInPieces(feed, batchTokensMin, (piece) => engine.step([piece])));
      return picks;
    },
    draftStep: async (feed) => [await stepInPieces(feed, batchTokensMin, (piece) => engine.draftStep(piece))],
  };
  return Object.setPrototypeOf(overrides, engine) as EngineControl;
}

/** The tokens up to the first pick go in one step if they are many. All others go one at a time. */
async function stepInPieces(feed: Feed, batchTokensMin: number, step: Step): Promise<Choice[]> {
  const { position, tokens, required } = feed;
  const firstPickAt = tokens.length - required.length;
  const headLength = Math.min(firstPickAt + 1, tokens.length);
  const picks: Choice[] = [];
  let isAsGuessed = true as boolean;

  const firstPieceLength = headLength >= batchTokensMin ? headLength : 1;
  for (let to = firstPieceLength; to <= tokens.length; to++) {
    const from = to === firstPieceLength ? 0 : to - 1;
    // After a wrong guess the rest is still computed, as it would be in one step, but nothing more is picked.
    const bytes = isAsGuessed ? required[to - 1 - firstPickAt] : undefined;
    const piece: Partial<Feed> = {
      position: position + from,
      tokens: tokens.slice(from, to),
      required: bytes === undefined ? [] : [bytes],
    };
    const pick: Choice | undefined = (await step({ ...feed, ...piece }))[0]?.[0];
    if (!pick) continue;
    picks.push(pick);
    isAsGuessed = pick.token === tokens[to];
  }
  return picks;
}
