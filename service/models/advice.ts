// What suits this machine, judged by size alone: before a download there is no header to read.
import { formatBytes } from "../base/bytes";
import type { Device } from "../engine/engine";
import type { Advice, RoughFit } from "../protocol/models";
import { byRole, type Role } from "../protocol/roles";
import { CATALOGUE, downloadBytesOf, smallestFor } from "./catalogue";

const GIB = 2 ** 30;
/** KV, compute buffers, the driver and the desktop, beside the weights. */
const OVERHEAD = { share: 0.1, bytes: 0.75 * GIB };
/** A card sold as 16 GB reports a little less. */
const REPORTED_SHARE = 0.9;
/** More than this and the editor has no memory left to run in. */
const HOST_SHARE = 0.7;

export interface Hardware {
  card?: Device;
  /** The most that models may take on that card. */
  budgetBytes: number;
  memoryBytes: number;
}

export function roughFit(fileBytes: number, { card, budgetBytes, memoryBytes }: Hardware): RoughFit {
  const needed = (1 + OVERHEAD.share) * fileBytes + OVERHEAD.bytes;
  const hostBytes = HOST_SHARE * memoryBytes;
  if (!card) return needed <= hostBytes ? "cpu" : "no";
  const cardBytes = Math.min(card.totalBytes, budgetBytes);
  if (needed <= cardBytes) return "gpu";
  return !card.integrated && needed <= cardBytes + hostBytes ? "partly" : "no";
}

export function adviseOn(hardware: Hardware): Advice {
  const { card, budgetBytes, memoryBytes } = hardware;
  // An integrated GPU reads memory no faster than the CPU does, so it gets the CPU's model.
  const cardGiB = card && !card.integrated ? Math.min(card.totalBytes, budgetBytes) / REPORTED_SHARE / GIB : 0;
  const fits = Object.fromEntries(CATALOGUE.map((model) => [model.name, roughFit(downloadBytesOf(model), hardware)]));
  const affordable = CATALOGUE.filter((model) => model.cardGiB <= cardGiB && fits[model.name] !== "no");
  const best = (role: Role): string =>
    (affordable.findLast(({ suits }) => suits.includes(role)) ?? smallestFor(role)).name;

  const memory = `${formatBytes(card && !card.integrated ? card.totalBytes : memoryBytes)} of ${card?.integrated ? "shared " : ""}memory`;
  const detected = card ? `${card.description} with ${memory}` : `no usable GPU, and ${memory} for the CPU`;
  return { detected, recommended: byRole(best), fits };
}
