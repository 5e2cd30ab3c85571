/** Editors nest settings at the dots, usually under "pilotlight". This gives the keys of settings.json. */
export function flattenClientSettings(settings: unknown): Record<string, unknown> {
  return Object.fromEntries(entriesOf(settings).map(([key, value]) => [key.replace(/^pilotlight\./, ""), value]));
}

function entriesOf(node: unknown, depthLeft: number = 3): [string, unknown][] {
  if (!isObject(node) || depthLeft === 0) return [];
  return Object.entries(node).flatMap(([key, value]): [string, unknown][] =>
    isObject(value)
      ? entriesOf(value, depthLeft - 1).map(([inner, leaf]) => [`${key}.${inner}`, leaf])
      : [[key, value]],
  );
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
