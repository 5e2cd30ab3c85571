import { programGlob } from "../program-glob";
import { commandsOf, withoutWrappers } from "./command-line";

type WordMatcher = (word: string) => boolean;

/**
 * The words of the first command in `commandLine` that a pattern matches. A pattern's first word must match the
 * program, and its others must match arguments, in order. So `pip install blender` does not match `blender`.
 */
export function findMatchingCommand(commandLine: string, patterns: readonly string[]): string[] | undefined {
  const compiled = patterns.map((pattern) =>
    (pattern.match(/\S+/g) ?? []).map((word) => programGlob(word, { dot: true })),
  );
  return commandsOf(commandLine)
    .flatMap(withoutWrappers)
    .find((command) => compiled.some((pattern) => matches(pattern, command)));
}

function matches([matchesProgram, ...wanted]: WordMatcher[], [program = "", ...args]: string[]): boolean {
  if (!matchesProgram?.(program)) return false;
  let found = 0;
  for (const argument of args) if (wanted[found]?.(argument)) found++;
  return found === wanted.length;
}
