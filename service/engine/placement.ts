// From the user's settings and the cards at hand to where a model goes, and the words that explain it.
import { totalmem } from "node:os";
import { formatBytes } from "../base/bytes";
import { PilotlightError } from "../base/errors";
import type { ComputeBackend } from "../protocol/messages";
import { findNamed, identityOf, isSoftware } from "./compute-backends";
import type { ContextOptions, Device, KvType, Need, StateKind } from "./engine";
import {
  budgetedBytes,
  type Estimator,
  type Fit,
  fitToCards,
  holdsAsMuch,
  isWithin,
  offloadOf,
  sharesHostMemory,
} from "./fit";
import { GUESSES_MAX } from "./kernels";
import { defaultThreads } from "./threads";

/** The most in one step, which sizes the compute buffers. Larger batches gain little, and on Mesa's software device only more shaders. */
const STEP_TOKENS = { software: 32, cpu: 128, gpu: 512 };
/** Each slot preallocates a recurrent state or a sliding window, so other sequences wait on the host. */
export const SEQUENCE_SLOTS = 4;
const SHARED_MEMORY_SHARE = 1 / 3;
/** A model that is partly on the CPU is fitted again once the room has grown by this factor. */
const WORTH_REFITTING = 1.05;

/** Everything that decides which engine runs. Two equal targets can share one. */
export interface EngineTarget {
  /** It takes only the room on the card that other models leave. */
  evictsNone?: true;
  model: { name: string; path: string; bytes: number; /** Changes whenever the file does. */ identity: string };
  /** A small model with the same vocabulary, which guesses ahead. */
  draft?: EngineTarget["model"];
  backend: ComputeBackend | "auto";
  /** A card's name or bus address. Empty for the best. */
  device: string;
  /** 0 follows the CPU quota. */
  threads: number;
  contextTokens: number;
  kvType: KvType | "auto";
  /** Negative for as many as fit. */
  gpuLayers: number;
  /** For all models together. 0 for the default. */
  gpuBytes: number;
  splitsAcrossGpus: boolean;
}

/** One model's view of the GPU memory budget that all models share. */
export interface GpuBudget {
  heldByOthers(): number;
  /** What the models that are waking now may yet take, which the card still counts as free. */
  promisedToOthers(): number;
  /** Resolves once they have woken, or failed to. It gives up this model's own reservation. */
  whenOthersHaveWoken(): Promise<void>;
  /** Moves the least recently used idle model to the host, with its state. Resolves to whether there was one. */
  evictIdleModel(): Promise<boolean>;
  /** Counts this much against the other models until this one has woken. */
  reserve(bytes: number): void;
}

export interface Placement extends Fit {
  /** What was to be had when this was chosen. */
  roomBytes: number;
  /** What shows an engine process these cards alone. Undefined if there are no others. */
  selector?: string;
}

export interface Hardware {
  /** Best first, with their free memory as of now. */
  listDevices: () => Promise<Device[]>;
  estimator: Estimator;
  budget?: GpuBudget;
}

export function machineMemoryBytes(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Infinity);
}

/** The most that all models may take on these cards, whatever is free. */
export function budgetOf({ gpuBytes }: Pick<EngineTarget, "gpuBytes">, devices: Device[]): number {
  return gpuBytes || (sharesHostMemory(devices) ? SHARED_MEMORY_SHARE * machineMemoryBytes() : Infinity);
}

export function stepTokensOn(devices: Device[]): number {
  if (devices.length === 0) return STEP_TOKENS.cpu;
  return devices.every(isSoftware) ? STEP_TOKENS.software : STEP_TOKENS.gpu;
}

