/**
 * Seconds until every spent quota in a RateLimit header is renewed. An entry looks like `"api";r=0;t=55`. The hub sends
 * the header with every answer, so a quota with requests remaining is not why one was refused.
 */
export function secondsUntilRenewal(rateLimit: string | null): number | undefined {
  const waits = (rateLimit ?? "")
    .split(",")
    .filter((quota) => /;\s*r\s*=\s*0+\b/.test(quota))
    .flatMap((quota) => /;\s*t\s*=\s*(\d+)/.exec(quota)?.[1] ?? [])
    .map(Number);
  return waits.length > 0 ? Math.max(...waits) : undefined;
}
