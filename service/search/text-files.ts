import { readFileSync, statSync } from "node:fs";
import { FILE_BYTES_MAX } from "./limits";

/** With LF endings and no byte order mark. Undefined for what is absent, too large, or no text. */
export function readText(path: string): string | undefined {
  try {
    const file = statSync(path);
    // Reading a pipe would never end.
    if (!file.isFile() || file.size > FILE_BYTES_MAX) return undefined;
    const bytes = readFileSync(path);
    return bytes.includes(0) ? undefined : withPlainEndings(bytes.toString());
  } catch {
    return undefined;
  }
}

export function withPlainEndings(text: string): string {
  return text.replace(/^\uFEFF/, "").replaceAll(/\r\n?/g, "\n");
}
