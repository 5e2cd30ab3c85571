import type { Command } from "commander";
import type { Names } from "./names";
import { SCRIPTS, type Shell } from "./scripts";
import { type Candidate, type Slot, slotAt } from "./slot";
import { splitLine } from "./words";

/** An argument or a flag is completed by what the help calls its value. */
const PATH_PLACEHOLDER = /^(FILE|FOLDER|PATH|ARCHIVE|TARBALL|COMMAND|ARGUMENT)\b/;
const NAME_PLACEHOLDER = /^(NAME|KEY|VALUE)$/;

export function printScript(shell: Shell): void {
  console.log(SCRIPTS[shell]);
}

/** Answers one press of Tab, in the form that scripts.ts describes. */
export async function completeLine(shell: Shell, _flags: unknown, self: Command): Promise<void> {
  const { words, quote } = splitLine(process.env.PILOTLIGHT_LINE ?? "", shell);
  // Variables may be set before the program's name.
  const programIndex = words.findIndex((word) => !/^\w+=/.test(word));
  const slot = slotAt(self.parent ?? self, words.slice(programIndex + 1));
  const typed = words.at(-1) ?? "";

  const { candidates, takesFiles } = await optionsFor(slot);
  const matching = candidates
    .map(({ value, description }) => ({ value: slot.lead + value, description }))
    .filter(({ value }) => value.startsWith(typed));
  const lines = matching.map((candidate) =>
    shell === "bash" ? forBash(candidate, typed, quote) : `${candidate.value}\t${candidate.description ?? ""}`,
  );
  console.log([takesFiles && lines.length === 0 ? "files" : "words", ...new Set(lines)].join("\n"));
}

async function optionsFor(slot: Slot): Promise<Names> {
  const { declared, placeholder = "" } = slot;
  // Loaded only here, since the settings' schema and the library take longer than all the rest.
  if (declared.length === 0 && NAME_PLACEHOLDER.test(placeholder)) return (await import("./names")).namesFor(slot);
  return { candidates: declared, takesFiles: PATH_PLACEHOLDER.test(placeholder) };
}

/** Bash replaces only what follows the word's last : or =, and quotes nothing itself. */
function forBash({ value }: Candidate, typed: string, quote: string = ""): string {
  const given = process.env.PILOTLIGHT_WORD ?? typed;
  const replaced = splitLine(quote + given, "bash").words.at(-1) ?? "";
  const rest = value.slice(typed.length - replaced.length);
  if (quote === "'") return rest.replaceAll("'", String.raw`'\''`);
  return quote ? rest.replaceAll(/["$`\\]/g, "\\$&") : rest.replaceAll(/[^\p{L}\p{N}_./:=+,@-]/gu, "\\$&");
}
