import { cpSync } from "node:fs";
import { join } from "node:path";
import { root } from "../paths";

/** A real project that the lock file pins. It is copied into `folder`, since git-ignored files get no suggestions. */
export function copyProject(folder: string): string {
  const copy = join(folder, "lib");
  cpSync(join(root, "node_modules", "undici", "lib"), copy, { recursive: true });
  return copy;
}
