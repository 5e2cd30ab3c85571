import { setTimeout as delay } from "node:timers/promises";
import { downloadBytesOf } from "../../models/catalogue";
import { type Entry, realPathOf } from "../../models/library";
import { formatBytes } from "../../protocol/format";
import { ROLES } from "../../protocol/messages";
import { isOwned, type ModelListing, SOURCE_TITLES } from "../../protocol/models";
import { printJson, printTable } from "../output";
import { Desk, type Flags } from "./desk";

/** Since the process started. A dry run takes about a tenth of a second a model, so a large collection takes a few listings. */
const CHECK_UNTIL_MS = 600;

export async function list({ json, all, check }: Flags & { all?: boolean; check?: boolean }): Promise<void> {
  await using desk = new Desk();
  const entries = desk.library.entries();
  const checking = (async () => {
    for (const { file } of entries.toReversed()) if (file) await desk.checker.check(file);
  })();
  await (check
    ? checking
    : Promise.race([
        checking.catch(() => undefined),
        delay(Math.max(0, CHECK_UNTIL_MS - performance.now()), undefined, { ref: false }),
      ]));

  const listings = listingsOf(entries, desk);
  const shown = listings.filter(
    ({ problem, source }) => all === true || !problem || isOwned(source) || source === "added",
  );
  if (json) return printJson(shown);
  printTable([
    ["NAME", "SIZE", "LICENCE", "SOURCE", "STATE", ""],
    ...shown.map((model) => [
      model.name,
      formatBytes(model.bytes || (model.downloadBytes ?? model.partialBytes)),
      model.licence ?? "",
      SOURCE_TITLES[model.source],
      stateOf(model),
      model.problem?.problem ?? model.summary,
    ]),
  ]);
  const hidden = listings.length - shown.length;
  if (hidden > 0) console.log(`\nOf other programs' files, ${hidden} cannot be used. --all says why.`);
}

function listingsOf(entries: Entry[], desk: Desk): ModelListing[] {
  const partials = desk.store.partials();
  const inUse = desk.pathsInUse();
  const unfinished = partials
    .filter(({ name }) => !entries.some((entry) => entry.name === name))
    .map(({ name }): Entry => ({ name, source: "hub", summary: "" }));

  return [...entries, ...unfinished].map(({ name, source, summary, licence, catalogued, path, file, problem }) => {
    const verdict = file ? desk.checker.verdictOn(file) : problem;
    const realPath = path && realPathOf(path);
    return {
      ...{ name, source, summary, licence: licence ?? null },
      downloadBytes: catalogued ? downloadBytesOf(catalogued) : null,
      installed: path !== undefined,
      path: path ?? null,
      bytes: file?.bytes ?? 0,
      partialBytes: isOwned(source) ? (partials.find((partial) => partial.name === name)?.bytes ?? 0) : 0,
      suits: catalogued?.suits ?? [...ROLES],
      usedFor: ROLES.filter((role) => realPath && inUse.get(role) === realPath),
      checked: verdict !== undefined,
      problem: verdict ?? null,
    };
  });
}

function stateOf({ installed, partialBytes, usedFor, checked, problem }: ModelListing): string {
  if (problem) return "unusable";
  if (usedFor.length > 0) return `in use: ${usedFor.join(", ")}`;
  if (installed) return checked ? "ready" : "not checked yet";
  return partialBytes > 0 ? `partial: ${formatBytes(partialBytes)}` : "not downloaded";
}
