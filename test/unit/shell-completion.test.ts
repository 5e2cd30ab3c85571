import { Command, Option } from "commander";
import { expect, test, vi } from "vitest";
import { addModelCommands } from "../../service/cli/models";
import { completeLine } from "../../service/cli/completion/index";
import { userOfCommands, variant } from "../support/model-commands";

const program = new Command("pilotlight");
addModelCommands(program);
program.command("hidden", { hidden: true });
program
  .command("new [FOLDER]")
  .option("-p, --port <PORT>")
  .option("--file <FILE...>")
  .addOption(new Option("--old").hideHelp());
program.command("set <KEY> <VALUE...>");

test.each([
  ["pilotlight ", ["models", "new", "set", "help"]],
  ["A=1 pilotlight help models u", ["use", "unload"]],
  ["pilotlight new --", ["--port", "--file", "--help"]],
  ["pilotlight new -p ", []],
  ["pilotlight new -p 1 ", "files"],
  ["pilotlight new here ", []],
  ["pilotlight new here --file a ", "files"],
  ["pilotlight new -- --", "files"],
  ["pilotlight models use --role c", ["completion", "chat"]],
  ["pilotlight models use --role=n", ["--role=nextEdit"]],
  ["pilotlight models use --role chat ", ["my model"]],
  ["pilotlight models use my\\ m", ["my model"]],
  ['pilotlight models "show" \'my m', ["my model"]],
  ["pilotlight models use ./", "files"],
  ["pilotlight models remove ", ["broken", "my model"]],
  ["pilotlight models pull st", ["starter"]],
  ["pilotlight set idle.ev", ["idle.evictSeconds"]],
  ["pilotlight set engine.kvType ", ["auto", "f16", "q8_0"]],
  ["pilotlight set chat.thinking ", ["true", "false"]],
  ["pilotlight set chat.model m", ["my model"]],
  ["pilotlight set chat.topK ", []],
  ["pilotlight nonsense ", []],
])("%j is completed by %j", async (line, expected) => {
  const user = userOfCommands();
  user.write(".cache/llama.cpp/my model.gguf", variant(1));
  user.write(".cache/llama.cpp/broken.gguf", "no model");
  vi.stubEnv("PILOTLIGHT_LINE", line);
  await completeLine("fish", {}, program);
  const [kind, ...candidates] = user.log.mock.lastCall[0].split("\n");
  expect(kind === "files" ? kind : candidates.map((candidate) => candidate.split("\t")[0])).toEqual(expected);
});
