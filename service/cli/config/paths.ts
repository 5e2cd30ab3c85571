// In a terminal a relative path starts at the working folder, and in settings.json at Pilotlight's.
import { resolve } from "node:path";
import { expandTilde, type Home } from "../../base/home";
import { findInCatalogue } from "../../models/catalogue";
import { Library } from "../../models/store/library";
import type { ModelStore } from "../../models/store/store";
import { MODEL_SETTINGS } from "../../protocol/models";
import type { SettingKey } from "../../protocol/settings";

/** The value as the file must have it. A model may be given by any name that `models use` takes. */
export function forFile(key: SettingKey, value: unknown, home: Home, store: ModelStore): unknown {
  if (typeof value !== "string" || value === "" || expandTilde(value) !== value) return value;
  if (key === "models.directory") return resolve(value);
  if (!namesModel(key) || findInCatalogue(value)) return value;
  return new Library(home, store).find(value).path;
}

export function namesModel(key: SettingKey): boolean {
  return MODEL_SETTINGS.some((each) => each === key);
}
