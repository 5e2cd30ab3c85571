import { join } from "node:path";
import { PilotlightError } from "../../base/errors";
import { createHome } from "../../base/home";
import { findInCatalogue } from "../../models/catalogue";
import { Hub } from "../../models/download/hub";
import { refersTo, planFromCatalogue, planFromRepository } from "../../models/download/plan";
import { pullModel } from "../../models/download/pull";
import { stemOf } from "../../models/gguf/shards";
import { entryOf } from "../../models/store/library";
import { ModelStore } from "../../models/store/store";
import { interruption } from "../interruption";
import { ModelsContext, type Flags } from "./context";
import { progressPrinter, waitPrinter } from "./progress";

type PullFlags = Flags & { force?: boolean };

export async function pull(name: string, flags: PullFlags): Promise<void> {
  await using context = new ModelsContext();
  const present = flags.force ? undefined : await findDownloaded(name, context.store);
  const { path, wasThere } = present ? { path: present, wasThere: true } : await download(name, context, flags);
  await context.library.unforget([path]);

  const { file, problem: unreadable } = entryOf({ path, source: "hub" });
  const problem = file ? await context.checker.check(file) : unreadable;
  if (problem) {
    throw new PilotlightError(problem.code, {
      problem: `${stemOf(path)} was downloaded, but cannot be used: ${problem.problem}`,
      remedy: `Choose another model. \`pilotlight models remove ${stemOf(path)}\` deletes this one.`,
    });
  }

  const settings = wasThere || findInCatalogue(name) ? {} : context.settingsToAdopt(path);
  const message = wasThere
    ? `${name} is already at ${path}. Add --force to download it again.`
    : `Installed ${stemOf(path)} at ${path}.${"completion.model" in settings ? " It is the completion model." : ""}`;
  await context.finish({ message, path, settings }, flags);
}

/** Without asking the hub, so only by an exact name: the hub may have both Q4_K_M and the UD-Q4_K_M that is here. */
async function findDownloaded(name: string, store: ModelStore): Promise<string | undefined> {
  const catalogued = findInCatalogue(name);
  const meant = catalogued ? [catalogued] : store.underHub().filter((stored) => refersTo(name, stored));
  const [place, ...others] = new Set(meant.map((model) => ModelStore.placeOf(model)));
  return place && others.length === 0 ? store.findDownload(place) : undefined;
}

async function download(
  name: string,
  context: ModelsContext,
  { force, json = false }: PullFlags,
): ReturnType<typeof pullModel> {
  createHome(context.home);
  const signal = interruption();
  await using hub = new Hub(process.env, signal);
  const onProgress = progressPrinter(name, json);
  const onWait = waitPrinter(onProgress);
  const catalogued = findInCatalogue(name);
  const plan = await (catalogued
    ? planFromCatalogue(hub, catalogued, { signal, onWait })
    : planFromRepository(hub, name, { signal, onWait }));
  const { store, library } = context;
  // Beforehand, so that what a kill leaves is listed.
  await library.unforget([join(store.folder, plan.place), store.partialFolder(plan.name)]);
  return await pullModel(plan, store, { hub, signal, force, onProgress });
}
