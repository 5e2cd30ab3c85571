const NAMED_MAX = 5;

/** A sentence to follow a removal's own, with a space before it. Empty if nothing was kept. */
export function describeKept(paths: string[]): string {
  if (paths.length === 0) return "";
  const more = paths.length > NAMED_MAX ? ` and ${paths.length - NAMED_MAX} more` : "";
  return ` Kept what Pilotlight did not download, or has changed since: ${paths.slice(0, NAMED_MAX).join(", ")}${more}.`;
}
