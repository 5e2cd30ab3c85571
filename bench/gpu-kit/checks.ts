// Each check throws if it fails, and resolves to what it measured.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { CancellationTokenSource } from "vscode-languageserver-protocol";
import { startBareEngine } from "../../scripts/lib/bare-engine";
import { gpuLibraries, lastingDescriptors, residentBytes, takePeakResidentBytes } from "../../scripts/lib/machine";
import { distFolder } from "../../scripts/paths";
import { formatBytes, totalOf } from "../../service/base/bytes";
import type { Status } from "../../service/protocol/messages";
import { SLEEP_TIERS, type SleepTier } from "../../service/protocol/tiers";
import { isAlive } from "../../service/residency/leases/process-table";
import { driverBytes, NotRun, type CheckSetup, Session, until } from "./session";

const MIB = 2 ** 20;
/** Two readings of the driver. */
const WATCHED_MS = 2500;
const KEY_TOKENS_MAX = 4;
/** Digits, so that each is a token of its own that the model is unlikely to have foreseen. */
const KEYS = ["7", "3", "9"];

/** Complete, sleep, wake, type one key: the same as with no sleep, for almost nothing. */
export async function checkTiers(setup: CheckSetup): Promise<string> {
  const unslept = [];
  {
    await using session = await Session.open(setup);
    await session.press("");
    for (const key of KEYS) unslept.push((await session.press(key)).suggestion);
  }
  assert(new Set(unslept).size > 1, "the model says the same whatever it reads, so it would hide a fault");

  await using session = await Session.open(setup);
  await session.press("");
  const computed = [];
  for (const [index, tier] of SLEEP_TIERS.entries()) {
    assertAsleep(await session.client.status(), await session.client.sleep(tier), tier);
    await session.client.wake();
    const key = await session.press(KEYS[index] ?? "");
    assert(key.tokensGenerated > 0, "the key was answered without the model");
    assert.equal(key.suggestion, unslept[index], `the suggestion differs after ${tier}`);
    assert(
      key.promptTokensComputed <= KEY_TOKENS_MAX,
      `${key.promptTokensComputed} tokens were computed after ${tier}`,
    );
    computed.push(key.promptTokensComputed);
  }
  return `${computed.join(", ")} tokens computed on ${String((await session.client.status()).device)}`;
}

function assertAsleep(awake: Status, asleep: Status, tier: SleepTier): void {
  assert.equal(asleep.tier, tier);
  assert.equal(asleep.deviceBytes.weights, 0);
  if (tier === "weights-evicted") return assert.equal(asleep.deviceBytes.kv, awake.deviceBytes.kv);
  assert.equal(totalOf(asleep.deviceBytes), 0);
  assert(asleep.hostBytes.state > 0, "no state is on the host");
  if (tier === "released") assert.deepEqual([asleep.enginePid, gpuLibraries(asleep.servicePid)], [null, []]);
}

/** While `yield` runs its command, the card is free and completion goes on from the same state. */
export async function checkYield(setup: CheckSetup): Promise<string> {
  const before = await driverBytes();
  await using session = await Session.open(setup);
  await session.press("");
  const awake = await session.client.status();
  assert(
    awake.backend === "cpu" || gpuLibraries(awake.servicePid).length > 0,
    "no GPU library can be seen while awake",
  );

  const cli = [process.execPath, join(distFolder, "cli.js")];
  const seen = JSON.parse((await session.sandbox.cli("yield", "--", ...cli, "status", "--json")).stdout) as Status;
  assertAsleep(awake, seen, "released");
  const after = await driverBytes();

  await session.sandbox.cli("lend");
  const onCpu = await session.press("7");
  const lent = await session.client.status();
  assert.deepEqual([lent.backend, gpuLibraries(lent.servicePid)], ["cpu", []]);
  await session.sandbox.cli("resume");
  const back = await session.press("3");
  assert.equal((await session.client.status()).backend, awake.backend);
  const computed = [onCpu, back].map((key) => key.promptTokensComputed);
  assert(Math.max(...computed) <= KEY_TOKENS_MAX, `${computed.join(" and ")} tokens were computed`);

  const driver =
    before === undefined || after === undefined
      ? "no driver reading"
      : `the driver counts ${formatBytes(after - before)} more than before`;
  return `${driver}; ${computed.join(" and ")} tokens computed on the CPU and back`;
}

export async function checkCycles(setup: CheckSetup, tier: SleepTier, cycles: number = 100): Promise<string> {
  await using session = await Session.open({ ...setup, settings: { ...setup.settings, "completion.maxTokens": 1 } });
  const { client, document } = session;
  await client.wake(); // compiles the shaders, which take their memory once
  const readings: Record<string, number>[] = [];
  for (let cycle = 1; cycle <= cycles; cycle++) {
    await client.sleep(tier);
    await session.press(String(cycle % 10));
    await document.edit(document.cursor - 1, 1, "");
    if (cycle !== 5 && cycle !== cycles) continue;
    const { servicePid, enginePid, deviceBytes } = await client.status();
    readings.push({
      "device memory": (await driverBytes()) ?? totalOf(deviceBytes),
      "resident memory": residentBytes(servicePid) + residentBytes(enginePid),
      descriptors: (await lastingDescriptors(servicePid)) + (await lastingDescriptors(enginePid)),
    });
  }
  const [early = {}, late = {}] = readings;
  const changes = Object.entries(early).map(
    ([name, value]) => [name, value && ((late[name] ?? NaN) - value) / value] as const,
  );
  const summary = changes.map(([name, change]) => `${name} ${(100 * change).toFixed(1)} %`).join(", ");
  assert(
    changes.every(([, change]) => Math.abs(change) <= 0.05),
    summary,
  );
  return `against cycle 5: ${summary}`;
}

