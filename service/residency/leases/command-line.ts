import { existsSync } from "node:fs";
import { win32 } from "node:path";
import { parse } from "shell-quote";

/** Longer than any command that people type. What lies beyond is not read. */
const COMMAND_CHARACTERS_MAX = 10_000;
/** Programs that run the command that follows them, and shell words that come before one. */
const WRAPPER = /^(sudo|env|time|timeout|nohup|setsid|nice|exec|prime-run|gamemoderun|mangohud|npx|uvx|do|then)$/;
const RUNNER = /^(uv|poetry|pdm|pipenv|pixi|hatch|conda|mamba|micromamba)$/;
const SHELL = /^(ba|da|z|k|fi)?sh$/;
/** Programs whose first file is the script that they run. */
const INTERPRETER =
  /^(python[\d.]*|py|torchrun|accelerate|deepspeed|papermill|blender|node|deno|bun|julia|Rscript|lua|ruby|perl|pwsh|powershell|cmd|(ba|da|z|k|fi)?sh|uv)(\.exe)?$/i;
const SCRIPT = /\.(py|ipynb|sh|bash|zsh|js|mjs|ts|jl|r|lua|rb|pl|ps1|bat|cmd)$/i;
/** No glob, no variable and nothing that a terminal would act on. */
const PLAIN_NAME = /^[\p{L}\p{M}\p{N}_.][\p{L}\p{M}\p{N}_.+ -]*$/u;

/** Each command of a line, as words without their folders. */
export function commandsOf(commandLine: string): string[][] {
  const lines = commandLine
    .slice(0, COMMAND_CHARACTERS_MAX)
    .replaceAll(/\\\r?\n/g, " ")
    .split(/\r?\n/);
  const commands: string[][] = [];
  for (const line of lines) {
    commands.push([]);
    for (const entry of parseOrSplit(line)) {
      const word = typeof entry === "string" ? entry : "pattern" in entry ? entry.pattern : undefined;
      if (word === undefined) commands.push([]);
      else commands.at(-1)?.push(word);
    }
  }
  return commands.map(bareWords);
}

/** A wrapper's own options cannot be told from the program, so any word after it may be the program. */
export function withoutWrappers(words: string[]): string[][] {
  return wrapperLength(words) > 0 ? words.slice(0, 16).map((_, start) => words.slice(start)) : [words];
}

/**
 * What a lease is shown as: the script that a command runs, or else its program. An argument may be a secret, so no
 * other is used.
 */
export function nameOfCommand(given: string[]): string {
  const command = withProgramSplit(given.filter((word) => !isAssignment(word)));
  const [first = "", option = "", line] = command;
  const runsLine = SHELL.test(win32.basename(first)) && /^-\w*c$/.test(option) && line !== undefined;
  const words = bareWords(command);
  const scripts = (runsLine ? commandsOf(line) : [words]).map(scriptOf);
  return scripts.find((script) => script !== undefined) ?? programOf(words);
}

/** A process's title, or a command quoted by mistake, is a whole line where the program should be. */
function withProgramSplit(words: string[]): string[] {
  const start = wrapperLength(bareWords(words));
  if (start > 0) return [...words.slice(0, start), ...withProgramSplit(words.slice(start))];
  const [program = "", ...args] = words;
  return existsSync(program) ? words : [...program.split(/\s+/), ...args];
}

function scriptOf(words: string[]): string | undefined {
  const program = programOf(words);
  if (SCRIPT.test(program)) return program;
  const start = words.findIndex((word) => INTERPRETER.test(word));
  if (start < 0) return undefined;

  const args = words.slice(start + 1).flatMap((name, index, all) => {
    const option = all[index - 1]?.startsWith("-") ? all[index - 1] : undefined;
    // Code that is given inline is not a name, whatever it ends with.
    return PLAIN_NAME.test(name) && option !== "-c" && option !== "-e" ? { name, option } : [];
  });
  // What follows an option may be its value, so only the commonest kinds of script are taken from there.
  return (
    args.find(({ name, option }) => SCRIPT.test(name) && (option === undefined || /^-[uxOB]$/.test(option))) ??
    args.find(({ option }) => option === "-m") ??
    args.find(({ name }) => /\.(py|sh)$/.test(name))
  )?.name;
}

function programOf(words: string[]): string {
  const rest = words.slice(wrapperLength(words));
  if (rest.length < words.length && /^\p{L}/u.test(rest[0] ?? "")) return programOf(rest);
  const [program = ""] = words;
  return PLAIN_NAME.test(program) ? program : "a command";
}

function wrapperLength([first = "", second]: string[]): number {
  return WRAPPER.test(first) ? 1 : RUNNER.test(first) && second === "run" ? 2 : 0;
}

/** An option such as `--out=runs/a` stays whole: without its folders, the value would look like a word of its own. */
function bareWords(words: string[]): string[] {
  return words
    .filter((word) => !isAssignment(word))
    .map((word) => (word.startsWith("-") ? word : win32.basename(word)));
}

function isAssignment(word: string): boolean {
  return /^[^-=/\\\s][^=/\\\s]*=/.test(word);
}

function parseOrSplit(line: string): ReturnType<typeof parse> {
  try {
    return parse(line);
  } catch {
    return line.split(/\s+/); // it refuses some substitutions
  }
}
