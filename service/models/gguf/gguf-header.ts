// Parsers that decode a whole header spend a tenth of a second on each vocabulary. This one steps over arrays.
import { closeSync, openSync, readSync } from "node:fs";
import { GGUF_MAGIC } from "./gguf-writer";

/** Also the longest string that is read. Chat templates are the longest of interest. */
const WINDOW_BYTES = 64 << 10;
/** The largest vocabularies take about 16 MiB. */
const HEADER_BYTES_MAX = 128 << 20;

const STRING = 8;
const ARRAY = 9;
/** By type id, less the two above. */
const SCALAR_BYTES = [1, 1, 2, 2, 4, 4, 4, 1, undefined, undefined, 8, 8, 8];

/** Short strings, and whole numbers and booleans as unsigned numbers. Other values are left out. */
export type Header = Map<string, string | number>;

export class DamagedHeader extends Error {}

/**
 * Undefined if the file is no GGUF. Writers put a model's own keys before the tokenizer's, so `briefly` stops there.
 */
export function readHeader(path: string, { briefly }: { briefly: boolean }): Header | undefined {
  using file = new Cursor(path);
  if (!file.startsWith(GGUF_MAGIC)) return undefined;
  file.skip(4 + 4 + 8); // magic, version, tensor count

  const header: Header = new Map();
  for (let left = file.length(); left > 0; left--) {
    const key = file.string() ?? "";
    if (briefly && key.startsWith("tokenizer.")) break;
    const value = readValue(file, file.unsigned(4));
    if (value !== undefined) header.set(key, value);
  }
  return header;
}

function readValue(file: Cursor, type: number): string | number | undefined {
  if (type === STRING) return file.string();
  if (type !== ARRAY && bytesOf(type) <= 4) return file.unsigned(bytesOf(type));

  const itemType = type === ARRAY ? file.unsigned(4) : type;
  const count = type === ARRAY ? file.length() : 1;
  if (itemType === STRING) for (let left = count; left > 0; left--) file.skip(file.length());
  else file.skip(count * bytesOf(itemType));
  return undefined;
}

function bytesOf(type: number): number {
  const bytes = SCALAR_BYTES[type];
  if (bytes === undefined) throw new DamagedHeader();
  return bytes;
}

class Cursor implements Disposable {
  private readonly descriptor: number;
  private readonly window = Buffer.allocUnsafe(WINDOW_BYTES);
  private windowStart = 0;
  private windowEnd = 0;
  private position = 0;

  constructor(path: string) {
    this.descriptor = openSync(path, "r");
  }

  startsWith(magic: string): boolean {
    this.fill();
    return this.window.toString("latin1", 0, Math.min(magic.length, this.windowEnd)) === magic;
  }

  skip(bytes: number): void {
    this.position += bytes;
    if (this.position > HEADER_BYTES_MAX) throw new DamagedHeader();
  }

  unsigned(bytes: number): number {
    return this.window.readUIntLE(this.take(bytes), bytes);
  }

  length(): number {
    return this.unsigned(4) + 2 ** 32 * this.unsigned(4);
  }

  string(): string | undefined {
    const length = this.length();
    if (length > WINDOW_BYTES) {
      this.skip(length);
      return undefined;
    }
    const start = this.take(length);
    return this.window.toString("utf8", start, start + length);
  }

  [Symbol.dispose](): void {
    closeSync(this.descriptor);
  }

  /** Returns where the next `bytes` are in the window. */
  private take(bytes: number): number {
    if (this.position + bytes > this.windowEnd) this.fill();
    const start = this.position - this.windowStart;
    this.skip(bytes);
    if (this.position > this.windowEnd) throw new DamagedHeader();
    return start;
  }

  private fill(): void {
    this.windowStart = this.position;
    this.windowEnd = this.position + readSync(this.descriptor, this.window, 0, WINDOW_BYTES, this.position);
  }
}
