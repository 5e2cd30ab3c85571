import type { Reply } from "../chat/chatter";
import type { ChatAnswer, Progress } from "../protocol/chat";
import { hasCode, messageOf, PilotlightError } from "../base/errors";
import type { Settings } from "../protocol/settings";
import { type Clock, pause } from "../base/clock";
import type { Interruption } from "../residency/residency";
import type { Question } from "../team/chat";
import type { Roles } from "./roles";
import type { Workload } from "./workload";

const RETRY_MS = 1000;
const NOTHING = { text: "", thinking: "" };

export interface LocalAnswerParts {
  roles: Pick<Roles, "use">;
  clock: Clock;
  /** As they are now, since a pause may last for hours. */
  settings: () => Settings;
}

/**
 * An answer never keeps the card from someone who asks for it. It goes on wherever the model is then, and if that is
 * nowhere, it waits with its state on the host until the card is back.
 */
export async function answerLocally(
  { params, settings, signal, onDelta }: Question & { onDelta: (progress: Progress) => void },
  parts: LocalAnswerParts,
): Promise<ChatAnswer> {
  let begun: { reply: Reply; workload: Workload } | undefined;
  let isPaused = false;
  /** Resolves to whether there is more to write elsewhere. */
  const write = async (workload: Workload, interruption: AbortSignal): Promise<boolean> => {
    // A reply holds its own workload's tokens and cache.
    if (begun && begun.workload !== workload) {
      throw new PilotlightError("model-missing", {
        problem: "The answer cannot go on, since its model was changed or unloaded while the GPU was lent.",
        remedy: "Ask again.",
      });
    }
    if (isPaused) onDelta(NOTHING);
    isPaused = false;
    begun ??= { workload, reply: await workload.chatter.begin(params, settings, onDelta) };
    await begun.reply.advance(AbortSignal.any([signal, interruption]));
    return !begun.reply.isFinished && (interruption.reason as Interruption | undefined) === "moving";
  };
  const waitForCard = async (error: unknown): Promise<boolean> => {
    if (!begun || !hasCode(error, "lent")) throw error;
    isPaused = true;
    onDelta({ ...NOTHING, paused: messageOf(error) });
    await pause(parts.clock, RETRY_MS, signal);
    return true;
  };

  while (await parts.roles.use("chat", parts.settings(), write, signal).catch(waitForCard));
  return begun?.reply.conclude() ?? { ...NOTHING, ending: "stopped" };
}
