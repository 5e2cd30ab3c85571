// What may stand at the cursor, by the program's own declarations.
import type { Command, Option } from "commander";

export interface Candidate {
  value: string;
  description?: string;
}

export interface Slot {
  command: Command;
  /** The command's arguments before the cursor. */
  operands: string[];
  /** Subcommands, flags or choices. */
  declared: Candidate[];
  /** What the help calls the value that belongs here, such as FILE. */
  placeholder?: string;
  /** The start of the word that is no part of the value, as in `--role=`. */
  lead: string;
}

/** `words` come after the program's name, and end with the one at the cursor. */
export function slotAt(program: Command, words: string[]): Slot {
  const { command, operands, awaitsValue, takesFlags } = read(program, words.slice(0, -1));
  const current = words.at(-1) ?? "";
  const slot = (declared: Candidate[], placeholder?: string, lead: string = ""): Slot => ({
    command,
    operands,
    declared,
    placeholder,
    lead,
  });
  const valueOf = (option: Option | undefined, lead?: string): Slot =>
    slot(candidatesOf(option?.argChoices), /[<[]([^>\].]+)/.exec(option?.flags ?? "")?.[1], lead);
  const help = command.createHelp();

  if (takesFlags && current.startsWith("-")) {
    const [lead, flag = ""] = /^(--[^=]+)=/.exec(current) ?? [];
    if (lead) return valueOf(optionOf(command, flag), lead);
    return slot(
      help.visibleOptions(command).flatMap(({ long, description }) => (long ? { value: long, description } : [])),
    );
  }
  if (awaitsValue) return valueOf(awaitsValue);
  if (command.commands.length > 0 && operands.length === 0) {
    return slot(help.visibleCommands(command).map((each) => ({ value: each.name(), description: each.description() })));
  }
  const { registeredArguments } = command;
  const argument = registeredArguments[operands.length] ?? registeredArguments.find(({ variadic }) => variadic);
  return slot(candidatesOf(argument?.argChoices), argument?.name());
}

interface Reading {
  command: Command;
  operands: string[];
  awaitsValue?: Option;
  takesFlags: boolean;
}

function read(program: Command, words: string[]): Reading {
  const reading: Reading = { command: program, operands: [], takesFlags: true };
  for (const word of words) {
    const { command, operands, awaitsValue, takesFlags } = reading;
    if (takesFlags && word === "--") {
      Object.assign(reading, { takesFlags: false, awaitsValue: undefined });
    } else if (takesFlags && word.startsWith("-")) {
      const option = optionOf(command, word);
      reading.awaitsValue = option?.required ? option : undefined;
    } else if (awaitsValue) {
      if (!awaitsValue.variadic) reading.awaitsValue = undefined;
    } else {
      const subcommand = operands.length === 0 && command.commands.find((each) => each.name() === word);
      // `help` is followed by the same commands.
      if (subcommand) reading.command = subcommand;
      else if (word !== "help" || command.commands.length === 0) operands.push(word);
    }
  }
  return reading;
}

function optionOf(command: Command, flag: string): Option | undefined {
  return command.options.find(({ long, short }) => flag === long || flag === short);
}

function candidatesOf(choices: string[] = []): Candidate[] {
  return choices.map((value) => ({ value }));
}
