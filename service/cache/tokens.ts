import type { Token } from "../engine/engine";

/** `knownShared` tokens are taken to match without looking. */
export function sharedPrefixLength(a: readonly Token[], b: readonly Token[], knownShared: number = 0): number {
  const limit = Math.min(a.length, b.length);
  let length = Math.min(knownShared, limit);
  while (length < limit && a[length] === b[length]) length++;
  return length;
}
