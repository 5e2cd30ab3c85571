import { mkdir } from "node:fs/promises";
import { commands, Disposable, env, type ExtensionContext, ProgressLocation, UIKind, Uri, window } from "vscode";
import { GetStatus, LoadModel, serverUrlsOf, UnloadModel, WriteSettings } from "../../service/protocol/messages";
import { nameOf, type Role, ROLES, usesOf } from "../../service/protocol/roles";
import type { ServiceLink } from "../connection/service-link";
import { inform } from "../editor/notices";
import { pickAndRun } from "../editor/picks";
import type { Previews } from "../editor/previews";
import { registerCommands } from "../editor/register-commands";
import { hasServerSetting } from "../settings/editor-settings";
import { localStateOf } from "../status/model-state";
import type { StatusItem } from "../status/status-item";
import { type ModelsCli, TOKEN_KEY } from "./cli";
import { installCuda, offerCudaOnce } from "./cuda";
import { showDetails } from "./details";
import { askWhatToDownload } from "./downloads";
import { proposeModel } from "./first-run";
import { addModels, askWhatToRemove, chooseModel } from "./library";
import { installRuntime, offerRuntimeWhenNeeded } from "./runtime";

const PROPOSED_KEY = "hasProposedModel";

export interface ModelParts {
  context: ExtensionContext;
  cli: ModelsCli;
  previews: Previews;
  link: ServiceLink;
  statusItem: StatusItem;
  runsOnRemote: boolean;
}

export function registerModelCommands({
  context,
  cli,
  previews,
  link,
  statusItem,
  runsOnRemote,
}: ModelParts): Disposable {
  const registered = registerCommands({
    "pilotlight.setUp": (role: Role = "completion") => proposeModel(cli, role),
    "pilotlight.chooseCompletionModel": () => chooseModel(cli, "completion"),
    "pilotlight.chooseChatModel": () => chooseModel(cli, "chat"),
    "pilotlight.chooseNextEditModel": () => chooseModel(cli, "nextEdit", () => dropModel(link, "nextEdit")),
    "pilotlight.downloadModel": () => askWhatToDownload(cli),
    "pilotlight.addModel": () => addModels(cli, "file"),
    "pilotlight.addModelFolder": () => addModels(cli, "folder"),
    "pilotlight.removeModel": () => askWhatToRemove(cli),
    "pilotlight.loadModel": () => withRole(link, "Load a model", (role) => load(link, role)),
    "pilotlight.unloadModel": () =>
      withRole(link, "Unload a model", async (role) => (await link.connect()).sendRequest(UnloadModel, { role })),
    "pilotlight.showModelDetails": () => showDetails(cli, previews),
    "pilotlight.openModelsFolder": () => openFolder(cli, runsOnRemote),
    "pilotlight.setToken": () => askForToken(context),
    "pilotlight.installCuda": () => installCuda(cli),
    "pilotlight.installRuntime": () => installRuntime(cli, statusItem),
  });
  return Disposable.from(
    registered,
    proposeOnce(context, statusItem),
    offerCudaOnce(context, cli, statusItem),
    offerRuntimeWhenNeeded(statusItem),
  );
}

/** Proposes a model the first time that there is none, in the focused window only. */
function proposeOnce({ globalState }: ExtensionContext, statusItem: StatusItem): Disposable {
  const consider = (): void => {
    const { status } = statusItem.situation;
    if (!status) return;
    const hasModel = status.state !== "no-model" || Boolean(status.server);
    void commands.executeCommand("setContext", "pilotlight.hasModel", hasModel);
    // A server in the editor's settings reaches the service a moment after its first status.
    const hasServer = serverUrlsOf(status).length > 0 || hasServerSetting();
    if (hasModel || hasServer || !window.state.focused || globalState.get(PROPOSED_KEY)) return;
    void globalState.update(PROPOSED_KEY, true);
    void commands.executeCommand("pilotlight.setUp");
  };
  return Disposable.from(statusItem.onDidChangeStatus(consider), window.onDidChangeWindowState(consider));
}

/** Asks only if the roles have different models. */
async function withRole(link: ServiceLink, title: string, run: (role: Role) => Promise<unknown>): Promise<unknown> {
  const { roles } = await (await link.connect()).sendRequest(GetStatus);
  const withModel = ROLES.filter((role) => roles[role].model);
  const paths = new Set(withModel.map((role) => roles[role].model?.path));
  if (paths.size <= 1) return run(withModel[0] ?? "completion");
  const items = withModel.map((role) => ({
    label: String(roles[role].model?.name),
    description: `${usesOf([role])} · ${localStateOf(roles[role])}`,
    run: () => run(role),
  }));
  return pickAndRun(title, items);
}

async function load(link: ServiceLink, role: Role): Promise<void> {
  const { roles } = await window.withProgress(
    { location: ProgressLocation.Window, title: `Loading the ${nameOf(role)} model` },
    async () => (await link.connect()).sendRequest(LoadModel, { role }),
  );
  void inform(`Loaded ${String(roles[role].model?.name)} ${localStateOf(roles[role])}.`);
}

async function dropModel(link: ServiceLink, role: Role): Promise<void> {
  await (await link.connect()).sendRequest(WriteSettings, { values: { [`${role}.model`]: null } });
}

async function openFolder(cli: ModelsCli, runsOnRemote: boolean): Promise<void> {
  const folder = await cli.folder();
  await mkdir(folder, { recursive: true });
  // The user's file manager cannot show another machine's folder.
  if (env.uiKind === UIKind.Desktop && !runsOnRemote) await env.openExternal(Uri.file(folder));
  else await commands.executeCommand("vscode.openFolder", Uri.file(folder), { forceNewWindow: true });
}

async function askForToken({ secrets }: ExtensionContext): Promise<void> {
  const token = await window.showInputBox({
    title: "Hugging Face token",
    prompt: "For private and gated models. It is kept in the editor's secret storage. Leave it empty to remove it.",
    password: true,
    ignoreFocusOut: true,
  });
  if (token === undefined) return;
  await (token.trim() ? secrets.store(TOKEN_KEY, token.trim()) : secrets.delete(TOKEN_KEY));
}
