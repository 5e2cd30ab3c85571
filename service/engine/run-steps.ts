import type { Choice, Feed } from "./engine";

/** The single steps that would have computed what a run from `feed` did. */
export function stepsOfRun(feed: Feed, picks: readonly Choice[]): Feed[] {
  const { sequence, position, tokens } = feed;
  const later = picks.slice(0, -1).map(({ token }, index) => ({
    sequence,
    position: position + tokens.length + index,
    tokens: [token],
    required: [""],
  }));
  return [feed, ...later];
}
