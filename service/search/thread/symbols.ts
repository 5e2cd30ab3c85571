// Definitions whose name matches what has been typed so far.
import { join } from "node:path";
import type { Found } from "../index-calls";
import type { Definition } from "./definitions";
import { IN_NAME } from "./file-words";
import { cut } from "./pieces";
import type { FileText, View } from "./view";
import { namesIn, partsOf, stemOf } from "./words";

/** Of each folder. A letter or two match in most files, and the next key narrows them. */
const FILES_MAX = 400;
const PARTS_MAX = 8;

export async function findSymbols(views: readonly View[], typed: string, limit: number): Promise<Found[]> {
  const parts = partsOfAll(typed).slice(0, PARTS_MAX);
  if (parts.length === 0) return [];
  const matches = views
    .flatMap((view) =>
      filesToLookIn(view, parts).flatMap((id) =>
        view.definitionsOf(id).flatMap((definition, order) => {
          const distance = distanceOf(definition.name, typed, parts);
          return distance === undefined ? [] : { view, id, path: view.pathOf(id), definition, order, distance };
        }),
      ),
    )
    .sort(
      (a, b) =>
        a.distance - b.distance || a.definition.name.length - b.definition.name.length || a.path.length - b.path.length,
    );

  const files = new Map<string, FileText | undefined>();
  const found = new Map<string, Found>();
  for (const { view, id, path, definition, order } of matches) {
    if (found.size >= limit) break;
    const fullPath = join(view.index.root, path);
    if (!files.has(fullPath)) files.set(fullPath, await view.read(id));
    const file = files.get(fullPath);
    const present = file && sameAs(definition, order, file.definitions);
    const [start] = present ? cut(file.lines, present) : [];
    if (file && start) found.set(`${fullPath} ${start.from} ${definition.name}`, view.found(path, file.lines, start));
  }
  return [...found.values()];
}

function partsOfAll(text: string): string[] {
  return namesIn(text).flatMap(partsOf);
}

/** The likeliest first: those with the very name, with one that starts so, and with the parts anywhere in names. */
function filesToLookIn(view: View, parts: string[]): number[] {
  const whole = parts.join("");
  const named = (word: string, isPrefix = false): number[] => view.filesWith(IN_NAME + word, { isPrefix });
  // Only stems are indexed, and half a word may be longer than its stem: `runni` is on the way to `running`.
  const startingWith = (part: string): number[] => [
    ...named(stemOf(part)),
    ...named(part, true),
    ...[1, 2, 3, 4].flatMap((less) => (part.length - less >= 3 ? named(part.slice(0, -less)) : [])),
  ];
  const [first = [], ...others] = parts.filter((part) => part.length > 1).map(startingWith);
  const otherSets = others.map((ids) => new Set(ids));
  const withEveryPart = first.filter((id) => otherSets.every((ids) => ids.has(id)));
  const ids = new Set([...named(whole), ...named(stemOf(whole)), ...named(whole, true), ...withEveryPart]);
  return [...ids].filter((id) => view.isInScope(id)).slice(0, FILES_MAX);
}

/** Less is nearer, and undefined is no match. */
function distanceOf(name: string, typed: string, typedParts: string[]): number | undefined {
  // Most fail this, and it is far quicker than splitting.
  const lowerCase = name.normalize("NFKC").toLowerCase().replaceAll("_", "");
  if (!typedParts.every((part) => lowerCase.includes(part))) return undefined;
  const parts = partsOfAll(name);
  const [whole, wanted] = [parts.join(""), typedParts.join("")];
  const nearness = [
    name === typed.trim(),
    whole === wanted,
    whole.startsWith(wanted),
    parts.some((_, at) => parts.slice(at).join("").startsWith(wanted)),
    typedParts.every((part) => parts.some((own) => own.startsWith(part))),
  ].indexOf(true);
  return nearness < 0 ? undefined : nearness;
}

/** The file may have changed since it was indexed. */
function sameAs({ name }: Definition, order: number, present: readonly Definition[]): Definition | undefined {
  return present[order]?.name === name ? present[order] : present.find((other) => other.name === name);
}
