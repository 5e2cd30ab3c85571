// Choosing, adding and removing the models on this machine.
import { homedir } from "node:os";
import { ProgressLocation, Uri, window } from "vscode";
import { formatBytes } from "../../service/base/bytes";
import { isOwned, type ModelListing } from "../../service/protocol/models";
import { nameOf, type Role, usesOf } from "../../service/protocol/roles";
import { inform } from "../editor/notices";
import { type PickItem, pickAndRun, section } from "../editor/picks";
import type { ModelsCli } from "./cli";
import { download, repositoryPick } from "./downloads";
import { modelPick } from "./model-pick";
import { offerRoles, useModel } from "./roles";

/** `chooseNone` is for a role that does without a model. */
export function chooseModel(cli: ModelsCli, role: Role, chooseNone?: PickItem["run"]): Promise<void> {
  const items = async (): Promise<PickItem[]> => {
    const [models, advice] = await Promise.all([cli.list({ check: true }), cli.recommend().catch(() => undefined)]);
    const usable = models.filter(({ problem, suits }) => !problem && suits.includes(role));
    const here = usable.flatMap(({ path, ...model }) =>
      path ? modelPick({ ...model, path }, () => useModel(cli, path, role)) : [],
    );
    const absent = usable.filter(({ installed }) => !installed);
    return [
      ...(chooseNone
        ? [{ label: "$(circle-slash) None", description: "only the edits that need no model", run: chooseNone }]
        : []),
      ...section("on this machine", here),
      ...section(
        "to download",
        absent.map((model) => modelPick(model, () => download(cli, model.name, role), advice)),
      ),
      ...section("elsewhere", [
        { label: "$(file-binary) A local GGUF file…", alwaysShow: true, run: () => addModels(cli, "file", role) },
        repositoryPick(cli, role),
      ]),
    ];
  };
  return pickAndRun(`Choose the ${nameOf(role)} model`, items());
}

export async function addModels(cli: ModelsCli, what: "file" | "folder", role?: Role): Promise<void> {
  const [place] =
    (await window.showOpenDialog({
      title: what === "file" ? "Add a model, where it is" : "Add every model in a folder, where it is",
      // A `file` URI keeps the dialog on the machine that runs Pilotlight, even in a remote window.
      defaultUri: Uri.file(homedir()),
      canSelectFiles: what === "file",
      canSelectFolders: what === "folder",
      openLabel: "Add",
    })) ?? [];
  if (!place) return;
  if (role) return useModel(cli, place.fsPath, role);
  const progress = { location: ProgressLocation.Window, title: "Checking models" };
  await offerRoles(cli, await window.withProgress(progress, () => cli.change(["add", "--", place.fsPath])));
}

export async function askWhatToRemove(cli: ModelsCli): Promise<void> {
  const models = (await cli.list()).filter(({ installed, partialBytes }) => installed || partialBytes > 0);
  if (models.length === 0) return void inform("There is no model to remove.");
  await pickAndRun(
    "Remove a model",
    models.map((model) => modelPick(model, () => remove(cli, model))),
  );
}

/** If the model has an unfinished download, only that is removed. Paths are used, since two models may share a name. */
async function remove(cli: ModelsCli, model: ModelListing): Promise<void> {
  const { name, source, partialPath } = model;
  const path = partialPath ?? model.path ?? name;
  const verb = isOwned(source) ? "Delete" : "Forget";
  const what = partialPath ? `the unfinished download of ${name}` : name;
  const detail = [
    path,
    !partialPath && describeUse(model),
    isOwned(source)
      ? `This frees ${formatBytes(model.partialBytes || model.bytes)} of disk space. If its hash shows that it is not what Pilotlight downloaded, it is kept.`
      : "The file stays where it is.",
  ];
  const options = { modal: true, detail: detail.filter(Boolean).join("\n\n") };
  if (!(await window.showWarningMessage(`${verb} ${what}?`, options, verb))) return;
  // A large file takes some seconds to hash.
  const progress = { location: ProgressLocation.Window, title: "Removing a model" };
  void inform((await window.withProgress(progress, () => cli.change(["remove", "--", path]))).message);
}

function describeUse({ usedFor, namedBy }: ModelListing): string {
  const keys = namedBy.map((key) => `"${key}"`).join(" and ");
  return [
    usedFor.length > 0 && `It is the model for ${usesOf(usedFor)}.`,
    namedBy.length > 0 && `It is named in ${keys}, which will be cleared.`,
  ]
    .filter(Boolean)
    .join(" ");
}
