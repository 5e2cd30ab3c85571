import { type Command, Option } from "commander";
import { ROLES } from "../../protocol/roles";
import { lazily } from "../lazily";

export function addModelCommands(program: Command): void {
  const models = program.command("models").description("find, download and choose models");
  const command = (usage: string, description: string): Command => models.command(usage).description(description);
  const json = (): Option => new Option("--json", "print JSON");
  const role = (): Option => new Option("--role <ROLE>", "which model is meant").choices(ROLES);

  command("list", "show the catalogue and every model on this machine")
    .option("--all", "include other programs' files that cannot be used")
    .option("--check", "wait until llama.cpp has checked every one")
    .addOption(json())
    .action(lazily(() => import("./list"), "list"));
  command("recommend", "say what suits this machine")
    .addOption(json())
    .action(lazily(() => import("./advise"), "recommend"));
  command("files <OWNER/REPOSITORY>", "show a hub repository's quantisations, and whether each fits")
    .addOption(json())
    .action(lazily(() => import("./advise"), "files"));
  command("pull <NAME>", "download a catalogue model or OWNER/REPOSITORY:QUANTISATION, or resume doing so")
    .option("--force", "download it even if it is installed")
    .addOption(json())
    .action(lazily(() => import("./pull"), "pull"));
  command("add <PATH>", "use a GGUF file, or a folder of them, in place")
    .addOption(json())
    .action(lazily(() => import("./add"), "add"));
  command("use <NAME>", "choose a model, by name or path")
    .addOption(role())
    .addOption(json())
    .action(lazily(() => import("./use"), "use"));
  command("remove <NAME>", "delete a download, finished or not, or forget any other model")
    .addOption(json())
    .action(lazily(() => import("./remove"), "remove"));
  command("show [NAME]", "describe a model, and how it fits")
    .addOption(role())
    .addOption(json())
    .action(lazily(() => import("./show"), "show"));
  command("load", "load the chosen model now")
    .addOption(role())
    .action(lazily(() => import("./load"), "load"));
  command("unload", "free all its memory, cached prompts included")
    .addOption(role())
    .action(lazily(() => import("./load"), "unload"));
  command("folder", "print where downloads go").action(lazily(() => import("./folder"), "folder"));
}