/** Loading and waking stage weights in bounded memory. */
export async function checkStaging(setup: CheckSetup, largestTensorBytes: number): Promise<string> {
  await using session = await Session.open({
    ...setup,
    settings: { ...setup.settings, "idle.keepWeightsInRam": "never" },
  });
  const excess = async (): Promise<number> => {
    const { enginePid } = await session.client.wake();
    return takePeakResidentBytes(enginePid) - residentBytes(enginePid);
  };
  const loading = await excess();
  await session.client.sleep("evicted");
  const waking = await excess();
  const limit = largestTensorBytes + 64 * MIB;
  const summary = `the peak is ${formatBytes(loading)} above the steady state when loading, ${formatBytes(waking)} when waking`;
  assert(Math.max(loading, waking) <= limit, summary);
  return `${summary} (limit ${formatBytes(limit)})`;
}

/** Sleep, keys, cancellations and status polls, all getting in each other's way. */
export async function checkRaces(setup: CheckSetup): Promise<string> {
  await using session = await Session.open({ ...setup, settings: { ...setup.settings, "completion.maxTokens": 16 } });
  const { sandbox, client, document } = session;
  const enginePids = new Set<number | null>();
  const polling = new AbortController();
  const poller = await sandbox.connect();
  const polls = (async (): Promise<void> => {
    while (!polling.signal.aborted) enginePids.add((await poller.status()).enginePid);
  })();
  try {
    for (let key = 0; key < 20; key++) {
      const cancel = new CancellationTokenSource();
      const answer = document.complete(cancel.token);
      if (key === 0) await until("the load began", async () => (await client.status()).state !== "asleep");
      cancel.cancel();
      await answer;
    }
    await session.press("");
    const loads = readFileSync(sandbox.home.log, "utf8").match(/ loading, /g)?.length;
    assert.deepEqual([loads, [...enginePids].filter(Boolean).length], [1, 1], "there was more than one load");

    for (const tier of SLEEP_TIERS) {
      await document.type("7");
      const [generating, asleep] = await Promise.all([document.complete(), client.sleep(tier)]);
      assert(
        generating.report?.tokensGenerated && asleep.tier === tier,
        `${tier} and a generation did not both finish`,
      );
      await client.wake();
      const [, key] = await Promise.all([client.sleep(tier), session.press("3")]);
      assert(
        key.promptTokensComputed <= KEY_TOKENS_MAX,
        `a key that met ${tier} computed ${key.promptTokensComputed} tokens`,
      );
    }

    sandbox.configure({ "idle.evictSeconds": 0.5, "idle.releaseSeconds": 1 });
    await session.press("9");
    const releasedMs = await until("it was released", async () => (await client.status()).tier === "released");
    return `one load; released ${Math.round(releasedMs)} ms after the last key, with a limit of 1,000 and constant polling`;
  } finally {
    polling.abort();
    await polls;
  }
}

/** With the driver watched, no move of ours may look like another program's. */
export async function checkNeverStepsAsideForItself(setup: CheckSetup): Promise<string> {
  if ((await driverBytes()) === undefined) throw new NotRun("no driver here reports a card's memory");
  await using session = await Session.open(setup);
  const { client } = session;
  for (const tier of SLEEP_TIERS) {
    for (const move of [() => client.wake(), () => session.sandbox.cli("doctor"), () => client.sleep(tier)]) {
      await move();
      await delay(WATCHED_MS);
      assert.deepEqual((await client.status()).leases, [], `it stepped aside around ${tier}`);
    }
  }
  assert.doesNotMatch(readFileSync(session.sandbox.home.log, "utf8"), / lent /);
  return "it never stepped aside, for its own moves or for `doctor`";
}

/** An engine that is stopped while its service is killed must still leave the card. */
export async function checkOrphan(setup: CheckSetup): Promise<string> {
  await using session = await Session.open(setup);
  const { servicePid, enginePid } = await session.client.wake();
  assert(servicePid && enginePid);
  process.kill(enginePid, "SIGSTOP");
  process.kill(servicePid, "SIGKILL");
  try {
    return `gone after ${Math.round(await until("the engine ended", () => Promise.resolve(!isAlive(enginePid)), 5000))} ms`;
  } finally {
    if (isAlive(enginePid)) process.kill(enginePid, "SIGKILL");
  }
}

/** `otherModel` must hold more than `idle.stepAsideMiB` on the card with a long context. */
export async function checkSecondProcess(setup: CheckSetup, otherModel: string): Promise<string> {
  if ((await driverBytes()) === undefined) throw new NotRun("no driver here reports a card's memory");
  await using session = await Session.open(setup);
  await session.press("");
  const { backend } = await session.client.status();
  await using other = await startBareEngine(otherModel, { backend: backend ?? "auto", contextTokens: 65_536 });
  const ms = await until("it stepped aside", async () => (await session.client.status()).tier === "released", 10_000);
  await session.press("7");
  assert.equal((await session.client.status()).backend, "cpu", "it woke beside the other process");
  assert(ms <= 2000, `it took ${Math.round(ms)} ms`);
  return `released ${Math.round(ms)} ms after another process had loaded on ${other.description}`;
}
