import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { formatBytes } from "../../base/bytes";
import { hasCode, messageOf, PilotlightError } from "../../base/errors";
import { expandTilde } from "../../base/home";
import { entryAt } from "../../base/private-folders";
import { DISK_FAULTS } from "../../models/download/download";
import { meantBy } from "../../models/download/plan";
import { removePartial } from "../../models/download/pull";
import { shardsOf } from "../../models/gguf/shards";
import { ambiguous, type LibraryEntry, realPathOf } from "../../models/store/library";
import type { PartialDownload } from "../../models/store/store";
import type { Outcome } from "../../protocol/models";
import { ROLES, usesOf } from "../../protocol/roles";
import { ModelsContext, type Flags } from "./context";

const UNPROVEN = "Pilotlight cannot show that it downloaded this as it is now";

/** Deletes what Pilotlight downloaded, and only forgets anything else. */
export async function remove(name: string, flags: Flags): Promise<void> {
  await using context = new ModelsContext();
  const partials = partialsMeantBy(name, context);
  // An unfinished download goes before the finished one that it was to replace.
  const models = context.library.matching(name).filter(({ owner }) => !owner || partials.length === 0);
  const choices = [...partials.map(({ folder }) => ({ path: folder, source: "hub" as const })), ...models];
  if (choices.length > 1) throw ambiguous(name, choices);

  const [partial] = partials;
  const [model] = models;
  const given = resolve(expandTilde(name));
  if (model?.owner && model.path !== given && entryAt(given)?.isSymbolicLink()) {
    throw new PilotlightError("bad-argument", {
      problem: `${given} is your own link to the download ${String(model.path)}.`,
      remedy: "To delete the download, give its own path.",
    });
  }
  const removing = partial
    ? removeUnfinished(partial, context)
    : model?.path && removeModel(model, model.path, context);
  if (!removing) {
    // A name that means nothing at all has its own error.
    context.library.find(name);
    throw new PilotlightError("model-missing", {
      problem: `${name} is not among your models.`,
      remedy: "`pilotlight models list` shows which are.",
    });
  }
  const outcome = await removing.catch((error: unknown) => {
    if (!hasCode(error, ...DISK_FAULTS)) throw error;
    throw new PilotlightError("store-unusable", {
      problem: `Could not remove ${name} (${messageOf(error)}).`,
      remedy: "Check that you can write there, and try again.",
    });
  });
  await context.finish(outcome, flags);
}

function partialsMeantBy(given: string, { library, store }: ModelsContext): PartialDownload[] {
  const partials = library.unfinished().map((partial) => {
    const [repository = "", file = ""] = partial.name.split(":");
    return { ...partial, repository, file };
  });
  // Among the finished ones too, since one of those may have the very name that another only resembles.
  const meant = meantBy(given, [...partials, ...store.underHub()]);
  return partials.filter(
    (partial) =>
      partial.name.toLowerCase() === given.toLowerCase() ||
      meant.includes(partial) ||
      realPathOf(resolve(expandTilde(given))) === realPathOf(partial.folder),
  );
}

async function removeUnfinished(partial: PartialDownload, context: ModelsContext): Promise<Outcome> {
  const { name, folder } = partial;
  const bytes = await removePartial(partial);
  const hasLeftovers = existsSync(folder);
  if (hasLeftovers) await context.library.forget(folder);
  const message =
    bytes > 0
      ? `Deleted the unfinished download of ${name} (${formatBytes(bytes)}). It was in ${folder}${hasLeftovers ? ", where other files were kept" : ""}.`
      : `Forgot the unfinished download of ${name}. ${UNPROVEN}, so its files are still in ${folder}.`;
  return { message, settings: {} };
}

async function removeModel({ name, owner }: LibraryEntry, path: string, context: ModelsContext): Promise<Outcome> {
  const shards = shardsOf(path);
  const isOurs = (await owner?.areOurs(shards.filter((shard) => entryAt(shard)))) === true;
  const keys = context.settingsNaming(path);
  const roles = ROLES.filter((role) => keys.includes(`${role}.model`));
  const settings = Object.fromEntries(keys.map((key) => [key, ""]));

  // The settings go first, so that whatever stops this, none names a file that is gone.
  const { file } = context.configuration;
  file.write(settings, false);
  try {
    // The first shard goes first, so that what is left by a kill is no model.
    if (isOurs) await owner?.delete(shards);
    await context.library.forget(path);
  } catch (error) {
    if (existsSync(path)) file.write(Object.fromEntries(keys.map((key) => [key, context.settings[key]])), false);
    throw error;
  }

  const isDefault = ROLES.some((role) => context.resolvesTo(path, "", role));
  const message = [
    `${isOurs ? "Deleted" : "Forgot"} ${name}.`,
    roles.length > 0 && `It was the model for ${usesOf(roles)}, so choose another.`,
    keys.length > 0 && `Cleared ${keys.map((key) => `"${key}"`).join(" and ")}.`,
    owner && !isOurs && `${UNPROVEN}.`,
    `Its file ${existsSync(path) ? "is still" : "was"} at ${path}.`,
    isDefault && "It has a catalogue model's name, so until you move it, it is used where no other is chosen.",
  ];
  return { message: message.filter(Boolean).join(" "), path, settings };
}
