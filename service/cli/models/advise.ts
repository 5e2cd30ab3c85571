import { formatBytes } from "../../base/bytes";
import { listDevices } from "../../engine/compute-backends";
import { onFirstThatWorks } from "../../engine/launch";
import { budgetOf, chooseCardSets, machineMemoryBytes } from "../../engine/placement";
import { adviseOn, type Hardware, roughFit } from "../../models/advice";
import { downloadBytesOf } from "../../models/catalogue";
import { Hub } from "../../models/download/hub";
import { listRepository, parseRepository } from "../../models/download/plan";
import { FIT_TITLES, type Offer } from "../../protocol/models";
import { ROLE_TITLES, ROLES } from "../../protocol/roles";
import type { Settings } from "../../protocol/settings";
import { printJson, printTable } from "../output";
import { workerProgram } from "../worker-program";
import { ModelsContext, type Flags } from "./context";
import { progressPrinter, waitPrinter } from "./progress";

/** Someone is watching for the list, where a download can be left alone. */
const LISTING_WAIT_SECONDS_MAX = 60;

export async function recommend({ json }: Flags): Promise<void> {
  await using context = new ModelsContext();
  const advice = adviseOn(await detect(context.settings));
  if (json) return printJson(advice);
  printTable([["Found", advice.detected], ...ROLES.map((role) => [ROLE_TITLES[role], advice.recommended[role]])]);
}

export async function files(repository: string, { json }: Flags): Promise<void> {
  await using context = new ModelsContext();
  await using hub = new Hub();
  const models = await listRepository(hub, parseRepository(repository).repository, {
    onWait: waitPrinter(progressPrinter(repository, false)),
    waitSecondsMax: LISTING_WAIT_SECONDS_MAX,
  });
  const hardware = await detect(context.settings);
  const offers = models.map(({ name, file, quantisation, files }): Offer => {
    const bytes = downloadBytesOf({ files });
    return { name, file, quantisation, bytes, fit: roughFit(bytes, hardware) };
  });
  if (json) return printJson(offers);
  printTable([
    ["NAME", "SIZE", "BY ITS SIZE"],
    ...offers.map(({ name, bytes, fit }) => [name, formatBytes(bytes), FIT_TITLES[fit]]),
  ]);
}

async function detect(settings: Settings): Promise<Hardware> {
  const program = await workerProgram();
  const choice = { device: settings["engine.device"], splitsAcrossGpus: false };
  const [card] = await onFirstThatWorks(settings["engine.backend"], async (backend) =>
    backend === "cpu" ? [] : (chooseCardSets(choice, await listDevices(backend, program))[0] ?? []),
  );
  const budgetBytes = budgetOf({ gpuBytes: settings["engine.gpuMemoryMiB"] * 2 ** 20 }, card ? [card] : []);
  return { card, budgetBytes, memoryBytes: machineMemoryBytes() };
}
