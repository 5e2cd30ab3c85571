import { type Clock, pause } from "../../base/clock";
import { hasCode, messageOf, PilotlightError } from "../../base/errors";
import type { Hold, Interruption } from "../../residency/residency";
import type { ChatJob } from "../backend";
import type { LoadedModel } from "./loaded-model";
import type { Reply } from "./reply";

/** How often an answer that waits for a lent card asks for it again. */
const RETRY_MS = 1000;
const NOTHING = { text: "", thinking: "" };

export interface Answering<Result> extends Pick<ChatJob, "signal" | "onProgress"> {
  clock: Clock;
  acquire: () => Promise<Hold<LoadedModel> | undefined>;
  begin: (model: LoadedModel) => Promise<Reply<Result>>;
}

/**
 * An answer never keeps the card from someone who asks for it. It goes on wherever the model is then, and if that is
 * nowhere, it waits with its state on the host until the card is back. Undefined if it is cancelled before it begins.
 */
export async function answerAcrossMoves<Result>(answering: Answering<Result>): Promise<Result | undefined> {
  const { clock, acquire, begin, signal, onProgress } = answering;
  let begun: { reply: Reply<Result>; model: LoadedModel } | undefined;
  let isPaused = false;

  /** Resolves to whether the model has moved, and there is more to write. */
  const write = async (): Promise<boolean> => {
    using hold = await acquire();
    if (!hold) return false;
    const { model, interruption } = hold;
    // A reply holds its own model's tokens and cache.
    if (begun && begun.model !== model) throw modelChanged();
    if (isPaused) onProgress(NOTHING);
    isPaused = false;
    begun ??= { model, reply: await begin(model) };
    await begun.reply.advance(AbortSignal.any([signal, interruption]));
    return !begun.reply.isFinished && (interruption.reason as Interruption | undefined) === "moving";
  };
  const waitForCard = async (error: unknown): Promise<boolean> => {
    if (!begun || !hasCode(error, "lent")) throw error;
    isPaused = true;
    onProgress({ ...NOTHING, paused: messageOf(error) });
    await pause(clock, RETRY_MS, signal);
    return true;
  };

  try {
    let hasMore = true;
    while (hasMore) hasMore = await write().catch(waitForCard);
    return await begun?.reply.conclude();
  } finally {
    begun?.reply[Symbol.dispose]();
  }
}

/** Its engine has gone, but no model is missing: a client may simply ask again. */
function modelChanged(): PilotlightError {
  return new PilotlightError("engine-died", {
    problem: "The answer cannot go on, since its model was changed or unloaded while the GPU was lent.",
    remedy: "Ask again.",
  });
}
