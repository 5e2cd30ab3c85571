// Downloads run in the command-line program, so converting a model never blocks the editor or the service.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { ConfigurationTarget, ProgressLocation, window, workspace } from "vscode";
import { formatBytes } from "../service/protocol/format";
import type { ModelListing, PullProgress } from "../service/protocol/messages";

export async function downloadModel(distFolder: string): Promise<void> {
  const models = JSON.parse(await runCli(distFolder, ["models", "list", "--json"])) as ModelListing[];
  const choice = await window.showQuickPick(
    models.map(({ name, downloadBytes, licence, installed, summary }) => ({
      label: name,
      description: installed ? "downloaded" : `${formatBytes(downloadBytes)}, ${licence}`,
      detail: summary,
    })),
    { placeHolder: "Choose a model to download from Hugging Face and use" },
  );
  if (!choice) return;

  const title = `Pilotlight: ${choice.label}`;
  await window.withProgress(
    { location: ProgressLocation.Notification, title, cancellable: true },
    async (bar, token) => {
      const cancel = new AbortController();
      token.onCancellationRequested(() => cancel.abort());
      let shownBytes = 0;
      const onLine = (line: string): void => {
        const { phase, bytes, totalBytes } = JSON.parse(line) as PullProgress;
        const message = phase === "convert" ? "converting" : `${formatBytes(bytes)} of ${formatBytes(totalBytes)}`;
        bar.report({ message, increment: (100 * (bytes - shownBytes)) / totalBytes });
        shownBytes = bytes;
      };
      try {
        await runCli(distFolder, ["models", "pull", choice.label, "--json"], cancel.signal, onLine);
        await workspace
          .getConfiguration("pilotlight")
          .update("completion.model", choice.label, ConfigurationTarget.Global);
      } catch (error) {
        const reason = (error as { stderr?: string }).stderr?.replace(/^pilotlight: /, "") ?? String(error);
        if (!token.isCancellationRequested) void window.showErrorMessage(reason);
      }
    },
  );
}

async function runCli(
  distFolder: string,
  args: string[],
  signal?: AbortSignal,
  onLine?: (line: string) => void,
): Promise<string> {
  const env = { ...process.env, ELECTRON_RUN_AS_NODE: "1" };
  const run = promisify(execFile)(process.execPath, [join(distFolder, "cli.js"), ...args], { env, signal });
  if (onLine && run.child.stdout) createInterface(run.child.stdout).on("line", onLine);
  return (await run).stdout;
}
