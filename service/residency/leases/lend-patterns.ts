import picomatch from "picomatch";
import { boundedGlob } from "../../base/time-limit";
import { commandsOf, withoutWrappers } from "./command-line";

/**
 * The words of the first command in `commandLine` that a pattern matches. A pattern's first word must match the program,
 * and its others must match arguments, in order. So `pip install blender` does not match `blender`.
 */
export function findMatchingCommand(commandLine: string, patterns: readonly string[]): string[] | undefined {
  const matchers = patterns.map((pattern) =>
    (pattern.match(/\S+/g) ?? []).map((word) => boundedGlob(word, () => picomatch(word, { dot: true }), false)),
  );
  return commandsOf(commandLine)
    .flatMap(withoutWrappers)
    .find(([first = "", ...rest]) =>
      matchers.some(([program, ...wanted]) => {
        if (!program?.(first)) return false;
        return rest.reduce((matched, word) => matched + Number(wanted[matched]?.(word) ?? false), 0) === wanted.length;
      }),
    );
}
