import { randomUUID } from "node:crypto";
import { PilotlightError } from "../../base/errors";
import { folderAt } from "../folder";
import { loadChat, type StoredChat } from "./stored";

export interface Flags {
  json?: boolean;
  think?: boolean;
  project?: string;
  model?: string;
  system?: string;
  continue?: boolean;
  save: boolean;
}

/** A continued conversation keeps its project, model and system prompt, unless a flag names another. */
export async function startOf(flags: Flags): Promise<StoredChat> {
  const earlier = flags.continue ? loadChat() : undefined;
  const project = flags.project ?? earlier?.project;
  return {
    id: earlier?.id ?? randomUUID(),
    messages: earlier?.messages ?? [],
    project: project === undefined ? undefined : checkedFolder(project),
    model: flags.model === undefined ? earlier?.model : await fileOfModel(flags.model),
    system: flags.system ?? earlier?.system,
  };
}

function checkedFolder(given: string): string {
  const folder = folderAt(given);
  if (folder !== undefined) return folder;
  throw new PilotlightError("bad-argument", {
    problem: `The project "${given}" is not a folder.`,
    remedy: "Give a folder with --project, such as . for this one. Without it, --continue takes the last chat's.",
  });
}

/** By any name that `models use` takes. */
async function fileOfModel(name: string): Promise<string> {
  const { ModelsContext } = await import("../models/context");
  await using context = new ModelsContext();
  return (await context.loadableFile(context.library.find(name))).path;
}
