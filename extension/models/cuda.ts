import { commands, Disposable, type ExtensionContext, window } from "vscode";
import which from "which";
import { formatBytes } from "../../service/base/bytes";
import { inform } from "../editor/notices";
import type { StatusItem } from "../status/status-item";
import type { ModelsCli } from "./cli";
import { withDownloadProgress } from "./downloads";

const OFFERED_KEY = "hasOfferedCuda";

export async function installCuda(cli: ModelsCli): Promise<void> {
  const outcome = await withDownloadProgress("CUDA", (signal, onProgress) => cli.install("cuda", signal, onProgress));
  void inform(outcome?.message ?? 'The download is paused. "Pilotlight: Download CUDA Support" resumes it.');
}

/** Offers it in the focused window, and only once there is a model, so that two offers never appear together. */
export function offerCudaOnce({ globalState }: ExtensionContext, cli: ModelsCli, statusItem: StatusItem): Disposable {
  const offer = async (): Promise<void> => {
    // A cheap test first, so that most machines do not run the command-line program at every start.
    if (process.platform !== "linux" || !(await which("nvidia-smi", { nothrow: true }))) return;
    const { isOffered, card, downloadBytes } = await cli.cudaState();
    if (!isOffered || globalState.get(OFFERED_KEY)) return;
    await globalState.update(OFFERED_KEY, true);
    const text = `Pilotlight can use CUDA on your ${String(card)}. It is a download of ${formatBytes(downloadBytes)} from the npm registry and PyPI, with NVIDIA's libraries under NVIDIA's licence. Without it, Vulkan is used.`;
    if ((await inform(text, "Download", "No Thanks")) === "Download")
      await commands.executeCommand("pilotlight.installCuda");
  };
  const consider = (): void => {
    const state = statusItem.situation.status?.state;
    if (!state || state === "no-model" || !window.state.focused) return;
    watching.dispose();
    // Nobody asked, so a failure is not worth a message. The next start tries again.
    if (!globalState.get(OFFERED_KEY)) offer().catch(() => undefined);
  };
  const watching = Disposable.from(statusItem.onDidChangeStatus(consider), window.onDidChangeWindowState(consider));
  return watching;
}
