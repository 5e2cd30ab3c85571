import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";

export const GGUF_MAGIC = "GGUF";
const GGUF_VERSION = 3;
const ALIGNMENT = 32;

const VALUE_TYPE = { uint16: 2, uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };
const TENSOR_TYPES = {
  f32: { id: 0, blockValues: 1, blockBytes: 4 },
  q8_0: { id: 8, blockValues: 32, blockBytes: 34 },
};

/** A bare number is a uint32. */
export type MetadataValue =
  number | boolean | string | string[] | Int32Array | { float: number } | { uint16: number } | { int32: number };
export type Metadata = Record<string, MetadataValue>;

export interface Tensor {
  name: string;
  /** Fastest-varying dimension first, as ggml has it. */
  shape: number[];
  type: keyof typeof TENSOR_TYPES;
  /** Called once, when the tensor's turn comes, so only one is in memory at a time. */
  data(): Uint8Array | Promise<Uint8Array>;
}

export function byteSizeOf({ shape, type }: Pick<Tensor, "shape" | "type">): number {
  const { blockValues, blockBytes } = TENSOR_TYPES[type];
  return (shape.reduce((count, length) => count * length, 1) / blockValues) * blockBytes;
}

export async function writeGguf(path: string, metadata: Metadata, tensors: Tensor[]): Promise<void> {
  await pipeline(
    async function* () {
      const header = encodeHeader(metadata, tensors);
      yield* [header, paddingAfter(header.length)];
      for (const tensor of tensors) {
        const data = await tensor.data();
        if (data.length !== byteSizeOf(tensor)) throw new Error(`tensor ${tensor.name} does not fill its shape`);
        yield* [data, paddingAfter(data.length)];
      }
    },
    createWriteStream(path, { flush: true }),
  );
}

function encodeHeader(metadata: Metadata, tensors: Tensor[]): Buffer {
  const entries = Object.entries(metadata);
  let offset = 0;
  const descriptions = tensors.flatMap((tensor) => {
    const { name, shape, type } = tensor;
    const fields = [string(name), u32(shape.length), ...shape.map(u64), u32(TENSOR_TYPES[type].id), u64(offset)];
    offset += Math.ceil(byteSizeOf(tensor) / ALIGNMENT) * ALIGNMENT;
    return fields;
  });
  return Buffer.concat([
    ...[Buffer.from(GGUF_MAGIC), u32(GGUF_VERSION), u64(tensors.length), u64(entries.length)],
    ...entries.flatMap(([key, value]) => [string(key), ...encodeValue(value)]),
    ...descriptions,
  ]);
}

function encodeValue(value: MetadataValue): Uint8Array[] {
  if (typeof value === "number") return [u32(VALUE_TYPE.uint32), u32(value)];
  if (typeof value === "boolean") return [u32(VALUE_TYPE.bool), Uint8Array.of(Number(value))];
  if (typeof value === "string") return [u32(VALUE_TYPE.string), string(value)];
  if ("float" in value) return [u32(VALUE_TYPE.float32), bytesOf(Float32Array.of(value.float))];
  if ("uint16" in value) return [u32(VALUE_TYPE.uint16), bytesOf(Uint16Array.of(value.uint16))];
  if ("int32" in value) return [u32(VALUE_TYPE.int32), bytesOf(Int32Array.of(value.int32))];
  const [type, items] = Array.isArray(value)
    ? [VALUE_TYPE.string, Buffer.concat(value.map(string))]
    : [VALUE_TYPE.int32, bytesOf(value)];
  return [u32(VALUE_TYPE.array), u32(type), u64(value.length), items];
}

export function bytesOf(values: ArrayBufferView): Uint8Array {
  return new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
}

function u32(value: number): Uint8Array {
  return bytesOf(Uint32Array.of(value));
}

function u64(value: number): Uint8Array {
  return bytesOf(BigUint64Array.of(BigInt(value)));
}

function string(text: string): Uint8Array {
  return Buffer.concat([u64(Buffer.byteLength(text)), Buffer.from(text)]);
}

function paddingAfter(bytes: number): Uint8Array {
  return new Uint8Array((ALIGNMENT - (bytes % ALIGNMENT)) % ALIGNMENT);
}
