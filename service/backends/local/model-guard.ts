import { PilotlightError } from "../../base/errors";
import type { EngineControl } from "../../engine/engine";
import type { RunningEngine } from "../../engine/launch";
import type { EngineTarget } from "../../engine/placement";
import { changeTo } from "../../models/gguf/model-file";

/**
 * Fails any call that read the model's file while someone was writing over it, since llama.cpp would compute on with
 * whatever is there. A GPU reads the file when the weights go to it, and the CPU at every step.
 */
export async function guardModelFiles(running: RunningEngine): Promise<RunningEngine> {
  const { engine, target, backend } = running;
  const checked =
    <Args extends unknown[], Result>(call: (...args: Args) => Promise<Result>) =>
    (...args: Args): Promise<Result> =>
      call(...args).finally(() => checkUnchanged(target, { isMapped: backend === "cpu" }));
  const guarded: Partial<EngineControl> =
    backend === "cpu"
      ? { step: checked((feeds) => engine.step(feeds)) }
      : {
          occupy: checked((options) => engine.occupy(options)),
          restoreWeights: checked(() => engine.restoreWeights()),
        };

  try {
    checkUnchanged(target, { isMapped: false });
  } catch (error) {
    await running.stop();
    throw error;
  }
  return { ...running, engine: Object.setPrototypeOf(guarded, engine) as EngineControl };
}

/** A draft model needs no check, since its guesses never change the text. */
function checkUnchanged({ model }: EngineTarget, { isMapped }: { isMapped: boolean }): void {
  const change = changeTo(model);
  if (change === undefined || (change === "replaced" && isMapped)) return;
  throw new PilotlightError("model-damaged", {
    problem: `${model.path} changed on disk while it was in use.`,
    remedy: "Try again once nothing is changing it.",
  });
}
