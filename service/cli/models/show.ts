import { formatBytes } from "../../base/bytes";
import { shardsOf } from "../../models/gguf/shards";
import { SOURCE_TITLES } from "../../protocol/models";
import { usesOf } from "../../protocol/roles";
import { explainFit } from "../fit";
import { printJson, printTable } from "../output";
import { currentStatus } from "../status";
import { ModelsContext, type Flags } from "./context";

export async function show(given: string | undefined, { json, role = "completion" }: Flags): Promise<void> {
  await using context = new ModelsContext();
  const entry = context.library.find(given ?? context.configuration.targetOf(context.settings, role).model.path);
  const file = await context.loadableFile(entry);
  const { description, kind, parameters, layers, trainedTokens, fillsInTheMiddle } = await context.checker.dryRun(file);
  const target = context.configuration.targetOf({ ...context.settings, "completion.model": file.path });
  const details = {
    name: entry.name,
    source: entry.source,
    licence: entry.licence ?? null,
    path: file.path,
    shards: shardsOf(file.path).length,
    bytes: file.bytes,
    description,
    kind,
    parameters,
    layers,
    trainedTokens,
    fillsInTheMiddle,
    usedFor: context.rolesOf(file.path),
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
    ["Used for", usesOf(details.usedFor, ", ") || "nothing"],
    ["Fit", details.fit],
  ]);
}
