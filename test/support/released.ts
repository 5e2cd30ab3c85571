import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const HOME = join(import.meta.dirname, "../fixtures/released/home");

/** A model of 17 KiB that llama.cpp loads. */
export const tinyModel = readFileSync(join(HOME, "own/mine.gguf"));

/** Makes `folder` the home of a user of the first release. */
export function copyReleasedHome(folder) {
  cpSync(HOME, folder, { recursive: true });
  for (const name of ["settings.json", "library.json"]) {
    const path = join(folder, ".pilotlight", name);
    writeFileSync(path, readFileSync(path, "utf8").replaceAll("/home/ada", folder));
  }
}
