// An editor's settings and settings.json, merged key by key against what both had when they last agreed.
import { isDeepStrictEqual } from "node:util";
import { type Problem, problemOf } from "../base/errors";
import { isServerAddress, isShared } from "../protocol/limits";
import type { Disagreement, Reconciliation, SettingValues } from "../protocol/messages";
import { parseSettings, settingKeys } from "../protocol/settings";

export interface Sides {
  editor: SettingValues;
  agreed: SettingValues;
  /** Undefined if there is no file. */
  file?: SettingValues;
}

const DEFAULTS: SettingValues = parseSettings({}, "the defaults");
/** No value equals it, so a conflict lasts until the two sides are the same or the user settles it. */
const IN_CONFLICT = null;
/** These add up, so neither side has anything to learn from the other. */
const LINKED_KEYS = settingKeys.filter((key) => key !== "privacy.secretFiles");

export function reconcile(sides: Sides): Reconciliation & { forFile: SettingValues } {
  const outcome: ReturnType<typeof reconcile> = { agreed: {}, forEditor: {}, forFile: {}, disagreements: [] };
  for (const key of LINKED_KEYS) {
    // If the file has been deleted, nothing counts as agreed, so the editor keeps its values.
    const before = sides.file && sides.agreed[key];
    const inEditor = sides.editor[key];
    const inFile = sides.file?.[key];
    const agreeOn = (value: unknown): void => {
      if (value !== undefined) outcome.agreed[key] = value;
    };
    const problem = problemWith(key, inEditor);
    const disagree = (kind: Disagreement["kind"]): void =>
      void outcome.disagreements.push({ key, kind, problem, inFile });
    const editorChanged = !isSame(key, inEditor, before);
    const fileChanged = !isSame(key, inFile, before);

    // A value that a window may have for itself, and that did not come from the file, stays in the editor alone.
    const isOverride = !isShared(key) && editorChanged && before === undefined;
    if (!problem && isSame(key, inEditor, inFile)) agreeOn(inEditor);
    else if (!problem && isOverride) {
      if (inFile !== undefined) disagree("override");
    } else if (problem || (editorChanged && fileChanged)) {
      agreeOn(fileChanged && !isOverride ? IN_CONFLICT : before);
      disagree(problem ? "invalid" : "conflict");
    } else if (editorChanged) {
      agreeOn(inEditor);
      outcome.forFile[key] = inEditor ?? null;
    } else {
      agreeOn(before);
      // A bad value in the file fails every request, with its own message.
      if (!problemWith(key, inFile)) outcome.forEditor[key] = inFile ?? null;
    }
  }
  return outcome;
}

/** The server addresses that the user has changed in the editor. Until the file has them too, it names the wrong server. */
export function unsettledAddresses({ editor, agreed }: Sides): string[] {
  return LINKED_KEYS.filter((key) => isServerAddress(key) && !isSame(key, editor[key], agreed[key]));
}

/** VS Code removes a key that is set to its default. The one default that depends on the machine is not in the schema. */
function isSame(key: string, a: unknown, b: unknown): boolean {
  const unset = key === "cache.hostMiB" ? undefined : DEFAULTS[key];
  return isDeepStrictEqual(a === undefined ? unset : a, b === undefined ? unset : b);
}

function problemWith(key: string, value: unknown): Problem | undefined {
  try {
    if (value !== undefined) parseSettings({ [key]: value }, "your editor's settings");
    return undefined;
  } catch (error) {
    return problemOf(error);
  }
}
