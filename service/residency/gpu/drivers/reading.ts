export interface CardProcess {
  pid: number;
  /** The program's name, without its path or arguments. */
  name: string;
  /** Undefined where the driver does not say, as on Windows. */
  bytes?: number;
  /** Whether it computes, and draws nothing. */
  isCompute: boolean;
  /** Set if its path shows that it is one. */
  isGame?: boolean;
}

/** One card, as its driver reports it. */
export interface CardReading {
  /** Its PCI address, as in 0000:01:00.0. */
  busId: string;
  /** Both are undefined where the driver does not say, as for a memory that is shared with the CPU. */
  usedBytes?: number;
  totalBytes?: number;
  /** Those that the driver lets us see, which may be none. */
  processes: CardProcess[];
  /** Set if they include every program with a window, though with no sizes. */
  listsWindows?: boolean;
  /** Set if it was left unread, so as not to power it up. */
  isPoweredDown?: boolean;
}

const UNITS: Partial<Record<string, number>> = { KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 };
/** A bare CUDA context takes more. A program with less has only asked what the card can do. */
export const COMPUTE_BYTES_MIN = 64 * 2 ** 20;

/** "12 MiB", or a bare count of bytes. Anything else, such as "N/A", is undefined. */
export function parseBytes(text: string = ""): number | undefined {
  const [, count, unit = ""] = /^(\d+)\s*(\w*)/.exec(text) ?? [];
  return count === undefined ? undefined : Number(count) * (UNITS[unit] ?? 1);
}

/** The value on the first line of the form `key: value`. `key` is a regular expression. */
export function fieldOf(text: string, key: string): string | undefined {
  return new RegExp(`^[ \\t]*(?:${key})[ \\t]*:[ \\t]*(.*)`, "m").exec(text)?.[1]?.trim();
}
