import type { Outcome } from "../../service/protocol/models";
import { type Role, usesOf } from "../../service/protocol/roles";
import { inform } from "../editor/notices";
import { capitalised } from "../status/model-state";
import type { ModelsCli } from "./cli";

function buttonFor(role: Role): string {
  return `Use for ${usesOf([role]).split(" ").map(capitalised).join(" ")}`;
}

export async function useModel(cli: ModelsCli, path: string, role: Role): Promise<void> {
  void inform((await cli.change(["use", "--role", role, "--", path])).message);
}

/** Says that a model has arrived, with a button for each role that it could take. */
export async function offerRoles(cli: ModelsCli, { message, path }: Outcome): Promise<void> {
  const model = (await cli.list()).find((each) => path !== undefined && each.path === path);
  if (!model?.path || model.problem) return void inform(message);
  const possible = model.suits.filter((role) => !model.usedFor.includes(role));
  const use = model.usedFor.length > 0 ? `, and in use for ${usesOf(model.usedFor)}` : "";
  const choice = await inform(`${model.name} is ready${use}.`, ...possible.map(buttonFor));
  const role = possible.find((each) => buttonFor(each) === choice);
  if (role) await useModel(cli, model.path, role);
}
