import { problemOf } from "../base/errors";
import type { Estimate } from "../engine/engine";
import { planLaunch } from "../engine/launch";
import { describePlacement, type EngineTarget } from "../engine/placement";
import type { Status } from "../protocol/messages";
import { workerProgram } from "./worker-program";

/** How the model is fitted, or would be now. A loaded one is not planned again: it has taken the room that it needs. */
export async function explainFit(
  target: EngineTarget,
  { roles }: Status,
): Promise<{ fit: string; estimate?: Pick<Estimate, "devices" | "host"> }> {
  const loaded = Object.values(roles).find(({ model, fit }) => fit && model?.path === target.model.path);
  if (loaded?.fit) return { fit: loaded.fit };
  try {
    const placement = await planLaunch(target, await workerProgram());
    const { devices, host } = placement.estimate;
    return { fit: describePlacement(target, placement), estimate: { devices, host } };
  } catch (error) {
    const { problem, remedy } = problemOf(error);
    return { fit: `${problem} ${remedy}` };
  }
}
