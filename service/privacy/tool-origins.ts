import { URI } from "vscode-uri";
import type { ToolCall } from "../protocol/chat";

/** Tools have no common schema, but name these arguments much alike. */
const NAMES_FILE = /path|file|uri/i;
const NAMES_COMMAND = /command|cmd/i;

/** The paths and commands among a call's arguments, which say where its result came from. Each is as a shell would take it. */
export function originsOf({ input }: ToolCall): string[] {
  return Object.entries(input).flatMap(([key, value]) => {
    const texts = [value].flat().filter((each) => typeof each === "string");
    if (NAMES_COMMAND.test(key)) return texts;
    return NAMES_FILE.test(key)
      ? texts.map((text) => `"${text.startsWith("file:") ? URI.parse(text).fsPath : text}"`)
      : [];
  });
}
