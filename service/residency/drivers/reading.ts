export interface CardProcess {
  pid: number;
  /** The program's name, without its path or arguments. */
  name: string;
  /** 0 where the driver does not say. */
  bytes: number;
  /** Whether it only computes, and draws nothing. */
  isCompute: boolean;
}

/** One card, as its driver reports it. */
export interface CardReading {
  /** Its PCI address, as in 0000:01:00.0. */
  busId: string;
  usedBytes: number;
  /** 0 where the driver does not say. */
  totalBytes: number;
  /** Those that the driver lets us see, which may be none. */
  processes: CardProcess[];
}

const UNITS: Partial<Record<string, number>> = { KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 };

/** "12 MiB", or a bare count of bytes. Anything else, such as "N/A", is 0. */
export function parseBytes(text: string = ""): number {
  const [, count = 0, unit = ""] = /^(\d+)\s*(\w*)/.exec(text) ?? [];
  return Number(count) * (UNITS[unit] ?? 1);
}

/** The value on the first line of the form `key: value`. `key` is a regular expression. */
export function fieldOf(text: string, key: string): string | undefined {
  return new RegExp(`^[ \\t]*(?:${key})[ \\t]*:[ \\t]*(.*)`, "m").exec(text)?.[1]?.trim();
}
