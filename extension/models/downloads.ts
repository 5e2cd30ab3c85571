import { commands, ProgressLocation, window } from "vscode";
import { formatBytes } from "../../service/base/bytes";
import { hasCode } from "../../service/base/errors";
import { describeProgress } from "../../service/client/wording";
import { FIT_TITLES, type Outcome } from "../../service/protocol/models";
import type { Role } from "../../service/protocol/roles";
import { inform, withoutLinks, withTryAgain } from "../editor/notices";
import { type PickItem, pickAndRun, section } from "../editor/picks";
import type { ModelsCli, OnProgress } from "./cli";
import { modelPick } from "./model-pick";
import { offerRoles, useModel } from "./roles";

export function askWhatToDownload(cli: ModelsCli): Promise<void> {
  const items = async (): Promise<PickItem[]> => {
    const [models, advice] = await Promise.all([cli.list(), cli.recommend().catch(() => undefined)]);
    const wanted = models.filter(({ installed }) => !installed);
    return [
      ...section(
        "catalogue",
        wanted.map((model) => modelPick(model, () => download(cli, model.name), advice)),
      ),
      ...section("elsewhere", [repositoryPick(cli)]),
    ];
  };
  return pickAndRun("Download a model from Hugging Face", items());
}

export function repositoryPick(cli: ModelsCli, role?: Role): PickItem {
  const run = async (): Promise<void> => {
    const repository = await window.showInputBox({
      title: "Download from a Hugging Face repository",
      prompt: "Its name or address. It must hold GGUF files.",
      placeHolder: "OWNER/REPOSITORY",
      ignoreFocusOut: true,
    });
    if (repository) await withTryAgain(() => askForQuantisation(cli, repository, role));
  };
  return { label: "$(repo) Another Hugging Face repository…", alwaysShow: true, run };
}

function askForQuantisation(cli: ModelsCli, repository: string, role?: Role): Promise<void> {
  const items = cli.files(repository).then((offers) =>
    offers.map(({ name, file, quantisation, bytes, fit }) => ({
      label: quantisation ?? file,
      description: `${formatBytes(bytes)} · ${FIT_TITLES[fit]}`,
      detail: file,
      run: () => download(cli, name, role),
    })),
  );
  return pickAndRun("Choose a quantisation", items);
}

/** With no role, the user is asked for one afterwards. */
export function download(cli: ModelsCli, name: string, role?: Role): Promise<void> {
  const attempt = async (): Promise<void> => {
    const outcome = await withDownloadProgress(name, (signal, onProgress) => cli.pull(name, signal, onProgress));
    if (!outcome?.path) return void inform(`The download of ${name} is paused. Choose it again to resume.`);
    await (role ? useModel(cli, outcome.path, role) : offerRoles(cli, outcome));
  };
  return withTryAgain(attempt, (error) => {
    const useLocalFile = { "Use a Local File…": () => commands.executeCommand("pilotlight.addModel") };
    if (!hasCode(error, "hub-refused") || name === "starter") return useLocalFile;
    return { "Get the Starter Model": () => download(cli, "starter", role), ...useLocalFile };
  });
}

/** Undefined if the user cancelled. */
export function withDownloadProgress(
  name: string,
  start: (signal: AbortSignal, onProgress: OnProgress) => Promise<Outcome>,
): Thenable<Outcome | undefined> {
  const options = { location: ProgressLocation.Notification, title: withoutLinks(name), cancellable: true };
  return window.withProgress(options, (bar, token) => {
    const cancel = new AbortController();
    token.onCancellationRequested(() => cancel.abort());
    let shownPercent = 0;
    const pulling = start(cancel.signal, (progress) => {
      const percent = Math.max(shownPercent, (100 * progress.bytes) / (progress.totalBytes || Infinity));
      bar.report({ message: describeProgress(progress), increment: percent - shownPercent });
      shownPercent = percent;
    });
    return pulling.catch((error: unknown) => {
      if (!token.isCancellationRequested) throw error;
      return undefined;
    });
  });
}
