import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { pipeline } from "node:stream/promises";

/** Of the whole file, or of its first `bytes`. */
export async function sha256Of(path: string, signal?: AbortSignal, bytes: number = Infinity): Promise<string> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(path, { highWaterMark: 1 << 20, end: bytes - 1 }), hash, { signal });
  return hash.digest("hex");
}
