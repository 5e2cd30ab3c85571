// What the status bar says, as plain data.
import type { Problem } from "../service/protocol/errors";
import { formatBytes, totalOf } from "../service/protocol/format";
import type { Declined, Status } from "../service/protocol/messages";

export interface Situation {
  /** Undefined while this window has no service. */
  status?: Status;
  /** What went wrong for this window alone, such as a bad setting of its own. */
  problem?: Problem;
  /** A shared setting that the user got wrong in the editor. It stands until corrected. */
  settingsProblem?: Problem;
  declined?: Declined;
  working: boolean;
}

export interface StatusView {
  icon: string;
  label: string;
  tooltip: string;
  severity?: "warning" | "error";
}

export function viewOf({ status, problem: ownProblem, settingsProblem, declined, working }: Situation): StatusView {
  const problem = status?.state === "loading" ? undefined : (settingsProblem ?? status?.problem ?? ownProblem);
  if (problem) {
    const tooltip = `${problem.problem}\n${problem.remedy}`;
    return problem.code === "no-model"
      ? { icon: "cloud-download", label: "no model", tooltip, severity: "warning" }
      : { icon: "error", label: "error", tooltip, severity: "error" };
  }
  if (declined) {
    const label = declined.code === "secret-file" ? "secret file" : "off";
    return { icon: declined.code === "secret-file" ? "lock" : "circle-slash", label, tooltip: declined.reason };
  }
  if (!status) return { icon: "circle-outline", label: "asleep", tooltip: "The service starts when you type." };

  const model = status.model?.name ?? "The model";
  if (status.state === "loading") return { icon: "loading~spin", label: "loading", tooltip: `Loading ${model}.` };
  if (status.state === "asleep") {
    return { icon: "circle-outline", label: "asleep", tooltip: `${model} is off the GPU. It wakes when you type.` };
  }
  const memory = status.backend === "cpu" ? "" : `, holding ${formatBytes(totalOf(status.deviceBytes))}`;
  const tooltip = [`${model} on ${String(status.device)}${memory}.`, ...status.warnings].join("\n");
  return working ? { icon: "loading~spin", label: "working", tooltip } : { icon: "flame", label: "ready", tooltip };
}
