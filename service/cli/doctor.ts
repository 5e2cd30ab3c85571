import { randomBytes } from "node:crypto";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Configuration } from "../app/configuration";
import { formatBytes } from "../base/bytes";
import { isDiskFull, messageOf, type Problem, problemOf } from "../base/errors";
import { findHome, type Home } from "../base/home";
import { VERSION } from "../base/version";
import { describeHolders, ownProblemOf } from "../client/wording";
import { BACKENDS_BY_PREFERENCE, probeBackend } from "../engine/compute-backends";
import type { Device } from "../engine/engine";
import { findWorkerNode } from "../engine/runtime";
import { defaultThreads } from "../engine/threads";
import { findCudaState } from "../models/download/cuda";
import type { ComputeBackend } from "../protocol/messages";
import { byRole, OTHER_ROLES, ROLE_TITLES, ROLES, usesOf } from "../protocol/roles";
import type { Settings } from "../protocol/settings";
import { createCardReader } from "../residency/gpu/drivers";
import type { CardReading } from "../residency/gpu/drivers/reading";
import { explainFit } from "./fit";
import { printTable, printWarnings, serverRowsOf } from "./output";
import { checkServer } from "./server-check";
import { currentStatus } from "./status";
import { workerProgram } from "./worker-program";

const PROBE_BYTES = 64 << 10;

interface Probe {
  backend: ComputeBackend;
  finding: string;
  problem?: Problem;
}

/** Tries each back end in a process of its own. It reads no weights and leaves the service as it is. */
export async function doctor(): Promise<void> {
  const home = findHome();
  const status = await currentStatus();
  const configuration = new Configuration(home);
  const { settings, target } = configuration.inspect();
  const targets = byRole((role) => configuration.inspect(role).target);
  const wanted = settings?.["engine.backend"] ?? "auto";
  const device = settings?.["engine.device"] ?? "";

  const probes: Probe[] = [];
  for (const backend of new Set([...BACKENDS_BY_PREFERENCE, ...(wanted === "auto" ? [] : [wanted])])) {
    probes.push(await probe(backend, device));
  }
  const chosen = probes.find(({ backend, problem }) => (wanted === "auto" ? !problem : backend === wanted));
  const reason = wanted === "auto" ? "the first of these that works" : 'set by "engine.backend"';
  const threads = settings?.["engine.threads"];

  const cuda = await findCudaState(home, device);
  const servers = [];
  for (const role of ROLES) {
    if (settings?.[`server.${role}Url`]) servers.push({ role, ...(await checkServer(role, settings)) });
  }
  const otherFits = [];
  for (const role of OTHER_ROLES) {
    const own = targets[role];
    if (own && own.model.path !== target?.model.path)
      otherFits.push([`${ROLE_TITLES[role]}'s fit`, (await explainFit(own, status)).fit]);
  }

  printTable([
    ["Pilotlight", `${VERSION} on Node ${process.versions.node}, ${process.platform}-${process.arch}`],
    ["Engine runs on", await findWorkerNode()],
    ["Folder", home.folder],
    ["Service", status.servicePid === null ? "not running" : `${status.state} (${status.tier}); log in ${home.log}`],
    ...(status.leases.length > 0 ? [["GPU lent", describeHolders(status.leases)]] : []),
    ["Model", status.model?.path ?? "none"],
    ...OTHER_ROLES.map((role) => [`${ROLE_TITLES[role]} model`, status.roles[role].model?.path ?? "none"]),
    ...Object.values(targets).flatMap((each) => (each?.draft ? [["Draft model", each.draft.path]] : [])),
    ...serverRowsOf(status),
    ...servers.flatMap(({ role, finding, losses }) => [
      [`Server for ${usesOf([role])}`, finding],
      ...losses.map((loss) => ["  Limit", loss]),
    ]),
    ...probes.map(({ backend, finding }) => [`Back end ${backend}`, finding]),
    ...(cuda.isOffered ? [["CUDA", `\`pilotlight cuda install\` adds it for your ${String(cuda.card)}`]] : []),
    ...(cuda.card && cuda.obstacle ? [["CUDA", cuda.obstacle]] : []),
    ["Chosen", chosen ? `${chosen.backend}: ${reason}` : "none"],
    ...(status.device ? [["Running on", status.device]] : []),
    ...(target ? [["Fit", (await explainFit(target, status)).fit]] : []),
    ...otherFits,
    ["Other programs", await describeWatch(settings)],
    [
      "Threads",
      threads ? `up to ${threads}, set by "engine.threads"` : `up to ${defaultThreads()}, from the cores and CPU quota`,
    ],
  ]);
  printWarnings(status);

  const problem =
    status.problem ??
    (chosen ?? probes.at(-1))?.problem ??
    servers.find((server) => server.problem)?.problem ??
    diskProblemOf(home);
  if (OTHER_ROLES.some((role) => ownProblemOf(role, status.roles))) process.exitCode = 1;
  if (!problem) return;
  console.error(`pilotlight: ${problem.problem} ${problem.remedy}`);
  process.exitCode = 1;
}

/** Only a write tells, since a quota or root's reserve is not in the free space that the system reports. */
function diskProblemOf({ folder }: Home): Problem | undefined {
  const probe = join(folder, `doctor-${process.pid}.tmp`);
  try {
    if (existsSync(folder)) writeFileSync(probe, randomBytes(PROBE_BYTES));
    return undefined;
  } catch (error) {
    const cause = isDiskFull(error) ? "its disk is full" : messageOf(error);
    const problem = `Nothing can be written in ${folder} (${cause}), so the log, chats and settings are not saved.`;
    return { code: "store-unusable", problem, remedy: "Make room there, or set PILOTLIGHT_HOME to another folder." };
  } finally {
    if (existsSync(probe)) rmSync(probe);
  }
}

async function describeWatch(settings?: Settings): Promise<string> {
  if (settings?.["idle.stepAside"] === false) return 'not watched for, as "idle.stepAside" is off';
  const read = createCardReader(() => Promise.resolve([]));
  const cards = await read({ engines: [], isRunning: false, wasBusy: false }).catch(() => undefined);
  if (!cards) return "unknown, as the driver did not answer";
  const describe = ({ busId, usedBytes, processes }: CardReading): string => {
    const used = usedBytes === undefined ? "an unknown amount" : formatBytes(usedBytes);
    const names = [...new Set(processes.map(({ name }) => name))];
    return `${busId}: ${used} used (${names.join(", ") || "none named"})`;
  };
  return cards.map(describe).join("; ") || "no driver names them; a card's own memory budget is watched, if it has one";
}

function describeDevice({ description, busId, integrated, freeBytes, totalBytes }: Device): string {
  const memory = `${formatBytes(freeBytes)} free of ${formatBytes(totalBytes)}`;
  return `"${description}"${busId && ` at ${busId}`}${integrated ? ", integrated" : ""}, ${memory}`;
}

async function probe(backend: ComputeBackend, device: string): Promise<Probe> {
  try {
    const program = { ...(await workerProgram()), log: console.error };
    const { devices, description } = await probeBackend(backend, program, {
      selfTestOn: backend === "cuda" ? device : undefined,
    });
    return { backend, finding: devices.map(describeDevice).join("; ") || description };
  } catch (error) {
    const problem = problemOf(error);
    return { backend, finding: problem.problem, problem };
  }
}
