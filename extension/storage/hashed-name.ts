import { createHash } from "node:crypto";

/** A file name for a URI or a path. Stored chats are found by it, so it must never change. */
export function hashedNameOf(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}
