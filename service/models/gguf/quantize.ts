import { Float16Array } from "@petamoriken/float16";

const BLOCK_VALUES = 32;
const SCALE_BYTES = 2;
const BLOCK_BYTES = SCALE_BYTES + BLOCK_VALUES;

/** Q8_0: each run of 32 values becomes a half-precision scale and 32 signed bytes. */
export function quantizeQ8(values: Float32Array): Uint8Array {
  const scales = new Float64Array(values.length / BLOCK_VALUES);
  const output = new DataView(new ArrayBuffer(scales.length * BLOCK_BYTES));
  for (let block = 0; block < scales.length; block++) {
    const from = block * BLOCK_VALUES;
    const to = block * BLOCK_BYTES + SCALE_BYTES;
    let peak = 0;
    for (let i = 0; i < BLOCK_VALUES; i++) peak = Math.max(peak, Math.abs(values[from + i] ?? 0));
    scales[block] = peak / 127;
    const inverse = peak === 0 ? 0 : 127 / peak;
    for (let i = 0; i < BLOCK_VALUES; i++) output.setInt8(to + i, Math.round((values[from + i] ?? 0) * inverse));
  }
  // All at once: the library's call for a single value costs more than the rest of its block.
  const halves = new Uint16Array(new Float16Array(scales).buffer);
  halves.forEach((bits, block) => output.setUint16(block * BLOCK_BYTES, bits, true));
  return new Uint8Array(output.buffer);
}
