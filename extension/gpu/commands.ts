import type { Disposable } from "vscode";
import { describeHolders } from "../../service/client/wording";
import { LendUntilResumed, Resume, ResumeAll, Sleep, Wake } from "../../service/protocol/messages";
import type { Snooze } from "../completion/snooze";
import type { ServiceLink } from "../connection/service-link";
import { inform } from "../editor/notices";
import { registerCommands } from "../editor/register-commands";

export function registerGpuCommands(link: ServiceLink, snooze: Snooze): Disposable {
  return registerCommands({
    "pilotlight.sleep": async () => (await link.connect()).sendRequest(Sleep, { tier: "released" }),
    "pilotlight.wake": async () => (await link.connect()).sendRequest(Wake),
    "pilotlight.lend": async () => (await link.connect()).sendRequest(LendUntilResumed),
    // One command ends both kinds of pause.
    "pilotlight.resume": async () => {
      await snooze.end();
      await takeGpuBack(link);
    },
  });
}

/** A command that is still running keeps the GPU, unless the user insists. */
async function takeGpuBack(link: ServiceLink): Promise<void> {
  const status = await link.attempt((client) => client.sendRequest(Resume));
  if (!status?.leases.length) return;
  const text = `The GPU is still lent ${describeHolders(status.leases)}, until that ends.`;
  void inform(text, "Take It Back Now").then(
    (choice) => choice && link.attempt((client) => client.sendRequest(ResumeAll)),
  );
}
