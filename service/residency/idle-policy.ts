import type { Settings } from "../protocol/settings";
import type { SleepTier, Tier } from "../protocol/tiers";

export type IdleSettings = Pick<Settings, Extract<keyof Settings, `idle.${string}`>>;

export interface IdleConditions {
  settings: IdleSettings;
  /** The end of the last real work or intent. */
  idleSinceMs: number;
  /** Set while there are editor windows and none has the focus. */
  unfocusedSinceMs?: number;
  isOnBattery: boolean;
}

export interface DueSleep {
  tier: SleepTier;
  atMs: number;
}

/** The next tier down from `tier`, and when it is due. */
export function nextSleep(tier: Tier, conditions: IdleConditions): DueSleep | undefined {
  const { settings, idleSinceMs, unfocusedSinceMs = Infinity, isOnBattery } = conditions;
  const after = (sinceMs: number, seconds: number): number => sinceMs + (seconds * 1000 || Infinity);
  // A tier that is turned off stays off, whatever would bring it sooner.
  const soonest = (usualMs: number, otherMs: number): number =>
    usualMs === Infinity ? usualMs : Math.min(usualMs, otherMs);

  const evictMs = soonest(
    tier === "resident" ? after(idleSinceMs, settings["idle.evictSeconds"]) : Infinity,
    after(Math.max(idleSinceMs, unfocusedSinceMs), settings["idle.unfocusedSeconds"]),
  );
  const releaseMs = soonest(
    tier !== "released" ? after(idleSinceMs, settings["idle.releaseSeconds"]) : Infinity,
    isOnBattery ? after(idleSinceMs, settings["idle.batteryReleaseSeconds"]) : Infinity,
  );
  if (evictMs < releaseMs) return { tier: settings["idle.keepKvOnGpu"] ? "weights-evicted" : "evicted", atMs: evictMs };
  return releaseMs < Infinity ? { tier: "released", atMs: releaseMs } : undefined;
}

/** Every step down from `tier` that will be taken if nothing changes. */
export function sleepsFrom(tier: Tier, conditions: IdleConditions): DueSleep[] {
  const next = nextSleep(tier, conditions);
  return next ? [next, ...sleepsFrom(next.tier, conditions)] : [];
}