export function wantedContext(target: EngineTarget, devices: Device[], kind: StateKind): ContextOptions {
  return {
    tokens: target.contextTokens,
    // Dense state moves by ranges, which pass through one more sequence. Recurrent state waits in it during a guess.
    sequences: SEQUENCE_SLOTS + Number(kind !== "sliding-window"),
    stepTokens: stepTokensOn(devices),
    picksPerStep: Math.min(GUESSES_MAX + 1, stepTokensOn(devices)),
    threads: target.threads || defaultThreads(),
    // Flash attention regrows a scratch buffer, and Mesa 22's software device then follows stale pointers to it.
    flashAttention: !devices.some(isSoftware),
    kvType: target.kvType === "auto" ? "f16" : target.kvType,
  };
}

export function chooseCardSets(target: Pick<EngineTarget, "device" | "splitsAcrossGpus">, found: Device[]): Device[][] {
  if (target.device === "") {
    const alike = found.filter(({ integrated }) => integrated === found[0]?.integrated);
    return target.splitsAcrossGpus || alike.length === 1 ? [alike] : [alike.slice(0, 1), alike];
  }
  const named = findNamed(found, target.device);
  if (named) return [[named]];
  throw new PilotlightError("device-missing", {
    problem: `"engine.device" is "${target.device}", and no GPU has that name or bus address.`,
    remedy: `Remove the setting, or choose from ${found.map((device) => `"${identityOf(device)}"`).join(", ")}.`,
  });
}

/** `earlier` is where this target last ran. Its context is kept, so that the state saved from it can return. */
export async function place(target: EngineTarget, hardware: Hardware, earlier?: Placement): Promise<Placement> {
  const { budget } = hardware;
  const estimator = memoised(hardware.estimator);
  for (;;) {
    const heldBytes = budget?.heldByOthers() ?? 0;
    const placement = await fitBeside(heldBytes, target, { ...hardware, estimator }, earlier);
    // Estimates take time, in which another model may have reserved the same room.
    if (!placement || (budget?.heldByOthers() ?? 0) > heldBytes) continue;
    budget?.reserve(budgetedBytes(placement));
    return placement;
  }
}

/** `heldBytes` is what other models have of the budget. Undefined if there may be more room now. */
async function fitBeside(
  heldBytes: number,
  target: EngineTarget,
  hardware: Hardware,
  earlier?: Placement,
): Promise<Placement | undefined> {
  const { budget, estimator } = hardware;
  const { devices: found, promisedBytes } = await readUnpromised(hardware.listDevices, budget);
  const cardSets = chooseCardSets(target, found);
  const [devices = []] = cardSets;
  const budgetBytes = budgetOf(target, devices) - heldBytes;
  const roomBytes = Math.min(
    budgetBytes,
    (cardSets.at(-1) ?? []).reduce((sum, { freeBytes }) => sum + freeBytes, 0),
  );

  // An estimate costs about as much as the rest of waking.
  const again = earlier && onTodaysCards(earlier, found);
  const isAsGood =
    again && (holdsAsMuch(again, { layers: target.gpuLayers }) || roomBytes <= WORTH_REFITTING * again.roomBytes);
  if (isAsGood && isWithin(again, budgetBytes)) return again;

  const offload = offloadOf({ devices, layers: target.gpuLayers });
  const context =
    earlier?.context ??
    wantedContext(target, devices, (await estimator(offload, wantedContext(target, devices, "dense"))).kind);
  const whole: Fit = { devices, layers: target.gpuLayers, context, estimate: await estimator(offload, context) };
  if (budget && !isWithin(whole, budgetBytes) && (await findMoreRoom(budget, promisedBytes))) return undefined;

  const mayShrinkContext = !earlier;
  const mayQuantiseKv = mayShrinkContext && target.kvType === "auto" && context.flashAttention;
  const wish = { cardSets, layers: target.gpuLayers, context, mayQuantiseKv, mayShrinkContext };
  return { ...(await fitToCards(wish, budgetBytes, estimator)), roomBytes };
}

/**
 * The cards, less what is promised to models that are waking. Some of that they may have taken already, and it is not
 * known on which card, so the free memory is only a lower bound unless `promisedBytes` is 0.
 */
