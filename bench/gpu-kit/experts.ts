// A mixture-of-experts model on a card that is too small for it.
import assert from "node:assert/strict";
import { BUILT_WORKER, startBareEngine } from "../../scripts/lib/bare-engine";
import { coldLogits, logitDistance } from "../../scripts/lib/logits";
import { formatBytes, totalOf } from "../../service/base/bytes";
import type { StatePart, Token } from "../../service/engine/engine";
import { launchEngine, planLaunch, type RunningEngine } from "../../service/engine/launch";
import type { EngineTarget } from "../../service/engine/placement";
import { RestartableEngine } from "../../service/engine/restartable-engine";
import type { ComputeBackend } from "../../service/protocol/messages";
import { SLEEP_TIERS, type SleepTier } from "../../service/protocol/tiers";

/** The card has room for the context and this share of the weights. */
const ROOM_SHARE = 0.32;
/** As for any tiny model. See `logitDistance`. */
const DISTANCE_MAX = 0.03;
/** A card borrows the host's experts for a step of 32 tokens or more. A single token's are computed on the CPU. */
const PROMPT: Token[] = Array.from({ length: 32 }, (_, index) => 300 + 37 * index);
const KEY: Token = 700;
const STATE: StatePart = { kind: "whole", sequence: 0 };
const BUFFER = 1;

/** Under a third of the weights are on the card, only those move, and the logits are the CPU's after every tier. */
export async function checkExperts(model: string, backend: ComputeBackend): Promise<string> {
  await using cpu = await startBareEngine(model, { contextTokens: 2048, kvType: "f16" });
  const wanted = { ...cpu.target, backend };
  const { weightBytes, target } = await onSmallCard(wanted);
  const engine = new RestartableEngine(await launchEngine({ target, standsIn: false }, BUILT_WORKER));
  try {
    const { layers, hostExperts = [], estimate } = engine.running.placement ?? assert.fail("it is not on a card");
    const { deviceBytes, hostBytes } = await engine.running.engine.memoryUse();
    const share = `${formatBytes(deviceBytes.weights)} of ${formatBytes(weightBytes)} on the card (${((100 * deviceBytes.weights) / weightBytes).toFixed(1)} %)`;
    assert(layers < 0, "whole layers were given up");
    assert(deviceBytes.weights < weightBytes / 3, share);
    assert(totalOf(deviceBytes) <= target.gpuBytes, `it holds ${formatBytes(totalOf(deviceBytes))}, over its budget`);

    const tokens = [...PROMPT];
    const distances = [logitDistance(await coldLogits(engine.running, tokens), await coldLogits(cpu, tokens))];
    for (const tier of SLEEP_TIERS) {
      const copiedBytes = (await sleepAndWake(engine, tier)) - hostBytes.weights;
      assert(copiedBytes <= deviceBytes.weights, `${formatBytes(copiedBytes)} moved to the host for ${tier}`);
      const awake = await engine.running.engine.memoryUse();
      assert.equal(awake.deviceBytes.weights, deviceBytes.weights, `the card holds other weights after ${tier}`);

      await engine.step([{ sequence: 0, position: tokens.length, tokens: [KEY], required: [""] }]);
      tokens.push(KEY);
      distances.push(logitDistance(await engine.running.engine.lastLogits(), await coldLogits(cpu, tokens)));
    }
    const control = logitDistance(
      await engine.running.engine.lastLogits(),
      await coldLogits(cpu, [...tokens.slice(0, -1).reverse(), KEY]),
    );
    const summary = [
      `${share}, with the experts of ${hostExperts.length} of ${estimate.expertLayers.length} layers on the host`,
      `distance from the CPU's logits ${distances.map((each) => each.toFixed(4)).join(", ")} (resident, ${SLEEP_TIERS.join(", ")})`,
      `${control.toFixed(2)} for a wrong context`,
    ].join("; ");
    assert(Math.max(...distances) < DISTANCE_MAX && control > DISTANCE_MAX, summary);
    return summary;
  } finally {
    await engine.running.stop();
  }
}

/** A budget stands in for the small card. */
async function onSmallCard(wanted: EngineTarget): Promise<{ target: EngineTarget; weightBytes: number }> {
  const { devices, host } = (await planLaunch(wanted, BUILT_WORKER)).estimate;
  const { weights, kv, compute } = devices[0] ?? assert.fail("there is no card");
  const weightBytes = weights + host.weights;
  return { target: { ...wanted, gpuBytes: kv + compute + ROOM_SHARE * weightBytes }, weightBytes };
}

/** Resolves to the bytes of weights that the host had meanwhile, with a copy of the card's. */
async function sleepAndWake(restartable: RestartableEngine, tier: SleepTier): Promise<number> {
  const before: RunningEngine = restartable.running;
  const { engine, context, target } = before;
  if (tier === "weights-evicted") {
    await engine.evictWeights(true);
  } else {
    await restartable.allocateState(BUFFER, await engine.stateSize(STATE), false);
    await restartable.saveState(STATE, BUFFER);
    await engine.vacate(tier === "evicted");
  }
  const { deviceBytes, hostBytes } = await engine.memoryUse();
  assert.equal(deviceBytes.weights, 0, `weights are on the card at ${tier}`);

  if (tier === "released") {
    await restartable.park();
    await before.stop();
    const successor = await launchEngine({ target, standsIn: false, predecessor: before }, BUILT_WORKER);
    assert(restartable.moveTo(successor), "the new engine cannot take the state");
  } else {
    await (tier === "evicted" ? engine.occupy(context) : engine.restoreWeights());
  }
  if (tier !== "weights-evicted") {
    await restartable.restoreState(STATE, BUFFER);
    await restartable.freeState(BUFFER);
  }
  return hostBytes.weights;
}
