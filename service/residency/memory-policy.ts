// Two choices that depend on how much host memory there is to spare.
import { usesHostMemory } from "../engine/compute-backends";
import type { Device } from "../engine/engine";
import type { MemoryUse } from "../protocol/messages";
import type { IdleSettings } from "./idle-policy";

/** Host memory is plentiful if the weights would take no more than this share of what is available. */
const PLENTIFUL_SHARE = 1 / 4;
/** Each token reads all the weights, so past this a CPU writes slower than people type. */
const CPU_MODEL_BYTES_MAX = 2.5 * 2 ** 30;

/** A copy in the memory that the device itself uses would give nothing back. */
export function keepsWeightsInRam(
  settings: IdleSettings,
  devices: Device[],
  { deviceBytes, hostBytes }: MemoryUse,
  availableBytes: number,
): boolean {
  const choice = settings["idle.keepWeightsInRam"];
  if (choice !== "auto") return choice === "always";
  return !devices.some(usesHostMemory) && deviceBytes.weights <= PLENTIFUL_SHARE * (availableBytes + hostBytes.weights);
}

/** Whether completion moves from a lent card to the CPU, or pauses. */
export function movesToCpu(settings: IdleSettings, modelBytes: number, availableBytes: number): boolean {
  const choice = settings["idle.whileLent"];
  if (choice !== "auto") return choice === "cpu";
  return modelBytes <= Math.min(CPU_MODEL_BYTES_MAX, availableBytes / 2);
}
