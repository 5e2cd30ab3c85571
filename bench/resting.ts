import { setTimeout as delay } from "node:timers/promises";
import { cpuMilliseconds, residentBytes } from "../scripts/lib/machine";
import { Sandbox } from "../scripts/lib/sandbox";
import { GetEngineTime } from "../service/protocol/completion";
import { UnloadModel } from "../service/protocol/messages";
import { settingsFor, type SpeedContext } from "./models";
import { printTable } from "./report";
import { readTrace, sliceOf } from "../scripts/lib/traces";

/** Past the work that follows a key, and the collection that V8 makes once a program has gone quiet. */
const SETTLE_MS = 12_000;
const WATCH_MS = 15_000;

/** What it costs to leave Pilotlight running, after some typing. */
export async function measureResting(context: SpeedContext): Promise<void> {
  await using sandbox = new Sandbox({
    ...settingsFor(await context.models.starter(), context),
    "idle.evictSeconds": 0,
  });
  const client = await sandbox.connectThroughBridge({ "completion.maxTokens": 4 });
  const trace = sliceOf(readTrace("svelte"), 9032, 40);
  const document = await client.open("App.ts", trace.startText);
  for (const key of trace.keys) {
    for (const patch of key) await document.edit(...patch);
    await document.complete();
  }

  const states = {
    resident: () => Promise.resolve(),
    evicted: () => client.sleep("evicted"),
    "released, with empty caches": () => client.connection.sendRequest(UnloadModel, { role: "completion" }),
  };
  const engineMs = async (): Promise<number> => (await client.connection.sendRequest(GetEngineTime)).milliseconds;
  const rows = [];
  for (const [name, enter] of Object.entries(states)) {
    await enter();
    const { servicePid, enginePid } = await client.status();
    const pids = [servicePid, ...(enginePid ? [enginePid] : [])];
    const cpuMs = (): number => pids.reduce((sum: number, pid) => sum + cpuMilliseconds(pid), 0);
    const [settleMs, watchMs] = context.quick ? [1000, 1000] : [SETTLE_MS, WATCH_MS];
    await delay(settleMs);
    const engineBefore = await engineMs();
    const cpuBefore = cpuMs();
    await delay(watchMs);
    const percent = (100 * (cpuMs() - cpuBefore)) / watchMs;
    rows.push([name, percent, (await engineMs()) - engineBefore, residentBytes(servicePid) / 2 ** 20]);
  }
  printTable("At rest", ["Tier", "Service and engine, % of a core", "In llama.cpp, ms", "Service resident, MiB"], rows);
}
