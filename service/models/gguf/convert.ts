// SmolLM2's safetensors to a Q8_0 GGUF. The files are pinned by hash, so their contents are known, not checked.
import { type FileHandle, open, readFile } from "node:fs/promises";
import { join } from "node:path";
import { bytesOf, type Metadata, type Tensor, writeGguf } from "./gguf-writer";
import { quantizeQ8 } from "./quantize";

interface Config {
  num_hidden_layers: number;
  max_position_embeddings: number;
  hidden_size: number;
  intermediate_size: number;
  num_attention_heads: number;
  num_key_value_heads: number;
  rms_norm_eps: number;
  rope_theta: number;
  bos_token_id: number;
  eos_token_id: number;
}

interface TokenizerFile {
  added_tokens: { id: number; special: boolean }[];
  model: { vocab: Record<string, number>; merges: string[] };
}

type SafetensorsIndex = Record<string, { shape: number[]; data_offsets: [number, number] }>;

const TOKEN_TYPE = { normal: 1, control: 3 };

const RENAMES: [RegExp, string][] = [
  [/^model\.embed_tokens/, "token_embd"],
  [/^model\.norm/, "output_norm"],
  [/^model\.layers/, "blk"],
  [/input_layernorm/, "attn_norm"],
  [/post_attention_layernorm/, "ffn_norm"],
  [/self_attn\.o_proj/, "attn_output"],
  [/self_attn\.([qkv])_proj/, "attn_$1"],
  [/mlp\.(gate|up|down)_proj/, "ffn_$1"],
];

/** `extra` adds to or replaces the metadata. */
export async function convertSmolLm(folder: string, output: string, extra: Metadata = {}): Promise<void> {
  const readJson = async <T>(name: string): Promise<T> => JSON.parse(await readFile(join(folder, name), "utf8")) as T;
  const config = await readJson<Config>("config.json");
  const { chat_template } = await readJson<{ chat_template: string }>("tokenizer_config.json");
  const metadata: Metadata = {
    "general.architecture": "llama",
    "general.name": "SmolLM2-135M-Instruct",
    "general.license": "apache-2.0",
    "llama.block_count": config.num_hidden_layers,
    "llama.context_length": config.max_position_embeddings,
    "llama.embedding_length": config.hidden_size,
    "llama.feed_forward_length": config.intermediate_size,
    "llama.attention.head_count": config.num_attention_heads,
    "llama.attention.head_count_kv": config.num_key_value_heads,
    "llama.attention.layer_norm_rms_epsilon": { float: config.rms_norm_eps },
    "llama.rope.freq_base": { float: config.rope_theta },
    ...vocabularyOf(await readJson<TokenizerFile>("tokenizer.json")),
    "tokenizer.ggml.bos_token_id": config.bos_token_id,
    "tokenizer.ggml.eos_token_id": config.eos_token_id,
    "tokenizer.chat_template": chat_template,
    ...extra,
  };

  await using weights = await open(join(folder, "model.safetensors"));
  await writeGguf(output, metadata, await tensorsOf(weights, config.hidden_size / config.num_attention_heads));
}

function vocabularyOf({ model, added_tokens }: TokenizerFile): Metadata {
  const tokens = Object.entries(model.vocab)
    .sort(([, a], [, b]) => a - b)
    .map(([text]) => text);
  const types = new Int32Array(tokens.length).fill(TOKEN_TYPE.normal);
  for (const { id, special } of added_tokens) if (special) types[id] = TOKEN_TYPE.control;
  return {
    "tokenizer.ggml.model": "gpt2",
    "tokenizer.ggml.pre": "smollm",
    "tokenizer.ggml.tokens": tokens,
    "tokenizer.ggml.token_type": types,
    "tokenizer.ggml.merges": model.merges,
    "tokenizer.ggml.add_bos_token": false,
  };
}

async function tensorsOf(file: FileHandle, headSize: number): Promise<Tensor[]> {
  const read = async (position: number, length: number): Promise<Buffer> =>
    (await file.read({ buffer: Buffer.alloc(length), position })).buffer;
  const indexBytes = Number((await read(0, 8)).readBigUInt64LE());
  const index = JSON.parse((await read(8, indexBytes)).toString()) as SafetensorsIndex;

  return Object.entries(index)
    .filter(([key]) => key !== "__metadata__")
    .map(([key, { shape, data_offsets }]): Tensor => {
      const name = RENAMES.reduce((renamed, [from, to]) => renamed.replace(from, to), key);
      const [begin, end] = data_offsets;
      const [, columns] = shape;
      const data = async (): Promise<Uint8Array> => {
        const values = widenBfloat16(await read(8 + indexBytes + begin, end - begin));
        if (columns === undefined) return bytesOf(values);
        return quantizeQ8(/attn_[qk]\./.test(name) ? pairRotaryRows(values, columns, headSize) : values);
      };
      return { name, shape: shape.toReversed(), type: columns === undefined ? "f32" : "q8_0", data };
    });
}

function widenBfloat16(bytes: Buffer): Float32Array {
  const bits = new Uint32Array(new Uint16Array(bytes.buffer, bytes.byteOffset, bytes.length / 2));
  for (let i = 0; i < bits.length; i++) bits[i] = (bits[i] ?? 0) << 16;
  return new Float32Array(bits.buffer);
}

/** Transformers rotates row i of a head with row i + half. llama.cpp rotates neighbours. */
function pairRotaryRows(values: Float32Array, columns: number, headSize: number): Float32Array {
  const paired = new Float32Array(values.length);
  const half = headSize / 2;
  for (let row = 0; row < values.length / columns; row++) {
    const inHead = row % headSize;
    const destination = row - inHead + (inHead < half ? 2 * inHead : 2 * (inHead - half) + 1);
    paired.set(values.subarray(row * columns, (row + 1) * columns), destination * columns);
  }
  return paired;
}
