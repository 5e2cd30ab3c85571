import { existsSync } from "node:fs";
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

const SOFTWARE_DRIVER = ["x86_64.json", "json"]
  .map((ending) => `/usr/share/vulkan/icd.d/lvp_icd.${ending}`)
  .find((path) => existsSync(path));

/** The environment in which Mesa's software device is the only GPU. */
export function needSoftwareVulkan(context) {
  need(context, SOFTWARE_DRIVER && process.arch === "x64", "needs x64, mesa-vulkan-drivers and libvulkan1");
  return { VK_ICD_FILENAMES: SOFTWARE_DRIVER, GGML_VK_VISIBLE_DEVICES: "0" };
}
