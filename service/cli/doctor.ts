import { BACKENDS_BY_PREFERENCE, openBackend } from "../engine/backends";
import { findWorkerNode } from "../engine/runtime";
import { defaultThreads } from "../engine/threads";
import { type Problem, problemOf } from "../protocol/errors";
import { formatBytes } from "../protocol/format";
import { findHome } from "../protocol/home";
import type { Backend } from "../protocol/messages";
import type { Settings } from "../protocol/settings";
import { VERSION } from "../protocol/version";
import { createCardReader } from "../residency/drivers";
import type { CardReading } from "../residency/drivers/reading";
import { Configuration } from "../server/configuration";
import { printTable, printWarnings } from "./output";
import { currentStatus } from "./status";

interface Probe {
  backend: Backend;
  finding: string;
  problem?: Problem;
}

/** Tries each back end in a process of its own. It loads no model and leaves the service as it is. */
export async function doctor(): Promise<void> {
  const home = findHome();
  const status = await currentStatus();
  const { settings } = new Configuration(home).inspect();
  const wanted = settings?.["engine.backend"] ?? "auto";

  const probes: Probe[] = [];
  for (const backend of new Set([...BACKENDS_BY_PREFERENCE, ...(wanted === "auto" ? [] : [wanted])])) {
    probes.push(await probe(backend));
  }
  const chosen = probes.find(({ backend, problem }) => (wanted === "auto" ? !problem : backend === wanted));
  const reason = wanted === "auto" ? "the first of these that works" : 'set by "engine.backend"';
  const threads = settings?.["engine.threads"];

  printTable([
    ["Pilotlight", `${VERSION} on Node ${process.versions.node}, ${process.platform}-${process.arch}`],
    ["Folder", home.folder],
    ["Service", status.servicePid === null ? "not running" : `${status.state} (${status.tier}); log in ${home.log}`],
    ["Model", status.model?.path ?? "none"],
    ...probes.map(({ backend, finding }) => [`Back end ${backend}`, finding]),
    ["Chosen", chosen ? `${chosen.backend}: ${reason}` : "none"],
    ...(status.device ? [["Running on", status.device]] : []),
    ["Other programs", await describeWatch(settings)],
    ["Threads", threads ? `${threads}, set by "engine.threads"` : `${defaultThreads()}, from the cores and CPU quota`],
  ]);
  printWarnings(status);

  const problem = status.problem ?? (chosen ?? probes.at(-1))?.problem;
  if (!problem) return;
  console.error(`pilotlight: ${problem.problem} ${problem.remedy}`);
  process.exitCode = 1;
}

async function describeWatch(settings?: Settings): Promise<string> {
  if (settings?.["idle.stepAside"] === false) return 'not watched for, as "idle.stepAside" is off';
  const cards = await createCardReader(() => Promise.resolve([]))({ isRunning: false, wasBusy: false });
  const describe = ({ busId, usedBytes, processes }: CardReading): string =>
    `${busId}: ${formatBytes(usedBytes)} used (${[...new Set(processes.map(({ name }) => name))].join(", ") || "none named"})`;
  return cards.map(describe).join("; ") || "no driver names them; a card's own memory budget is watched, if it has one";
}

async function probe(backend: Backend): Promise<Probe> {
  try {
    const program = { distFolder: __dirname, nodePath: await findWorkerNode(), log: console.error };
    const { process, devices, description } = await openBackend(backend, program);
    const [device] = devices;
    await process.stop();
    if (!device) return { backend, finding: description };
    const memory = `${formatBytes(device.freeBytes)} free of ${formatBytes(device.totalBytes)}`;
    return { backend, finding: `${description}${device.integrated ? ", integrated" : ""}, ${memory}` };
  } catch (error) {
    const problem = problemOf(error);
    return { backend, finding: problem.problem, problem };
  }
}
