// Chooses cards, KV type, experts, context and layers for the memory that there is. Only the estimator does any I/O.
import { formatBytes, totalOf } from "../base/bytes";
import { hasCode, PilotlightError } from "../base/errors";
import type { ContextOptions, Device, Estimate, Need, Offload } from "./engine";

/** The rest is for what a driver allocates on first use, such as compiled kernels. */
export const FREE_MEMORY_SHARE = 0.95;
/**
 * The usual completion prompt still fits. Below this suggestions would get worse, so layers move to the CPU instead.
 */
const CONTEXT_TOKENS_MIN = 2048;
/** llama.cpp rounds a pool up to a multiple of this. */
export const TOKEN_GRANULE = 256;

export type Estimator = (offload: Offload, context: ContextOptions) => Promise<Estimate>;

export interface FitRequest {
  /** Sets of cards to try, in order. */
  cardSets: Device[][];
  /** Negative for as many as fit. */
  layers: number;
  context: ContextOptions;
  mayQuantiseKv: boolean;
  /** False when saved state is waiting for this very context. */
  mayShrinkContext: boolean;
}

/** How much of a model is on the cards. */
type Share = Pick<Offload, "layers" | "hostExperts">;

export interface Fit extends Share {
  devices: Device[];
  context: ContextOptions;
  estimate: Estimate;
}

export function offloadOf({ devices, layers, hostExperts }: Share & Pick<Fit, "devices">): Offload {
  return { devices: devices.map(({ name }) => name), layers, hostExperts };
}

export function withDraft(own: Estimate, draft: Estimate): Estimate {
  const add = (a: Need, b: Need | undefined): Need =>
    b ? { weights: a.weights + b.weights, kv: a.kv + b.kv, compute: a.compute + b.compute } : a;
  const devices = own.devices.map((need, index) => add(need, draft.devices[index]));
  const largestAllocation = Math.max(own.largestAllocation, draft.largestAllocation);
  return { ...own, devices, host: add(own.host, draft.host), largestAllocation };
}

export function sharesHostMemory(devices: Device[]): boolean {
  return devices.some(({ integrated }) => integrated);
}

/** What counts against the budget. Where GPU and CPU share their memory, a layer on the CPU counts too. */
export function budgetedBytes({ devices, estimate }: Fit): number {
  const needs = sharesHostMemory(devices) ? [...estimate.devices, estimate.host] : estimate.devices;
  return needs.reduce((sum, need) => sum + totalOf(need), 0);
}

export function isWithin(fit: Fit, budgetBytes: number): boolean {
  const hasRoom = ({ freeBytes }: Device, index: number): boolean =>
    totalOf(fit.estimate.devices[index] ?? {}) <= FREE_MEMORY_SHARE * freeBytes;
  return fit.devices.every(hasRoom) && budgetedBytes(fit) <= budgetBytes;
}

/** Whether the card holds at least as much of the model under `fit` as under `other`. */
export function holdsAsMuch(fit: Share, other: Share): boolean {
  const layersOf = ({ layers }: Share): number => (layers < 0 ? Infinity : layers);
  const hostExpertsOf = ({ hostExperts = [] }: Share): number => hostExperts.length;
  return layersOf(fit) >= layersOf(other) && hostExpertsOf(fit) <= hostExpertsOf(other);
}

/**
 * Gives up the cheapest things first: KV precision, then context, then a second card, and only then layers. A token uses
 * few of its experts, so a model that has them gives those up after the second card, and its context only after that.
 */
