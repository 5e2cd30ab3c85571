import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { globSync } from "tinyglobby";

const HOME = join(import.meta.dirname, "../fixtures/released/home");

/** A model of 17 KiB that llama.cpp loads. */
export const tinyModel = readFileSync(join(HOME, "own/mine.gguf"));

/** Makes `folder` the home of a user of the first release. */
export function copyReleasedHome(folder) {
  cpSync(HOME, folder, { recursive: true });
  for (const path of globSync("**/*.json.txt", { cwd: folder, absolute: true, dot: true })) {
    writeFileSync(path.replace(/\.txt$/, ""), readFileSync(path, "utf8").replaceAll("/home/ada", folder));
    rmSync(path);
  }
}
