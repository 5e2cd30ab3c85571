// llama.cpp finds the parts of a split model by their names: STEM-00001-of-00003.gguf and so on.
const SHARD = /-(\d{5})-of-(00\d{3})\.gguf$/;

/** Every shard of the model that `path` is part of, in order. */
export function shardsOf(path: string): [string, ...string[]] {
  const count = SHARD.exec(path)?.[2] ?? "0";
  const nameOf = (shard: number): string => path.replace(SHARD, `-${String(shard).padStart(5, "0")}-of-${count}.gguf`);
  return [nameOf(1), ...Array.from({ length: Number(count) - 1 }, (_, index) => nameOf(index + 2))];
}

export function isFirstShard(path: string): boolean {
  return shardsOf(path)[0] === path;
}

export function stemOf(path: string): string {
  return path
    .replace(/^.*[\\/]/s, "")
    .replace(SHARD, "")
    .replace(/\.gguf$/i, "");
}