export async function fitToCards(request: FitRequest, budgetBytes: number, estimator: Estimator): Promise<Fit> {
  const fits = (fit: Fit): boolean => isWithin(fit, budgetBytes);
  const tryOut = async (choice: Omit<Fit, "estimate">): Promise<Fit> => ({
    ...choice,
    estimate: await estimator(offloadOf(choice), choice.context),
  });
  const shrinkContext = async (fit: Fit): Promise<Fit> => {
    if (fits(fit) || !request.mayShrinkContext || fit.context.tokens <= CONTEXT_TOKENS_MIN) return fit;
    const half = Math.floor(fit.context.tokens / 2 / TOKEN_GRANULE) * TOKEN_GRANULE;
    const context = { ...fit.context, tokens: Math.max(half, CONTEXT_TOKENS_MIN) };
    return shrinkContext(await tryOut({ ...fit, context }));
  };
  const mayMoveLayers = request.layers < 0;
  // Where GPU and CPU share their memory, moving experts would save none.
  const mayMoveExperts = ({ devices, estimate }: Fit): boolean =>
    mayMoveLayers && estimate.expertLayers.length > 0 && !sharesHostMemory(devices);

  let whole: Fit | undefined;
  for (const devices of request.cardSets) {
    whole = await tryOut({ devices, layers: request.layers, context: request.context });
    if (request.mayQuantiseKv && !fits(whole)) {
      // llama.cpp may refuse: 8-bit KV needs flash attention, and a head size that is a multiple of its block size.
      whole = await tryOut({ ...whole, context: { ...whole.context, kvType: "q8_0" } }).catch(orKeep(whole));
    }
    if (!mayMoveExperts(whole)) whole = await shrinkContext(whole);
    if (fits(whole)) return whole;
  }
  if (!whole) throw new Error("there is no card to fit the model to");

  const { expertLayers, layers } = whole.estimate;
  const leanest = mayMoveExperts(whole)
    ? await shrinkContext(await tryOut({ ...whole, hostExperts: expertLayers }))
    : whole;
  if (fits(leanest)) {
    const withExpertsOf = (count: number): Promise<Fit> =>
      tryOut({ ...leanest, hostExperts: spreadOver(expertLayers, expertLayers.length - count) });
    return (await mostThatFit(expertLayers.length, withExpertsOf, fits)) ?? leanest;
  }
  const withLayers = (count: number): Promise<Fit> => tryOut({ ...leanest, layers: count });
  const partial = mayMoveLayers ? await mostThatFit(layers - 1, withLayers, fits) : undefined;
  if (partial) return partial;
  throw shortage(leanest, budgetBytes);
}

/** A binary search for the largest count, from 1 to `countMax`, that fits. */
async function mostThatFit(
  countMax: number,
  tryCount: (count: number) => Promise<Fit>,
  fits: (fit: Fit) => boolean,
): Promise<Fit | undefined> {
  let best: Fit | undefined;
  let low = 1;
  let high = countMax;
  while (low <= high) {
    const count = Math.ceil((low + high) / 2);
    const fit = await tryCount(count);
    if (fits(fit)) {
      best = fit;
      low = count + 1;
    } else {
      high = count - 1;
    }
  }
  return best;
}

/** `count` of `layers`, evenly spaced. Each card takes a run of layers, so this relieves every card alike. */
function spreadOver(layers: number[], count: number): number[] {
  const takenBefore = (index: number): number => Math.ceil((index * count) / layers.length);
  return layers.filter((_, index) => takenBefore(index + 1) > takenBefore(index));
}

function orKeep(fit: Fit): (error: unknown) => Fit {
  return (error) => {
    if (hasCode(error, "context-unsupported")) return fit;
    throw error;
  };
}

function shortage(fit: Fit, budgetBytes: number): PilotlightError {
  const needed = formatBytes(budgetedBytes(fit));
  if (sharesHostMemory(fit.devices) && budgetedBytes(fit) > budgetBytes) {
    return new PilotlightError("over-budget", {
      problem: `The model needs ${needed} of the memory that GPU and CPU share, and may use ${formatBytes(Math.max(0, budgetBytes))}.`,
      remedy: 'Choose a smaller model, or raise "engine.gpuMemoryMiB".',
    });
  }
  const freeBytes = fit.devices.reduce((sum, device) => sum + device.freeBytes, 0);
  return new PilotlightError("memory-short", {
    problem: `The model needs ${needed} of GPU memory, and ${formatBytes(Math.max(0, Math.min(freeBytes, budgetBytes)))} is to be had.`,
    remedy: 'Close another program that uses the GPU, check "engine.gpuMemoryMiB", or choose a smaller model.',
  });
}
