import { Configuration } from "../app/configuration";
import { restingStatus } from "../app/status";
import { formatBytes, totalOf } from "../base/bytes";
import { findHome } from "../base/home";
import { describeHolders } from "../client/wording";
import { reasonAgainstAll } from "../completion/declining";
import { GetStatus, type Status } from "../protocol/messages";
import { OTHER_ROLES, ROLE_TITLES } from "../protocol/roles";
import { readEveryCard } from "../residency/gpu/drivers/every-card";
import { holdingTickets } from "../residency/leases/lease";
import { holderOf } from "../residency/leases/tickets";
import { printJson, printTable, printWarnings, serverRowsOf } from "./output";
import { sendServerKeys } from "./server-keys";
import { withRunningService } from "./service-client";
import { cardRowsOf, cardUsesOf } from "./status-cards";
import { formatSeconds, modelsOnceLeft, sleepRowsOf } from "./status-sleeps";

export async function currentStatus(): Promise<Status> {
  const live = await withRunningService(async (connection) => {
    // The commands that need a key say what is wrong with the variable.
    await sendServerKeys(connection).catch(() => undefined);
    return connection.sendRequest(GetStatus);
  });
  if (live) return live;
  const home = findHome();
  return restingStatus(new Configuration(home), (await holdingTickets(home)).map(holderOf));
}

export async function status({ json }: { json?: boolean }): Promise<void> {
  const current = await currentStatus();
  const loadedModels = modelsOnceLeft(current);
  const cards = await readEveryCard().then(
    (readings) => cardUsesOf(readings, loadedModels),
    () => null,
  );
  if (json) return printJson({ ...current, loadedModels, cards });

  const { servicePid, enginePid, model, problem, leases, counters, lingerSeconds } = current;
  const ending = lingerSeconds ? `, which has no other client and ends in ${formatSeconds(lingerSeconds)}` : "";
  const { settings } = new Configuration(findHome()).inspect();
  const off = settings && reasonAgainstAll(settings);
  printTable([
    ["State", current.server && !model ? "no local model" : `${current.state} (${current.tier})`],
    ...(problem && ["error", "no-model"].includes(current.state)
      ? [["Problem", `${problem.problem} ${problem.remedy}`]]
      : []),
    ...(off ? [["Suggestions", off.reason]] : []),
    ...serverRowsOf(current),
    ...(leases.length > 0 ? [["GPU lent", describeHolders(leases)]] : []),
    ["Model", model ? `${model.name} (${model.path})` : "none"],
    ...OTHER_ROLES.map((role) => {
      const { model, tier } = current.roles[role];
      return [`${ROLE_TITLES[role]} model`, model ? `${model.name}, ${tier} (${model.path})` : "none"];
    }),
    ["Service", servicePid === null ? "not running" : `process ${servicePid}${ending}`],
    ["Engine", enginePid === null ? "not running" : `process ${enginePid} on ${String(current.device)}`],
    ["GPU memory", describeMemory(current.deviceBytes)],
    ["Host memory", describeMemory(current.hostBytes)],
    ["Prompt tokens", `${counters.promptTokensComputed} computed, ${counters.promptTokensReused} reused`],
    ...sleepRowsOf(loadedModels),
    ...cardRowsOf(cards),
  ]);
  printWarnings(current);
}

function describeMemory(parts: Record<string, number>): string {
  const held = Object.entries(parts).filter(([, bytes]) => bytes > 0);
  const details = held.map(([name, bytes]) => `${name} ${formatBytes(bytes)}`).join(", ");
  return formatBytes(totalOf(parts)) + (details && ` (${details})`);
}
