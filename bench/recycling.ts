import { TINY } from "../scripts/lib/architectures";
import { startBareEngine } from "../scripts/lib/bare-engine";
import { minorPageFaults } from "../scripts/lib/machine";
import { Sandbox } from "../scripts/lib/sandbox";
import { formatBytes } from "../service/base/bytes";
import type { BenchContext } from "./models";
import { median, printTable, ratio } from "./report";
import { type Patch, readTrace, sliceOf } from "../scripts/lib/traces";
import { pilotlightTypist, replay } from "./typists";

const KEYS = 1000;
/** 26 recurrent layers with 2 MiB of state each, about what a 4B hybrid has. */
const LARGE_STATE = { ...TINY, layers: 27, stateSize: 128, stateHeads: 32 };

export async function measureRecycling(context: BenchContext): Promise<void> {
  await countBuffers(context);
  await timeCheckpoints(context);
}

async function countBuffers({ models }: BenchContext): Promise<void> {
  await using sandbox = new Sandbox({ "completion.model": await models.random("hybrid"), "engine.backend": "cpu" });
  const trace = sliceOf(readTrace("svelte"), 9000 - KEYS, 2 * KEYS);
  const typist = await pilotlightTypist(sandbox, trace, { asEditor: false });
  const [[cursor] = [0]] = trace.keys.at(-1) ?? [];
  const sentence = "let total = items.length + offset;\n".repeat(10);
  const phases = {
    [`Warm-up, ${KEYS} keys`]: trace.keys.slice(0, KEYS),
    [`The next ${KEYS} keys`]: trace.keys.slice(KEYS),
    [`${sentence.length} keys in one place`]: Array.from(sentence, (key, index): Patch[] => [[cursor + index, 0, key]]),
  };

  const rows = [];
  for (const [name, keys] of Object.entries(phases)) {
    const before = (await sandbox.status()).counters;
    await replay(typist, keys);
    const after = (await sandbox.status()).counters;
    const allocated = after.stateBuffersAllocated - before.stateBuffersAllocated;
    const recycled = after.stateBuffersRecycled - before.stateBuffersRecycled;
    rows.push([name, allocated, recycled, `${((100 * recycled) / (allocated + recycled)).toFixed(1)} %`]);
  }
  printTable(
    "State buffers on the Svelte trace (hybrid, random weights)",
    ["Keys", "Allocated", "Recycled", "From the pool"],
    rows,
  );
}

async function timeCheckpoints({ models, quick }: BenchContext): Promise<void> {
  await using running = await startBareEngine(await models.random("hybrid", LARGE_STATE));
  const { engine, pid } = running;
  await engine.step([{ sequence: 0, position: 0, tokens: [100, 200], required: [] }]);
  const part = { kind: "checkpoint", sequence: 0 } as const;
  const size = await engine.stateSize(part);
  await engine.allocateState(0, size, true);

  const fresh = (zeroFilled: boolean) => async (): Promise<void> => {
    await engine.allocateState(1, size, zeroFilled);
    await engine.saveState(part, 1);
  };
  const ways = [
    { name: "Recycled", save: () => engine.saveState(part, 0) },
    { name: "Fresh, zero-filled", save: fresh(true) },
    { name: "Fresh, untouched", save: fresh(false) },
  ].map((way) => ({ ...way, ms: [] as number[], faults: [] as number[] }));

  for (let round = 0; round < (quick ? 5 : 41); round++) {
    for (const { save, ms, faults } of ways) {
      const faultsBefore = minorPageFaults(pid);
      const start = performance.now();
      await save();
      ms.push(performance.now() - start);
      faults.push(minorPageFaults(pid) - faultsBefore);
      await engine.freeState(1);
    }
  }
  const recycledMs = median(ways[0]?.ms ?? []);
  const rows = ways.map(({ name, ms, faults }) => [name, median(ms), ratio(median(ms), recycledMs), median(faults)]);
  printTable(
    `Saving a checkpoint of ${formatBytes(size)} (CPU)`,
    ["Buffer", "Median ms", "Against recycled", "Page faults"],
    rows,
  );
}
