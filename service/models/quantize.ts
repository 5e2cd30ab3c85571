import { setFloat16 } from "@petamoriken/float16";

const BLOCK_VALUES = 32;
const SCALE_BYTES = 2;

/** Q8_0: each run of 32 values becomes a half-precision scale and 32 signed bytes. */
export function quantizeQ8(values: Float32Array): Uint8Array {
  const blockBytes = SCALE_BYTES + BLOCK_VALUES;
  const output = new DataView(new ArrayBuffer((values.length / BLOCK_VALUES) * blockBytes));
  for (let from = 0, to = 0; from < values.length; from += BLOCK_VALUES, to += blockBytes) {
    let peak = 0;
    for (let i = 0; i < BLOCK_VALUES; i++) peak = Math.max(peak, Math.abs(values[from + i] ?? 0));
    setFloat16(output, to, peak / 127, true);
    const inverse = peak === 0 ? 0 : 127 / peak;
    for (let i = 0; i < BLOCK_VALUES; i++) {
      output.setInt8(to + SCALE_BYTES + i, Math.round((values[from + i] ?? 0) * inverse));
    }
  }
  return new Uint8Array(output.buffer);
}
