// A run is several steps in one call: the engine feeds itself its own picks. On a card, the way to the service and back
// after each token would take as long as the token.
import type { Choice, Feed } from "./engine";

/**
 * When the engine must stop and ask. It also does after a marker, and after a pick that spells only part of what was
 * required. It may stop sooner.
 */
export interface Stops {
  /** After this many picks. */
  picks: number;
  /** Once the product of the picks' probabilities is below this. */
  probability: number;
  /** After a token that has a line feed. */
  atLineEnd: boolean;
  /** When another step as long as the last would take the call beyond this. */
  milliseconds: number;
}

export interface Run {
  stops: Stops;
  /** Hears of all picks so far, while later ones are computed. */
  onPicks(picks: readonly Choice[]): void;
  /** Ends the run after the step that is under way. */
  signal: AbortSignal;
}

/** The single steps that would have computed what a run from `feed` did. */
export function stepsOfRun(feed: Feed, picks: readonly Choice[]): Feed[] {
  const { sequence, position, tokens } = feed;
  const later = picks
    .slice(0, -1)
    .map(({ token }, index) => ({
      sequence,
      position: position + tokens.length + index,
      tokens: [token],
      required: [""],
    }));
  return [feed, ...later];
}
