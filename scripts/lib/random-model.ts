// GGUFs with random weights: right for counting, timing and checking state, and useless for text.
import { join } from "node:path";
import { gguf } from "@huggingface/gguf";
import { bytesOf, byteSizeOf, type Metadata, type Tensor, writeGguf } from "../../service/models/gguf/gguf-writer";
import { quantizeQ8 } from "../../service/models/gguf/quantize";
import { llamaSource } from "../paths";
import { type Architecture, ARCHITECTURES, type Shape, type TensorSpec } from "./architectures";
import { type Random, seeded } from "./random";

/** A prime number of blocks, so that no two rows of a matrix repeat alike. */
const NOISE_VALUES = 32 * 8191;
/** Small matrices stay unquantised, which keeps rounding noise out of comparisons of logits. */
const QUANTISED_FROM_VALUES = 200_000;
const FIRST_CODER_MARKER = 151_659;

export interface RandomModelOptions {
  architecture: Architecture;
  shape: Shape;
  vocabulary: Metadata;
  seed?: number;
  /** The size from which a matrix is quantised. In a real model's file all but the smallest are. */
  quantisedFromValues?: number;
}

/** One of the vocabulary-only files in llama.cpp's source. */
export function bundledVocabulary(name: "starcoder" | "qwen2"): Promise<Metadata> {
  return readVocabulary(join(llamaSource, "models", `ggml-vocab-${name}.gguf`));
}

/** The bundled Qwen2 vocabulary with Qwen2.5-Coder's infill markers, which it lacks. */
export function withCoderMarkers(qwen2: Metadata): Metadata {
  const markers = ["fim_prefix", "fim_middle", "fim_suffix", "fim_pad", "repo_name", "file_sep"];
  const tokens = qwen2["tokenizer.ggml.tokens"] as string[];
  const marked = tokens.toSpliced(FIRST_CODER_MARKER, markers.length, ...markers.map((name) => `<|${name}|>`));
  return { ...qwen2, "tokenizer.ggml.tokens": marked };
}

/** The starcoder vocabulary, with some of its unused markers named as a next-edit model's are. */
export function withMarkers(starcoder: Metadata, markers: readonly string[]): Metadata {
  const tokens = starcoder["tokenizer.ggml.tokens"] as string[];
  const marked = tokens.toSpliced(tokens.indexOf("<jupyter_start>"), markers.length, ...markers);
  return { ...starcoder, "tokenizer.ggml.tokens": marked };
}

/** The first `size` tokens of a byte-pair vocabulary that starts with its markers and bytes. It still spells any text. */
export function cutVocabulary(vocabulary: Metadata, size: number): Metadata {
  const tokens = (vocabulary["tokenizer.ggml.tokens"] as string[]).slice(0, size);
  const kept = new Set(tokens);
  const merges = vocabulary["tokenizer.ggml.merges"] as string[];
  return {
    ...vocabulary,
    "tokenizer.ggml.tokens": tokens,
    "tokenizer.ggml.token_type": (vocabulary["tokenizer.ggml.token_type"] as Int32Array).slice(0, size),
    "tokenizer.ggml.merges": merges.filter((merge) => kept.has(merge.replace(" ", ""))),
  };
}

export async function readVocabulary(path: string): Promise<Metadata> {
  const { metadata } = await gguf(path, { allowLocalFile: true });
  const entries = Object.entries(metadata as Record<string, Metadata[string] | number[]>)
    .filter(([key]) => key.startsWith("tokenizer.ggml.") && !key.endsWith(".scores"))
    .map(([key, value]) => [key, key.endsWith("token_type") ? Int32Array.from(value as number[]) : value]);
  return Object.fromEntries(entries) as Metadata;
}

export async function writeRandomModel(path: string, options: RandomModelOptions): Promise<string> {
  const { metadata, tensors } = describeRandomModel(options);
  await writeGguf(path, metadata, tensors);
  return path;
}

export function describeRandomModel(options: RandomModelOptions): { metadata: Metadata; tensors: Tensor[] } {
  const { shape, vocabulary, seed = 1, quantisedFromValues = QUANTISED_FROM_VALUES } = options;
  const { name, settings, layer } = ARCHITECTURES[options.architecture](shape);
  const common = {
    block_count: shape.layers,
    context_length: 32_768,
    embedding_length: shape.width,
    "attention.layer_norm_rms_epsilon": { float: 1e-6 },
  };
  const named = Object.entries({ ...common, ...settings }).map(([key, value]) => [`${name}.${key}`, value]);
  const metadata = { "general.architecture": name, ...(Object.fromEntries(named) as Metadata), ...vocabulary };

  const table = [shape.width, (vocabulary["tokenizer.ggml.tokens"] as string[]).length];
  const specs: [string, TensorSpec][] = [
    ["token_embd.weight", { shape: table, spread: 1 }],
    ["output_norm.weight", { shape: [shape.width], fill: 1 }],
    ...(shape.tiedOutput ? [] : [["output.weight", { shape: table }] as [string, TensorSpec]]),
    ...Array.from({ length: shape.layers }, (_, index) =>
      Object.entries(layer(index)).map(([key, spec]): [string, TensorSpec] => [`blk.${index}.${key}`, spec]),
    ).flat(),
  ];
  const random = seeded(seed);
  const noise = Float32Array.from({ length: NOISE_VALUES }, () => (random.int(-1000, 1000) / 1000) * Math.sqrt(3));
  return { metadata, tensors: specs.map(([key, spec]) => tensorOf(key, spec, noise, random, quantisedFromValues)) };
}

function tensorOf(
  name: string,
  { shape, fill, spread }: TensorSpec,
  noise: Float32Array,
  random: Random,
  quantisedFromValues: number,
): Tensor {
  const count = shape.reduce((product, length) => product * length, 1);
  if (fill !== undefined) return { name, shape, type: "f32", data: () => bytesOf(new Float32Array(count).fill(fill)) };

  const type = count >= quantisedFromValues ? "q8_0" : "f32";
  const data = (): Uint8Array => {
    const scale = spread ?? 1 / Math.sqrt(shape[0] ?? 1);
    const offset = random.int(0, noise.length - 1);
    const length = Math.min(count, noise.length);
    const values = new Float32Array(length).map((_, i) => (noise[(offset + i) % noise.length] ?? 0) * scale);
    return Buffer.alloc(byteSizeOf({ shape, type }), type === "f32" ? bytesOf(values) : quantizeQ8(values));
  };
  return { name, shape, type, data };
}
