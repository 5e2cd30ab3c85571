import { shardsOf } from "../../models/gguf/shards";
import { formatBytes } from "../../base/bytes";
import { SOURCE_TITLES } from "../../protocol/models";
import { explainFit } from "../fit";
import { printJson, printTable } from "../output";
import { currentStatus } from "../status";
import { Desk, type Flags } from "./desk";

export async function show(given: string | undefined, { json, role = "completion" }: Flags): Promise<void> {
  await using desk = new Desk();
  const entry = desk.library.find(given ?? desk.configuration.targetOf(desk.settings, role).model.path);
  const file = await desk.loadable(entry);
  const { description, kind, parameters, layers, trainedTokens, fillsInTheMiddle } = await desk.checker.dryRun(file);
  const target = desk.configuration.targetOf({ ...desk.settings, "completion.model": file.path });
  const details = {
    ...{ name: entry.name, source: entry.source, licence: entry.licence ?? null },
    ...{ path: file.path, shards: shardsOf(file.path).length, bytes: file.bytes },
    ...{ description, kind, parameters, layers, trainedTokens, fillsInTheMiddle },
    usedFor: desk.rolesOf(file.path),
    ...(await explainFit(target, await currentStatus())),
  };
  if (json) return printJson(details);
  printTable([
    ["Name", `${details.name} (${SOURCE_TITLES[details.source]})`],
    ["File", details.path],
    ["Size", formatBytes(details.bytes) + (details.shards > 1 ? `, in ${details.shards} shards` : "")],
    ["Licence", details.licence ?? "not stated"],
    ["Model", `${description}; ${Math.round(parameters / 1e6)} million parameters; ${kind} state`],
    ["Trained context", `${trainedTokens} tokens`],
    ["Sees", fillsInTheMiddle ? "the text on both sides of the cursor" : "only the text before the cursor"],
    ["Used for", details.usedFor.join(", ") || "nothing"],
    ["Fit", details.fit],
  ]);
}
