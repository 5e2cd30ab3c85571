import { findInCatalogue } from "../../models/catalogue";
import { Desk, type Flags } from "./desk";

/** The setting changes only once llama.cpp has accepted the model. */
export async function use(name: string, flags: Flags): Promise<void> {
  await using desk = new Desk();
  const entry = desk.library.find(name);
  const { path } = await desk.loadable(entry);
  if (entry.source === "added") await desk.library.add([path]);

  const role = flags.role ?? findInCatalogue(entry.name)?.suits[0] ?? "completion";
  // The name alone leads to the first file that has it, which may be another.
  const byName = entry.catalogued && desk.leadsTo(path, entry.name);
  const settings = { [`${role}.model`]: byName ? entry.name : path };
  const which = desk.library.matching(entry.name).length > 1 ? ` Its file is ${path}.` : "";
  await desk.conclude({ message: `${entry.name} is the ${role} model.${which}`, path, settings }, flags);
}
