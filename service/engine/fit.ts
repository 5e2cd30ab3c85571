// Chooses cards, KV type, context and layers for the memory that there is. Only the estimator does any I/O.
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

export interface Fit {
  devices: Device[];
  /** Negative for all. */
  layers: number;
  context: ContextOptions;
  estimate: Estimate;
}

export function offloadOf({ devices, layers }: Pick<Fit, "devices" | "layers">): Offload {
  return { devices: devices.map(({ name }) => name), layers };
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

/** Gives up the cheapest things first: KV precision, then context, then a second card, and only then layers. */
export async function fitToCards(request: FitRequest, budgetBytes: number, estimator: Estimator): Promise<Fit> {
  const tryOut = async (choice: Omit<Fit, "estimate">): Promise<Fit> => ({
    ...choice,
    estimate: await estimator(offloadOf(choice), choice.context),
  });

  let leanest: Fit | undefined;
  for (const devices of request.cardSets) {
    leanest = await tryOut({ devices, layers: request.layers, context: request.context });
    if (request.mayQuantiseKv && !isWithin(leanest, budgetBytes)) {
      // llama.cpp may refuse: 8-bit KV needs flash attention, and a head size that is a multiple of its block size.
      leanest = await tryOut({ ...leanest, context: { ...leanest.context, kvType: "q8_0" } }).catch(orKeep(leanest));
    }
    while (request.mayShrinkContext && leanest.context.tokens > CONTEXT_TOKENS_MIN && !isWithin(leanest, budgetBytes)) {
      const half = Math.floor(leanest.context.tokens / 2 / TOKEN_GRANULE) * TOKEN_GRANULE;
      leanest = await tryOut({
        ...leanest,
        context: { ...leanest.context, tokens: Math.max(half, CONTEXT_TOKENS_MIN) },
      });
    }
    if (isWithin(leanest, budgetBytes)) return leanest;
  }
  if (!leanest) throw new Error("there is no card to fit the model to");

  // A binary search for the most layers that fit, unless the user has fixed their number.
  let best: Fit | undefined;
  let low = 1;
  let high = request.layers < 0 ? leanest.estimate.layers - 1 : 0;
  while (low <= high) {
    const fit = await tryOut({ ...leanest, layers: Math.ceil((low + high) / 2) });
    if (isWithin(fit, budgetBytes)) {
      best = fit;
      low = fit.layers + 1;
    } else {
      high = fit.layers - 1;
    }
  }
  if (best) return best;
  throw shortage(leanest, budgetBytes);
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
