import { PilotlightError } from "../../base/errors";
import type { EngineControl, Run } from "../../engine/engine";
import type { RunningEngine } from "../../engine/launch";
import type { EngineTarget } from "../../engine/placement";
import { changeTo } from "../../models/gguf/model-file";

/**
 * Fails any call that read the model's file while someone was writing over it, since llama.cpp would compute on with
 * whatever is there. A GPU reads the file when the weights go to it. Weights that are mapped from the file, as on the CPU
 * or for experts on the host, are read at every step.
 */
export async function guardModelFiles(running: RunningEngine): Promise<RunningEngine> {
  const { engine, target, backend, placement } = running;
  const checked =
    <Args extends unknown[], Result>(call: (...args: Args) => Promise<Result>, options: { isMapped: boolean }) =>
    (...args: Args): Promise<Result> =>
      call(...args).finally(() => checkUnchanged(target, options));
  const guarded: Partial<EngineControl> = {};
  if (backend === "cpu" || placement?.hostExperts?.length) {
    guarded.step = checked((feeds, run) => engine.step(feeds, run && guardedRun(run, target)), { isMapped: true });
  }
  if (backend !== "cpu") {
    guarded.occupy = checked((options) => engine.occupy(options), { isMapped: false });
    guarded.restoreWeights = checked(() => engine.restoreWeights(), { isMapped: false });
  }

  try {
    checkUnchanged(target, { isMapped: false });
  } catch (error) {
    await running.stop();
    throw error;
  }
  return { ...running, engine: Object.setPrototypeOf(guarded, engine) as EngineControl };
}

/** Picks from a changed file are not passed on. The check at the run's end then says why. */
function guardedRun(run: Run, target: EngineTarget): Run {
  if (!run.onPicks) return run;
  const onPicks: Run["onPicks"] = (picks) => {
    if (isUnchanged(target, { isMapped: true })) run.onPicks?.(picks);
  };
  return { stops: run.stops, signal: run.signal, onPicks };
}

/** A draft model needs no check, since its guesses never change the text. */
function isUnchanged({ model }: EngineTarget, { isMapped }: { isMapped: boolean }): boolean {
  const change = changeTo(model);
  return change === undefined || (change === "replaced" && isMapped);
}

function checkUnchanged(target: EngineTarget, options: { isMapped: boolean }): void {
  if (isUnchanged(target, options)) return;
  throw new PilotlightError("model-damaged", {
    problem: `${target.model.path} changed on disk while it was in use.`,
    remedy: "Try again once nothing is changing it.",
  });
}
