import { Desk, type Flags } from "./desk";

/** The setting changes only once llama.cpp has accepted the model. */
export async function use(name: string, flags: Flags): Promise<void> {
  await using desk = new Desk();
  const entry = desk.library.find(name);
  const { path } = await desk.loadable(entry);
  if (entry.source === "added") await desk.library.add([path]);

  const role = flags.role ?? entry.catalogued?.suits[0] ?? "completion";
  const settings = { [`${role}.model`]: entry.catalogued?.name ?? path };
  await desk.conclude({ message: `${entry.name} is the ${role} model.`, path, settings }, flags);
}
