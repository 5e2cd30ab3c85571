import type { Progress } from "../../protocol/chat";

/** Prints one answer as it comes. With `isQuiet` it only says when the answer pauses. */
export function answerPrinter(isQuiet: boolean): (progress: Progress) => void {
  let wasPaused = false;
  return ({ text, thinking, paused }) => {
    if (paused && !wasPaused) console.error(`\npilotlight: ${paused} The answer goes on when the GPU is back.`);
    wasPaused = paused !== undefined;
    if (isQuiet) return;
    process.stderr.write(harmless(thinking));
    process.stdout.write(harmless(text));
  };
}

export function note(sentence: string): void {
  console.error(`pilotlight: ${harmless(sentence)}`);
}

export function warn(sentence: string): void {
  note(`warning: ${sentence}`);
}

/** Escape sequences in an answer or a file's name must not drive the terminal. */
function harmless(text: string): string {
  return text.replaceAll(/[^\P{Cc}\n\t]/gu, "");
}