export async function readUnpromised(
  listDevices: () => Promise<Device[]>,
  budget?: GpuBudget,
): Promise<{ devices: Device[]; promisedBytes: number }> {
  const before = budget?.promisedToOthers() ?? 0;
  const found = await listDevices();
  const promisedBytes = Math.max(before, budget?.promisedToOthers() ?? 0);
  const devices = found.map((device) => ({ ...device, freeBytes: Math.max(0, device.freeBytes - promisedBytes) }));
  return { devices, promisedBytes };
}

/** Resolves to whether the cards are worth reading again. Nothing is given up for a reading that was a lower bound. */
export async function findMoreRoom(budget: GpuBudget, promisedBytes: number): Promise<boolean> {
  if (promisedBytes === 0) return budget.evictIdleModel();
  await budget.whenOthersHaveWoken();
  return true;
}

/** The same placement with its cards' free memory brought up to date, if they are all still there. */
export function onTodaysCards(placement: Placement, found: Device[]): Placement | undefined {
  const devices = placement.devices.flatMap(
    (old) => found.find((device) => device.name === old.name && identityOf(device) === identityOf(old)) ?? [],
  );
  return devices.length === placement.devices.length ? { ...placement, devices } : undefined;
}

/** What was given up to make it fit. */
export function concessionsOf(target: EngineTarget, context: ContextOptions, fit?: Fit): string[] {
  const isSplit = fit && fit.devices.length > 1 && !target.splitsAcrossGpus;
  return [
    context.kvType === "q8_0" && target.kvType === "auto" && "KV in 8 bits",
    context.tokens < target.contextTokens && `a KV cache of only ${context.tokens} tokens`,
    isSplit && `a split over ${fit.devices.length} cards`,
    fit && describeHostExperts(fit),
    fit && fit.layers !== target.gpuLayers && `only ${fit.layers} of ${fit.estimate.layers} layers on the GPU`,
  ].filter((concession) => typeof concession === "string");
}

function describeHostExperts({ hostExperts = [], estimate }: Fit): string | undefined {
  if (hostExperts.length === 0) return undefined;
  const where = `the experts of ${hostExperts.length} of ${estimate.expertLayers.length} layers in host memory`;
  // They are mapped from the file, so the model still runs.
  const overflows = estimate.host.weights > machineMemoryBytes();
  return overflows ? `${where} (which is too small for them, so they are read from the disk as needed)` : where;
}

export function describePlacement(target: EngineTarget, placement: Placement): string {
  const { estimate, context, devices, layers, hostExperts = [], roomBytes } = placement;
  const sum = (part: keyof Need): string =>
    formatBytes((devices.length > 0 ? estimate.devices : [estimate.host]).reduce((all, need) => all + need[part], 0));
  const where =
    devices.length > 0
      ? `${layers < 0 ? "all" : `${Math.min(layers, estimate.layers)} of`} ${estimate.layers} layers on the GPU`
      : "on the CPU";
  const but = hostExperts.length > 0 ? ` but for ${formatBytes(estimate.host.weights)} of weights on the host` : "";
  const concessions = concessionsOf(target, context, placement);
  return [
    `${where}${but}, ${context.tokens} tokens of ${context.kvType} KV`,
    `weights ${sum("weights")}, KV ${sum("kv")} and compute ${sum("compute")}, with room for ${formatBytes(roomBytes)}`,
    ...(concessions.length > 0 ? [`to fit, it has ${concessions.join(", ")}`] : []),
  ].join("; ");
}

function memoised(estimator: Estimator): Estimator {
  const known = new Map<string, ReturnType<Estimator>>();
  return (...args) => {
    const key = JSON.stringify(args);
    const estimate = known.get(key) ?? estimator(...args);
    known.set(key, estimate);
    return estimate;
  };
}
