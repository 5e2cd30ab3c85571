import { connectToService, isServing } from "../protocol/connect";
import { PilotlightError } from "../protocol/errors";
import { findHome } from "../protocol/home";

/** The service speaks LSP itself, so the bridge only carries bytes. */
export async function lsp(): Promise<void> {
  const home = findHome();
  const socket = await connectToService(home, __dirname);
  process.stdin.pipe(socket).pipe(process.stdout);
  await new Promise((resolve) => socket.on("error", () => undefined).on("close", resolve));
  const clientLeft = process.stdin.readableEnded;
  process.stdin.destroy();
  if (clientLeft) return;

  // A service that hangs up after LSP's `exit` is still there for others.
  if (await isServing(home)) return;
  throw new PilotlightError("service-unavailable", {
    problem: "The Pilotlight service has ended.",
    remedy: `Restart the language server. If you did not stop it, see ${home.log}.`,
  });
}
