import { PilotlightError } from "../base/errors";
import { findHome } from "../base/home";
import { connectToService, hasSuccessor } from "../client/connect";
import { Bridge } from "../lsp/bridge/bridge";
import { serverKeysOf } from "./server-keys";

/** The service speaks LSP itself, so this only bridges to it, and to any that replaces it. */
export async function lsp(): Promise<void> {
  const home = findHome();
  const bridge = new Bridge(serverKeysOf(process.env));
  try {
    do await bridge.carry(await connectToService(home, __dirname));
    while (!bridge.hasClientLeft && (await hasSuccessor(home)));
    if (bridge.hasClientLeft) {
      process.exitCode = bridge.lifecycle.exitCode;
      return;
    }
    throw new PilotlightError("service-unavailable", {
      problem: "The Pilotlight service has ended.",
      remedy: `Restart the language server. If you did not stop it, see ${home.log}.`,
    });
  } finally {
    process.stdin.destroy();
  }
}
