/** Each gives back more than the one before it. docs/residency.md describes them. */
export const SLEEP_TIERS = ["weights-evicted", "evicted", "released"] as const;
export type SleepTier = (typeof SLEEP_TIERS)[number];
export type Tier = "resident" | SleepTier;
