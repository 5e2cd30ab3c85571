// From the words of a command to a setting's key and value, and back.
import { PilotlightError } from "../../base/errors";
import { isSettingKey, jsonSchemaOf, parseSettings, type SettingKey, settingKeys } from "../../protocol/settings";

/** VS Code's name for a key will do. */
export function keyOf(given: string): SettingKey {
  const key = given.replace(/^pilotlight\./, "");
  if (isSettingKey(key)) return key;
  const lastPart = key.toLowerCase().split(".").findLast(Boolean);
  const alike = settingKeys.filter((each) => lastPart && each.toLowerCase().includes(lastPart));
  throw new PilotlightError("bad-argument", {
    problem: `"${given}" is not a setting.`,
    remedy: `${alike.length > 0 ? `Keys like it: ${alike.join(", ")}. ` : ""}\`pilotlight config list\` shows them all.`,
  });
}

/** Throws unless the schema allows it. A list takes several words, or one that is JSON. */
export function valueOf(key: SettingKey, words: string[]): unknown {
  const { type } = jsonSchemaOf(key);
  const [word = ""] = words;
  if (type !== "array" && words.length > 1) {
    throw new PilotlightError("bad-argument", {
      problem: `"${key}" takes one value, and was given ${words.length}.`,
      remedy: "Put quotes around a value that has spaces.",
    });
  }
  const value = type === "array" ? listOf(words) : type === "string" ? word : scalarOf(word);
  return parseSettings({ [key]: value }, "this command")[key];
}

/** As `valueOf` would take it back. */
export function textOf(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** Any other word stays as it is, for the schema to refuse. */
function scalarOf(word: string): unknown {
  if (/^(true|false)$/i.test(word)) return word.toLowerCase() === "true";
  return /^-?(\d+\.?\d*|\.\d+)$/.test(word) ? Number(word) : word;
}

function listOf(words: string[]): unknown {
  const text = words.join(" ").trim();
  if (!text.startsWith("[") || !text.endsWith("]")) return text === "" ? [] : words;
  try {
    return JSON.parse(text);
  } catch {
    // Taken for patterns, these would match none of the files that were meant.
    throw new PilotlightError("bad-argument", {
      problem: `${text} is not a JSON list; the shell may have taken its quotes away.`,
      remedy: "Give each item as an argument of its own, with no brackets or commas.",
    });
  }
}
