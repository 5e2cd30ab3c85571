import { existsSync } from "node:fs";
import { softwareVulkan } from "../../scripts/lib/machine";
import { modelPath } from "./models";

/** Skips with the reason, or fails where skipping is not allowed. */
export function need(context, isPresent, reason) {
  if (isPresent) return;
  if (process.env.PILOTLIGHT_NO_SKIP) throw new Error(`This run allows no skip: ${reason}`);
  context.skip(reason);
}

export function needStarter(context) {
  need(context, existsSync(modelPath("starter")), "the starter model could not be downloaded");
}

export function needSoftwareVulkan(context) {
  need(context, softwareVulkan(), "needs x64, mesa-vulkan-drivers and libvulkan1");
  return softwareVulkan();
}
