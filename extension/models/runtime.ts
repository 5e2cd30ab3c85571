import { commands, Disposable, window } from "vscode";
import { ROLES } from "../../service/protocol/roles";
import { inform, offerRuntime } from "../editor/notices";
import type { StatusItem } from "../status/status-item";
import type { ModelsCli } from "./cli";
import { withDownloadProgress } from "./downloads";

export async function installRuntime(cli: ModelsCli, statusItem: StatusItem): Promise<void> {
  const outcome = await withDownloadProgress("Node", (signal, onProgress) =>
    cli.install("runtime", signal, onProgress),
  );
  void inform(outcome?.message ?? 'The download is paused. "Pilotlight: Download Node Runtime" resumes it.');
  // Without an engine, no first model could be recommended.
  if (outcome && statusItem.situation.status?.state === "no-model") await commands.executeCommand("pilotlight.setUp");
}

/** Once in each window, when the user is looking at it and the editor's own runtime has failed a model. */
export function offerRuntimeWhenNeeded(statusItem: StatusItem): Disposable {
  const consider = (): void => {
    const problems = ROLES.map((role) => statusItem.situation.status?.roles[role].problem);
    const problem = problems.find((each) => each?.code === "runtime-unsuitable");
    if (!problem || !window.state.focused) return;
    watching.dispose();
    void offerRuntime(problem.problem);
  };
  const watching = Disposable.from(statusItem.onDidChangeStatus(consider), window.onDidChangeWindowState(consider));
  return watching;
}
