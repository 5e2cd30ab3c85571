// What can be told of a model from its files' names, sizes and header, with no engine.
import { type Stats, statSync } from "node:fs";
import { basename } from "node:path";
import { LRUCache } from "lru-cache";
import { hasCode, messageOf, PilotlightError } from "../../base/errors";
import { DamagedHeader, type Header, readHeader } from "./gguf-header";
import { explainLocalSafetensors } from "./safetensors";
import { shardsOf, stemOf } from "./shards";

const CHOOSE_ANOTHER =
  'Choose a model from `pilotlight models list`, or set "completion.model" or "chat.model" to a GGUF language model.';
const NO_POOLING = [undefined, 0, 0xffff_ffff];

export interface ModelFile {
  name: string;
  /** Of the first shard. */
  path: string;
  bytes: number;
  /** Changes whenever a file does. */
  identity: string;
  trainedTokens: number;
}

const headers = new LRUCache<string, Header>({ max: 16 });

/** Cheap enough to ask on every key, which is how a changed file is seen. */
export function inspectModel(anyShard: string, { briefly = false } = {}): { file: ModelFile; header: Header } {
  const [path, ...later] = shardsOf(anyShard);
  try {
    const first = statSync(path === anyShard ? path : existingShard(path, anyShard));
    const files = [first, ...later.map((shard) => statSync(existingShard(shard, path)))];
    const identity = identityOf(files);
    const header = headers.get(identity) ?? (first.isFile() ? readHeader(path, { briefly }) : undefined);
    if (!header) throw explainLocalSafetensors(path) ?? unsupported(`${path} is not a GGUF file.`);
    if (!briefly) headers.set(identity, header);

    const otherKind = otherKindOf(header);
    if (otherKind) throw unsupported(`${path} is ${otherKind}, not a model that writes text.`);
    const bytes = files.reduce((sum, { size }) => sum + size, 0);
    const trainedTokens =
      Number(header.get(`${String(header.get("general.architecture"))}.context_length`)) || Infinity;
    return { file: { name: nameOf(path, header), path, bytes, identity, trainedTokens }, header };
  } catch (error) {
    throw explain(error, path);
  }
}

/**
 * What has happened to a model's files since they had this identity. A file that was `replaced` is intact where it is
 * open.
 */
export function changeTo({
  path,
  identity,
}: Pick<ModelFile, "path" | "identity">): "overwritten" | "replaced" | undefined {
  const before = identity.split(",");
  const changes = shardsOf(path).map((shard, index) => {
    const file = statSync(shard, { throwIfNoEntry: false });
    if (!file || !before[index]?.startsWith(`${file.dev}:${file.ino}:`)) return "replaced";
    return identityOf([file]) === before[index] ? undefined : "overwritten";
  });
  return changes.includes("overwritten") ? "overwritten" : changes.find(Boolean);
}

/** Not by mtime, which `cp -p` puts back. */
export function identityOf(files: Stats[]): string {
  return files.map(({ dev, ino, size, ctimeMs }) => [dev, ino, size, ctimeMs].join(":")).join();
}

function existingShard(shard: string, sibling: string): string {
  if (statSync(shard, { throwIfNoEntry: false })) return shard;
  statSync(sibling);
  throw new PilotlightError("model-missing", {
    problem: `The shard ${basename(shard)} is missing beside ${sibling}.`,
    remedy: "Put every shard of the model in that folder, or download it again.",
  });
}

function otherKindOf(header: Header): string | undefined {
  const architecture = String(header.get("general.architecture"));
  const type = header.get("general.type");
  if (type === "adapter") return "a LoRA adapter";
  if (type === "mmproj" || architecture === "clip") return "a vision projector";
  if (type === "imatrix") return "an importance matrix";
  const pools = !NO_POOLING.some((none) => none === header.get(`${architecture}.pooling_type`));
  return pools || architecture.includes("bert") ? "an embedding model" : undefined;
}

/** Ollama and the Hugging Face cache name a file for its hash. */
function nameOf(path: string, header: Header): string {
  const stem = stemOf(path);
  return printable(/^(sha256-)?[\da-f]{64}$/.test(stem) ? String(header.get("general.name") ?? stem) : stem);
}

/** Makes text from a model's file or the hub safe to print in a terminal. */
export function printable(text: string): string {
  return text.replaceAll(/\p{Cc}/gu, " ").slice(0, 200);
}

function unsupported(problem: string): PilotlightError {
  return new PilotlightError("model-unsupported", { problem, remedy: CHOOSE_ANOTHER });
}

function explain(error: unknown, path: string): PilotlightError {
  if (error instanceof PilotlightError) return error;
  if (error instanceof DamagedHeader) {
    return new PilotlightError("model-damaged", {
      problem: `The model ${path} is cut short or damaged: its header cannot be read.`,
      remedy: "Download it again (delete this file first), or choose another model.",
    });
  }
  const cause = hasCode(error, "ENOENT", "ENOTDIR") ? "does not exist" : `cannot be read (${messageOf(error)})`;
  return new PilotlightError("model-missing", { problem: `The model ${path} ${cause}.`, remedy: CHOOSE_ANOTHER });
}
