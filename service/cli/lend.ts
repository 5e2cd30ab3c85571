import { PilotlightError } from "../base/errors";
import { describeHolders } from "../client/wording";
import { LendUntilResumed, Resume, ResumeAll } from "../protocol/messages";
import { nameOfCommand } from "../residency/leases/command-line";
import { commandOf, isAlive } from "../residency/leases/process-table";
import { holderOf, type Ticket, ticketFor } from "../residency/leases/tickets";
import { withService } from "./service-client";
import { takeLease } from "./take-lease";

const UNIT_MS = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const DAYS_MAX = 365;

export async function lend(flags: { pid?: string; for?: string }): Promise<void> {
  if (flags.pid !== undefined) {
    const ticket = await ticketOfProcess(flags.pid);
    await takeLease(ticket);
    console.log(`The GPU is free. This lease lasts until ${holderOf(ticket).name} (process ${flags.pid}) ends.`);
  } else if (flags.for !== undefined) {
    const ticket = { kind: "until", untilMs: Date.now() + parseDuration(flags.for) } as const;
    await takeLease(ticket);
    console.log(
      `The GPU is free. This lease lasts ${describeHolders([holderOf(ticket)])}, or until \`pilotlight resume\`.`,
    );
  } else {
    await withService((connection) => connection.sendRequest(LendUntilResumed));
    console.log("The GPU is free, and stays so until `pilotlight resume`.");
  }
}

export async function resume({ all }: { all?: boolean }): Promise<void> {
  const { leases } = await withService((connection) => connection.sendRequest(all ? ResumeAll : Resume));
  console.log(
    leases.length > 0
      ? `The GPU is still lent ${describeHolders(leases)}, until that ends. \`pilotlight resume --all\` takes it back now.`
      : "The GPU will be used again.",
  );
}

async function ticketOfProcess(text: string): Promise<Ticket> {
  const pid = Number(text);
  if (!/^[1-9]\d{0,8}$/.test(text) || !isAlive(pid)) {
    const remedy = "Give the id of one that is running, or start it with `pilotlight yield -- COMMAND`.";
    throw new PilotlightError("bad-argument", { problem: `There is no process "${text}".`, remedy });
  }
  return ticketFor("process", pid, nameOfCommand(await commandOf(pid)));
}

/** As in 90s, 45m, 1.5h or 1h30m. */
export function parseDuration(text: string): number {
  const parts = [...text.toLowerCase().matchAll(/(\d+(?:\.\d+)?)([smhd])/gy)];
  const ms = parts.reduce((sum, [, count, unit]) => sum + Number(count) * UNIT_MS[unit as keyof typeof UNIT_MS], 0);
  const isWhole = parts.map(([part]) => part).join("").length === text.length;
  if (isWhole && ms >= 1 && ms <= DAYS_MAX * UNIT_MS.d) return Math.round(ms);
  throw new PilotlightError("bad-argument", {
    problem: `"${text}" is not a duration that can be lent.`,
    remedy: `Give a number and its unit, as in 90s, 45m, 1h30m or 2d, from above 0 up to ${DAYS_MAX}d.`,
  });
}
