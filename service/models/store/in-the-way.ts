import { PilotlightError } from "../../base/errors";

/** Something of the user's is where a download must write. */
export function inTheWay(path: string): PilotlightError {
  return new PilotlightError("store-unusable", {
    problem: `${path} is in the way: Pilotlight did not download it, or it has changed since.`,
    remedy: "Move it or delete it yourself, and try again.",
  });
}
