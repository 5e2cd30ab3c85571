#!/usr/bin/env node
import { Argument, Command, Option } from "commander";
import { problemOf } from "../base/errors";
import { VERSION } from "../base/version";
import { OWN_NODE_VERSION } from "../engine/runtime";
import { SLEEP_TIERS } from "../protocol/tiers";
import { SCRIPTS } from "./completion/scripts";
import { lazily } from "./lazily";
import { addModelCommands } from "./models";

const program = new Command("pilotlight")
  .description("Local code completion and chat that gives the GPU back.")
  .version(VERSION)
  .enablePositionalOptions();

program
  .command("lsp")
  .description("speak LSP 3.18 on standard input and output")
  .addOption(new Option("--stdio", "accepted because many clients pass it").hideHelp())
  .action(lazily(() => import("./lsp"), "lsp"));
program
  .command("complete")
  .description("print the suggestion at a place in a file")
  .argument("<FILE:LINE:COLUMN>", "lines and columns count from 1")
  .option("--json", "add token counts and timing, as JSON")
  .action(lazily(() => import("./complete"), "complete"));
program
  .command("chat")
  .description("stream an answer to a prompt and any piped input, or talk if there is neither")
  .argument("[PROMPT...]")
  .option("--project <FOLDER>", "send its rules, and what a search of it finds for each question")
  .option("--model <NAME>", "use this model on this machine, and change no setting")
  .option("--system <TEXT>", "use this in place of the usual system prompt")
  .option("-c, --continue", "go on with the last conversation")
  .option("--no-save", "do not store this one for --continue")
  .option("--think", "let a reasoning model think first, on standard error")
  .option("--json", "print the answer and its token counts at the end, as JSON")
  .action(lazily(() => import("./chat/index"), "chat"));
program
  .command("serve")
  .description("serve the installed models on this machine, by OpenAI's API and llama-server's /infill")
  .option("--port <PORT>", "0 takes a free one", "8012")
  .option("--folder <FOLDER...>", "the projects that llama.vim quotes from, by default the current folder")
  .option("--no-key", "let every user of this machine call it, with no API key")
  .option("--json", "print the address and the key, as a line of JSON")
  .action(lazily(() => import("./serve"), "serve"));
program
  .command("eval")
  .description("measure the completion model by retyping passages of your own code")
  .argument("[FOLDER]", "by default the current one")
  .option("--passages <COUNT>", "how many", "20")
  .option("--tasks <FILE>", "finish the lines of a HumanEval infilling file, and a folder only if one is named")
  .option("--json", "print JSON")
  .action(lazily(() => import("./eval"), "evaluate"));
program
  .command("bench")
  .description("time the completion model on this machine, putting it to sleep on the way")
  .option("--json", "print JSON")
  .action(lazily(() => import("./bench"), "bench"));
program
  .command("status")
  .description("say what is loaded, when it will sleep and who holds the GPU's memory, without waking it")
  .option("--json", "print JSON")
  .action(lazily(() => import("./status"), "status"));
program
  .command("logs")
  .description("print the end of the service's log")
  .option("-n, --lines <COUNT>", "how many lines, or all", "50")
  .option("-f, --follow", "go on printing what is added, until interrupted")
  .action(lazily(() => import("./logs"), "logs"));
program
  .command("doctor")
  .description("check the set-up and explain the back end chosen")
  .action(lazily(() => import("./doctor"), "doctor"));
program
  .command("sleep")
  .description("give the GPU back now")
  .addOption(new Option("--tier <TIER>", "how deeply").choices(SLEEP_TIERS).default("evicted"))
  .action(lazily(() => import("./sleep"), "sleep"));
program
  .command("wake")
  .description("put the model on its device")
  .action(lazily(() => import("./wake"), "wake"));
program
  .command("yield")
  .description("free the GPU, and keep off it while a command runs")
  .usage("-- [NAME=VALUE...] COMMAND [ARGUMENT...]")
  .addOption(new Option("--for-shell <PID>").hideHelp())
  .argument("<COMMAND>")
  .argument("[ARGUMENT...]")
  .passThroughOptions()
  .action(lazily(() => import("./yield"), "yieldTo"));
