// The service process. This is the one place that wires the real parts together.
import { watch } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { guardModelFiles } from "../backends/local/model-guard";
import { systemClock } from "../base/clock";
import { createHome, findHome } from "../base/home";
import { VERSION } from "../base/version";
import { describeHolders } from "../client/wording";
import { listDevices } from "../engine/compute-backends";
import type { WorkerProgram } from "../engine/engine-process";
import { launchEngine } from "../engine/launch";
import { findWorkerNode } from "../engine/runtime";
import { TemplateProcess } from "../engine/template-process";
import { serveClient } from "../lsp/serve-client";
import { log } from "../privacy/log";
import type { Holder } from "../protocol/messages";
import { createCardReader } from "../residency/gpu/drivers";
import { TicketLeases } from "../residency/leases/ticket-leases";
import type { Machine } from "../residency/model-pool";
import { isOnBattery } from "../residency/power";
import { ProjectSearch } from "../search/project-search";
import { BLANK_GRACE_MS } from "../settings/settings-file";
import { Parsers } from "../syntax/parsers";
import { Configuration } from "./configuration";
import { claimSocket, releaseSocket } from "./listener";
import { Service } from "./service";

/** Long enough for a window to reload, or for the next command of a script. */
const LINGER_MS = 20_000;
/** Editors save in several writes. */
const SETTLE_MS = 100;
/** Time for last answers to reach their clients. */
const EXIT_DELAY_MS = 50;
const COLLECT_AFTER_MS = 3000;

function logChanges(service: Service): void {
  let last = "";
  service.events.on("statusChanged", () => {
    const { state, tier, model, device, problem, cardProblem, leases, warnings, roles } = service.status();
    const lent = leases.length > 0 && `lent ${describeHolders(leases)}`;
    const servers = Object.entries(roles).map(
      ([role, { server }]) => server && (server.problem?.problem ?? `${role} on ${server.url}`),
    );
    const line = [
      `${state}, ${tier}`,
      model?.name,
      device,
      lent,
      (problem ?? cardProblem)?.problem,
      ...warnings,
      ...servers,
    ]
      .filter(Boolean)
      .join(" | ");
    if (line !== last) log((last = line));
  });
}

/** An idle program never collects its garbage by itself. It takes tens of milliseconds, which no key must wait for. */
function collectWhenAsleep(service: Service): void {
  const timer = setTimeout(() => {
    const residencies = service.pool.all;
    if (residencies.some(({ state, isWaking }) => isWaking || state.tier === "resident")) return;
    // The first frees objects, and only the second the pages that they were on.
    for (let pass = 0; pass < 2; pass++) globalThis.gc?.();
  }, COLLECT_AFTER_MS);
  service.events.on("statusChanged", () => timer.refresh());
}

async function main(): Promise<void> {
  // Both go to the log, and a full disk must cost only the log's lines.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);
  const home = findHome();
  createHome(home);
  const program = async (): Promise<WorkerProgram> => ({
    distFolder: __dirname,
    nodePath: await findWorkerNode(),
    log,
  });
  const machine: Machine = {
    clock: systemClock,
    launch: async (request) => guardModelFiles(await launchEngine(request, await program())),
    readCards: createCardReader(async (backend) => listDevices(backend, await program())),
    isOnBattery,
    availableHostBytes: () => process.availableMemory(),
  };
  const service = new Service(
    new Configuration(home),
    machine,
    new Parsers((name) => join(__dirname, "grammars", name)),
    new TemplateProcess(program),
    new ProjectSearch(join(__dirname, "indexer.js")),
  );
  const tickets = new TicketLeases(home, service.leases, systemClock);

  // The engine ends itself when this process does, so a stop need not wait for a load or a long request.
  const stop = async (): Promise<void> => {
    releaseSocket(server, home);
    await service.pool.halt();
    log("stopped");
    setTimeout(() => process.exit(0), EXIT_DELAY_MS);
  };

  let clients = 0;
  const linger = setTimeout(() => clients === 0 && void stop(), LINGER_MS);
  const countClients = (change: number): void => {
    clients += change;
    service.lingerSeconds = clients > 1 ? null : LINGER_MS / 1000;
    if (clients === 0) linger.refresh();
  };
  const server = createServer((socket) => {
    countClients(1);
    socket.on("close", () => countClients(-1));
    serveClient(socket, service, { tickets, stop });
  });
  const inherit = (leases: Holder[]): void => service.leases.inherit(leases);
  if (!(await claimSocket(server, home, { program: __filename, inherit, onListening: () => tickets.restore() })))
    process.exit(0);
  // With no file descriptors left, one client is refused. An unhandled error would end the service for all.
  server.on("error", (error) => log(`A client could not be accepted: ${error.message}`));
  linger.refresh();

  log(`Pilotlight ${VERSION} started as process ${process.pid}`);
  logChanges(service);
  collectWhenAsleep(service);
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => void stop());

  // The second reread is for a settings file that has stayed empty.
  const rereads = [SETTLE_MS, 2 * SETTLE_MS + BLANK_GRACE_MS].map((ms) => setTimeout(() => service.reconfigure(), ms));
  const onChange = (_event: string, name: string | null): void => {
    if (/\.(json|gguf)$/.test(name ?? "")) for (const reread of rereads) reread.refresh();
  };
  for (const folder of [home.folder, home.models]) {
    try {
      watch(folder, onChange).on("error", () => undefined);
    } catch (error) {
      log(`Changes in ${folder} will be seen only on the next request: ${String(error)}`);
    }
  }
}

main().catch((error: unknown) => {
  log(error);
  process.exit(1);
});
