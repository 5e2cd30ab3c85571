import { inform } from "../editor/notices";
import { pickAndRun } from "../editor/picks";
import type { Previews } from "../editor/previews";
import type { ModelsCli } from "./cli";
import { modelPick } from "./model-pick";

export async function showDetails(cli: ModelsCli, previews: Previews): Promise<void> {
  const models = (await cli.list()).filter(({ installed }) => installed);
  if (models.length === 0) return void inform('There is no model yet. Run "Pilotlight: Download a Model".');
  const items = models.map((model) =>
    modelPick(model, async () => previews.show(model.name, await cli.show(model.path ?? model.name))),
  );
  await pickAndRun("Show a model's details", items);
}