program
  .command("lend")
  .description("free the GPU, and keep off it until `resume`, until a process ends, or for a while")
  .addOption(new Option("--pid <PID>", "until this process ends").conflicts("for"))
  .option("--for <DURATION>", "for so long, as in 90s, 45m or 1h30m")
  .action(lazily(() => import("./lend"), "lend"));
program
  .command("resume")
  .description("use the GPU again, even beside the programs that are on it")
  .option("--all", "also end the leases of `yield` and `lend --pid`, though their jobs still run")
  .action(lazily(() => import("./lend"), "resume"));
program
  .command("keep-lease <ROUTE> <TICKET>", { hidden: true })
  .action(lazily(() => import("./lease-proxy"), "runLeaseProxy"));
program
  .command("stop")
  .description("end the service")
  .action(lazily(() => import("./stop"), "stop"));

addModelCommands(program);

const config = program.command("config").description("read and change settings");
config
  .command("list")
  .description("show every setting and its value")
  .option("--changed", "only those that settings.json has")
  .option("--json", "print JSON")
  .action(lazily(() => import("./config/index"), "list"));
config
  .command("get <KEY>")
  .description("print a setting's value, or else its default")
  .option("--json", "print JSON")
  .action(lazily(() => import("./config/index"), "get"));
config
  .command("set <KEY> <VALUE...>")
  .description("change a setting; a list takes several values, or JSON")
  .action(lazily(() => import("./config/index"), "set"));
config
  .command("unset <KEY>")
  .description("give a setting its default again")
  .action(lazily(() => import("./config/index"), "unset"));
config
  .command("path")
  .description("print where settings.json is")
  .action(lazily(() => import("./config/index"), "path"));

const cuda = program.command("cuda").description("add or remove the back end for NVIDIA cards");
cuda
  .command("status", { isDefault: true })
  .description("say whether it is installed, and whether it could run")
  .option("--json", "print JSON")
  .action(lazily(() => import("./cuda"), "status"));
cuda
  .command("install")
  .description("download it with NVIDIA's libraries, check their hashes, and compute on the card")
  .option("--file <ARCHIVE...>", "use these copies of the downloads, and fetch nothing")
  .option("--json", "print progress and the outcome as lines of JSON")
  .action(lazily(() => import("./cuda"), "install"));
cuda
  .command("remove")
  .description("delete it")
  .action(lazily(() => import("./cuda"), "remove"));

const runtime = program.command("runtime").description("add or remove a Node of the engine's own");
runtime
  .command("status", { isDefault: true })
  .description("say which Node the engine runs on")
  .option("--json", "print JSON")
  .action(lazily(() => import("./runtime"), "status"));
runtime
  .command("install")
  .description(`download Node ${OWN_NODE_VERSION}, check its hash, and start the engine on it`)
  .option("--file <TARBALL...>", "use this copy of the download")
  .option("--json", "print progress and the outcome as lines of JSON")
  .action(lazily(() => import("./runtime"), "install"));
runtime
  .command("remove")
  .description("delete it")
  .action(lazily(() => import("./runtime"), "remove"));

const shell = (): Argument => new Argument("<SHELL>", "which shell").choices(Object.keys(SCRIPTS));
program
  .command("completion")
  .description("print the script by which a shell completes this command")
  .addArgument(shell())
  .showHelpAfterError()
  .addHelpText(
    "after",
    `
Add the line for your shell to its start-up file:
  ~/.bashrc                   eval "$(pilotlight completion bash)"
  ~/.zshrc                    eval "$(pilotlight completion zsh)"
  ~/.config/fish/config.fish  pilotlight completion fish | source
  $PROFILE                    pilotlight completion powershell | Out-String | Invoke-Expression`,
  )
  .action(lazily(() => import("./completion/index"), "printScript"));
program
  .command("complete-line", { hidden: true })
  .addArgument(shell())
  .action(lazily(() => import("./completion/index"), "completeLine"));

// Left to find the arguments itself, commander takes the editor's runtime for a packaged Electron app, which has no
// script.
program.parseAsync(process.argv).catch((error: unknown) => {
  const problem = problemOf(error);
  if (program.args.includes("--json")) console.log(JSON.stringify({ error: problem }));
  console.error(`pilotlight: ${problem.problem} ${problem.remedy}`);
  process.exitCode = 1;
});
