import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { expandTilde } from "../base/home";

/** The absolute path of a folder as the user typed it. Undefined if there is no such folder. */
export function folderAt(given: string): string | undefined {
  const folder = resolve(expandTilde(given));
  return given !== "" && existsSync(folder) && statSync(folder).isDirectory() ? folder : undefined;
}
