import { copyFileSync, mkdirSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { TINY } from "../scripts/lib/architectures";
import { dropFromFileCache } from "../scripts/lib/machine";
import { bundledVocabulary, writeRandomModel } from "../scripts/lib/random-model";
import { Sandbox } from "../scripts/lib/sandbox";
import type { ModelListing } from "../service/protocol/models";
import { printTable } from "./report";

const MODELS = 100;
/** A hole at the end of each file, which would take minutes to read in all. */
const PADDING_BYTES = 2 ** 31;

export async function timeListing(): Promise<void> {
  await using sandbox = new Sandbox();
  const pathOf = (index: number): string => join(sandbox.home.models, `model-${index}.gguf`);
  mkdirSync(sandbox.home.models);
  await writeRandomModel(pathOf(0), {
    architecture: "dense",
    shape: TINY,
    vocabulary: await bundledVocabulary("qwen2"),
  });
  const paths = Array.from({ length: MODELS }, (_, index) => pathOf(index));
  for (const path of paths.slice(1)) copyFileSync(pathOf(0), path);
  for (const path of paths) truncateSync(path, statSync(path).size + PADDING_BYTES);
  paths.forEach(dropFromFileCache);

  const list = async (title: string, ...flags: string[]): Promise<[string, number, number]> => {
    const startMs = performance.now();
    const listed = JSON.parse((await sandbox.cli("models", "list", "--json", ...flags)).stdout) as ModelListing[];
    return [title, performance.now() - startMs, listed.filter(({ checked }) => checked).length];
  };
  printTable(
    `Listing ${MODELS} models, each with Qwen2's vocabulary`,
    ["`models list`", "ms", "checked by llama.cpp"],
    [await list("first, cold file cache"), await list("with `--check`", "--check"), await list("from then on")],
  );
}
