import { findInCatalogue } from "../../models/catalogue";
import { nameOf } from "../../protocol/roles";
import { ModelsContext, type Flags } from "./context";

/** The setting changes only once llama.cpp has accepted the model. */
export async function use(name: string, flags: Flags): Promise<void> {
  await using context = new ModelsContext();
  const entry = context.library.find(name);
  const { path } = await context.loadableFile(entry);
  if (entry.source === "added") await context.library.add([path]);

  const role = flags.role ?? findInCatalogue(entry.name)?.suits[0] ?? "completion";
  // The name alone leads to the first file that has it, which may be another.
  const byName = entry.catalogued && context.resolvesTo(path, entry.name);
  const settings = { [`${role}.model`]: byName ? entry.name : path };
  const which = context.library.matching(entry.name).length > 1 ? ` Its file is ${path}.` : "";
  await context.finish({ message: `${entry.name} is the ${nameOf(role)} model.${which}`, path, settings }, flags);
}
