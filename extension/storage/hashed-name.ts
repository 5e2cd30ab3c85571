import { createHash } from "node:crypto";

/** Stands for an address or a path in a file's name. Stored chats are found by it, so it must never change. */
export function hashedNameOf(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}
