import { setTimeout as delay } from "node:timers/promises";
import { formatBytes } from "../../base/bytes";
import { downloadBytesOf } from "../../models/catalogue";
import { shardsOf } from "../../models/gguf/shards";
import type { LibraryEntry } from "../../models/store/library";
import { totalSizeOf, type PartialDownload } from "../../models/store/store";
import { isOwned, type ModelListing, SOURCE_TITLES } from "../../protocol/models";
import { ROLES, usesOf } from "../../protocol/roles";
import { printJson, printTable } from "../output";
import { ModelsContext, type Flags } from "./context";

/**
 * Since the process started. A dry run takes about a tenth of a second a model, so a large collection takes a few
 * listings.
 */
const CHECK_UNTIL_MS = 600;

export async function list({ json, all, check }: Flags & { all?: boolean; check?: boolean }): Promise<void> {
  await using context = new ModelsContext();
  const entries = context.library.entries();
  const checking = (async () => {
    for (const { file } of entries.toReversed()) if (file) await context.checker.check(file);
  })();
  await (check
    ? checking
    : Promise.race([
        checking.catch(() => undefined),
        delay(Math.max(0, CHECK_UNTIL_MS - performance.now()), undefined, { ref: false }),
      ]));

  const listings = listingsOf(entries, context);
  const shown = listings.filter(
    ({ problem, source }) => all === true || !problem || isOwned(source) || source === "added" || source === "folder",
  );
  if (json) return printJson(shown);
  const hasNamesake = (model: ModelListing): boolean =>
    shown.some((other) => other !== model && other.name.toLowerCase() === model.name.toLowerCase());
  printTable([
    ["NAME", "SIZE", "LICENCE", "SOURCE", "STATE", ""],
    ...shown.map((model) => [
      model.name,
      formatBytes(model.bytes || (model.downloadBytes ?? model.partialBytes)),
      model.licence ?? "",
      SOURCE_TITLES[model.source],
      stateOf(model),
      model.problem?.problem ?? ((hasNamesake(model) && (model.path ?? model.partialPath)) || model.summary),
    ]),
  ]);
  const hidden = listings.length - shown.length;
  if (hidden > 0) console.log(`\nOf other programs' files, ${hidden} cannot be used. --all says why.`);
}

function listingsOf(entries: LibraryEntry[], context: ModelsContext): ModelListing[] {
  const rows: (LibraryEntry & { partial?: PartialDownload })[] = entries.map((entry) => ({ ...entry }));
  for (const partial of context.library.unfinished()) {
    const row = rows.find((each) => each.catalogued?.name === partial.name && !each.partial);
    if (row) row.partial = partial;
    else rows.push({ name: partial.name, source: "hub", summary: "", partial });
  }

  return rows.map(({ name, source, summary, licence, catalogued, path, file, problem, partial }) => {
    const verdict = file ? context.checker.verdictOn(file) : problem;
    return {
      name,
      source,
      summary,
      licence: licence ?? null,
      downloadBytes: catalogued ? downloadBytesOf(catalogued) : null,
      installed: path !== undefined,
      path: path ?? null,
      bytes: file?.bytes ?? (path && isOwned(source) ? totalSizeOf(shardsOf(path)) : 0),
      partialBytes: partial?.bytes ?? 0,
      partialPath: partial?.folder ?? null,
      suits: catalogued?.suits ?? [...ROLES],
      usedFor: path ? context.rolesOf(path) : [],
      namedBy: path ? context.settingsNaming(path) : [],
      checked: verdict !== undefined,
      problem: verdict ?? null,
    };
  });
}

function stateOf({ installed, partialBytes, usedFor, checked, problem }: ModelListing): string {
  if (problem) return "unusable";
  if (usedFor.length > 0) return `in use: ${usesOf(usedFor, ", ")}`;
  if (installed) return checked ? "ready" : "not checked yet";
  return partialBytes > 0 ? `partial: ${formatBytes(partialBytes)}` : "not downloaded";
}
