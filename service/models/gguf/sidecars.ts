// Publishers put draft heads beside a model, with the same quantisation in their names. None runs alone.
// llama.cpp's own downloader knows them by these words.
import { stemOf } from "./shards";

const DRAFT_HEAD = /^(mtp|dflash|eagle3|dspark)-/;

/** Only by how its name starts, since a whole model that has such a head may say so further on. */
export function isSidecar(path: string): boolean {
  return DRAFT_HEAD.test(stemOf(path));
}
