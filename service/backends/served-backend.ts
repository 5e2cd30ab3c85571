// What `pilotlight serve` may ask of the models on this machine. Its requests never go to a team server.
import type { Progress } from "../protocol/chat";
import type { Generated, GenerateParams } from "../protocol/serving";
import type { Backend } from "./backend";

/** A request that is computed as it is given: nothing is added to its prompt, and nothing is left out. */
export interface ServedJob extends Omit<GenerateParams, "id"> {
  /** Names its cached state, as `forget` does. */
  owner: string;
  signal: AbortSignal;
  onProgress: (progress: Progress) => void;
}

/** For a completion, the model is the one that the caller's `completion.model` names. */
export interface ServedBackend extends Pick<Backend, "acquire" | "acquireIfAwake" | "fallbackFor" | "forget"> {
  /** Keeps a model in the pool until the result is disposed. Throws if there is no such model. */
  invite(model: string): Disposable;
  /** Undefined if it was cancelled, or the model was told to sleep. */
  generate(job: ServedJob): Promise<Generated | undefined>;
}
