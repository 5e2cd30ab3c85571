// When not to ask. None of this needs the engine, so a declined request wakes nothing.
import type { Position } from "vscode-languageserver-protocol";
import { findPattern, pathsOf } from "../privacy/path-patterns";
import type { Exclusion } from "../privacy/policy";
import type { Declined } from "../protocol/completion";
import { DOCUMENT_CHARACTERS_MAX, DOCUMENT_LINES_MAX } from "../protocol/limits";
import type { Settings } from "../protocol/settings";
import type { InsertionPoint } from "../syntax/insertion-point";
import { languageOf } from "../syntax/languages";
import { isInsideWord } from "../syntax/words";
import type { Document } from "../workspace/document";
import { type Excerpt, LINE_CHARACTERS_MAX } from "./excerpt";
import { isBlank } from "./filters/filter";

export const AT_CREDENTIAL: Declined = {
  code: "credential",
  reason: "The cursor's line holds a credential, which the model never sees.",
};

export const FILE_TOO_LARGE: Declined = {
  code: "too-large",
  reason: `This file has more than ${written(DOCUMENT_CHARACTERS_MAX)} characters or ${written(DOCUMENT_LINES_MAX)} lines. If you have shortened it, open it again.`,
};

/** What rules out suggestions in every document, unless the user asks. */
export function reasonAgainstAll(settings: Settings): Declined | undefined {
  if (!settings["completion.enabled"]) return { code: "disabled", reason: '"completion.enabled" is off.' };
  return settings["completion.trigger"] === "manual" ? quiet('"completion.trigger" is "manual".') : undefined;
}

/** What holds even for a manual trigger, wherever the cursor is. */
export function reasonAgainstDocument(
  { document, exclusion }: { document: Document; exclusion: Exclusion | undefined },
  settings: Settings,
): Declined | undefined {
  if (!settings["completion.enabled"]) return reasonAgainstAll(settings);
  if (document.isTooLarge) return FILE_TOO_LARGE;
  if (exclusion) return declinedFor(exclusion);

  const { id } = languageOf(document);
  if (settings["completion.disabledLanguages"].some((other) => other.toLowerCase() === id.toLowerCase()))
    return { code: "disabled", reason: `"completion.disabledLanguages" has ${id}.` };
  const patterns = settings["completion.disabledFiles"];
  const pattern = patterns.length > 0 ? findPattern(pathsOf(document.uri), patterns) : undefined;
  return pattern === undefined ? undefined : { code: "disabled", reason: `"completion.disabledFiles" has ${pattern}.` };
}

/** What holds even for a manual trigger, on the lines at the cursor and at a selection's end. */
export function reasonAgainstLines(document: Document, positions: Position[]): Declined | undefined {
  const isTooLong = positions.some((at) => document.text.lineAt(document.offsetAt(at)).length > LINE_CHARACTERS_MAX);
  const reason = isTooLong && `This line has more than ${written(LINE_CHARACTERS_MAX)} characters.`;
  return reason ? { code: "too-large", reason } : undefined;
}

/** What a manual trigger overrides. */
export function reasonAgainstCursor(excerpt: Excerpt, point: InsertionPoint, settings: Settings): Declined | undefined {
  const { linesAbove, before, after, below } = excerpt;
  const declined = reasonAgainstAll(settings);
  if (declined) return declined;
  if (isInsideWord(before, after)) return quiet("The cursor is inside a word.");
  if (excerpt.line === linesAbove.length && [before, after, below].every(isBlank) && linesAbove.every(isBlank))
    return quiet("The file is empty.");

  if (settings["completion.inComments"] && settings["completion.inStrings"]) return undefined;
  const kind = point.read(after).literalAt(0);
  const key = kind === "comment" ? "completion.inComments" : "completion.inStrings";
  return kind && !settings[key] ? quiet(`The cursor is in a ${kind}, and "${key}" is off.`) : undefined;
}

function quiet(reason: string): Declined {
  return { code: "quiet", reason };
}

function declinedFor({ kind, because }: Exclusion): Declined {
  const reason =
    kind === "git-ignored"
      ? `The model sees this file only if you attach it to a chat, because ${because}. A "!" line in a .pilotlightignore lets it in.`
      : `The model never sees this file, because ${because}.`;
  return { code: kind === "secret" ? "secret-file" : "ignored-file", reason };
}

/** With commas. The library's way loads megabytes of locale data. */
function written(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}
