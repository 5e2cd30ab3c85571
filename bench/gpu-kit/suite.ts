import { type Architecture, ARCHITECTURES, MIXTURE, type Shape, TINY } from "../../scripts/lib/architectures";
import { messageOf } from "../../service/base/errors";
import { isSoftware } from "../../service/engine/compute-backends";
import type { Device } from "../../service/engine/engine";
import type { ComputeBackend } from "../../service/protocol/messages";
import {
  checkCycles,
  checkNeverStepsAsideForItself,
  checkOrphan,
  checkRaces,
  checkSecondProcess,
  checkStaging,
  checkTiers,
  checkYield,
} from "./checks";
import { checkGraphsDropped, checkOwnCards, checkRestingThreads, checkWarmUp } from "./engine-checks";
import { checkExperts } from "./experts";
import { NotRun, type CheckSetup } from "./session";
import { timeTiers } from "./timings";

/** A software device would need an hour for the 0.5B shape's prompt. */
const SOFTWARE_SHAPE: Shape = { ...TINY, layers: 4, width: 256, heads: 4, kvHeads: 4, feedForward: 1024 };

export interface Suite {
  backend: ComputeBackend;
  devices: Device[];
  /** Writes a model with random weights, and resolves to its path. */
  write: (name: string, architecture: Architecture, shape: Shape) => Promise<string>;
  /** The 0.5B shape. */
  large: string;
  largestTensorBytes: number;
}

/** Every check on one back end, and then the time to wake. */
export async function runChecks(suite: Suite, say: (line: string) => void): Promise<void> {
  const { backend, devices, write, large, largestTensorBytes } = suite;
  const setupFor = (model: string, settings = {}): CheckSetup => ({
    settings: { "completion.model": model, "engine.backend": backend, "idle.stepAside": false, ...settings },
  });
  const check = async (title: string, body: () => Promise<string>): Promise<void> => {
    try {
      say(`| ${title} | passed | ${await body()} |`);
    } catch (error) {
      if (!(error instanceof NotRun)) process.exitCode = 1;
      const result = error instanceof NotRun ? "not run" : "FAILED";
      say(`| ${title} | ${result} | ${messageOf(error).replaceAll(/\s+/g, " ")} |`);
    }
  };
  const isSlow = devices.some(isSoftware);
  const dense = await write("dense", "dense", TINY);
  const timed = isSlow ? await write("small", "dense", SOFTWARE_SHAPE) : large;

  say("All weights are random.\n");
  say("| Check | Result | Measured |\n| --- | --- | --- |");
  // First, while the driver's own cache of shaders is still empty.
  await check("Shaders compiled before a key", () => checkWarmUp(isSlow ? dense : large, backend));
  await check("No thread spins", () => checkRestingThreads(dense, backend));
  await check("Graphs dropped when weights move", () => checkGraphsDropped(dense, backend));
  await check("Only its own card", () => checkOwnCards(dense, backend));

  for (const kind of Object.keys(ARCHITECTURES) as Architecture[]) {
    await check(`Every tier, ${kind}`, async () => checkTiers(setupFor(await write(kind, kind, TINY))));
  }
  await check("Every tier, from a host copy", () => checkTiers(setupFor(dense, { "idle.keepWeightsInRam": "always" })));
  await check("Every tier, partly on the CPU", () => checkTiers(setupFor(dense, { "engine.gpuLayers": 2 })));
  await check("Every tier, split over GPUs", () => {
    if (devices.length < 2) throw new NotRun("there is one GPU");
    return checkTiers(setupFor(dense, { "engine.splitAcrossGpus": true }));
  });
  await check("Experts on the host", async () => checkExperts(await write("mixture", "dense", MIXTURE), backend));
  await check("Lending", () => checkYield(setupFor(dense)));
  await check("A stopped engine whose service is killed", () => checkOrphan(setupFor(dense)));
  await check("Races", () => checkRaces(setupFor(dense)));
  await check("100 cycles to evicted", () => checkCycles(setupFor(dense), "evicted"));
  await check("100 cycles to released", () => checkCycles(setupFor(dense), "released"));
  await check("Staging, 0.5B shape", () => checkStaging(setupFor(large), largestTensorBytes));
  await check("No stranger in ourselves", () =>
    checkNeverStepsAsideForItself(setupFor(large, { "idle.stepAside": true })),
  );
  await check("A second process", () => checkSecondProcess(setupFor(dense, { "idle.stepAside": true }), large));

  say(
    `\n### From a key to its first token (${isSlow ? "a small model, since this device is software" : "0.5B shape"})\n`,
  );
  say(await timeTiers(setupFor(timed), isSlow ? 20 : 100, 5));
}
