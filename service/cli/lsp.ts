import { once } from "node:events";
import { connectToService } from "../protocol/connect";
import { findHome } from "../protocol/home";

/** The service speaks LSP itself, so the bridge only carries bytes. */
export async function lsp(): Promise<void> {
  const socket = await connectToService(findHome(), __dirname);
  process.stdin.pipe(socket).pipe(process.stdout);
  await once(socket, "close");
  process.stdin.destroy();
}
