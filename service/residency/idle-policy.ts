import type { SleepTier, Tier } from "../protocol/messages";
import type { Settings } from "../protocol/settings";

export type IdleSettings = Pick<Settings, "idle.evictSeconds" | "idle.releaseSeconds">;

/** The next tier down from `tier`, and the idle time that earns it. */
export function nextSleep(tier: Tier, settings: IdleSettings): { tier: SleepTier; idleMs: number } | undefined {
  const evictMs = tier === "resident" ? settings["idle.evictSeconds"] * 1000 || Infinity : Infinity;
  const releaseMs = tier !== "released" ? settings["idle.releaseSeconds"] * 1000 || Infinity : Infinity;
  if (evictMs < releaseMs) return { tier: "evicted", idleMs: evictMs };
  return releaseMs < Infinity ? { tier: "released", idleMs: releaseMs } : undefined;
}
