import { existsSync } from "node:fs";
import type { Command } from "commander";
import { listDevices } from "../engine/backends";
import { findWorkerNode, OWN_NODE_VERSION, ownNodeIn } from "../engine/runtime";
import { inTheWay } from "../models/in-the-way";
import { installNode, nodeArchiveFor, removeNode } from "../models/node-runtime";
import { formatBytes } from "../protocol/format";
import { createHome, findHome } from "../protocol/home";
import { warnUnlessHeard } from "./after-change";
import { downloadOptions, type InstallFlags, printOutcome, unloadModels } from "./install";
import { describeKept } from "./kept-files";
import { printJson } from "./output";
import { workerProgram } from "./worker-program";

export function addRuntimeCommands(program: Command): void {
  const runtime = program.command("runtime").description("add or remove a Node of the engine's own");
  runtime
    .command("status", { isDefault: true })
    .description("say which Node the engine runs on")
    .option("--json", "print JSON")
    .action(status);
  runtime
    .command("install")
    .description(`download Node ${OWN_NODE_VERSION}, check its hash, and start the engine on it`)
    .option("--file <TARBALL...>", "use this copy of the download")
    .option("--json", "print progress and the outcome as lines of JSON")
    .action(install);
  runtime.command("remove").description("delete it").action(remove);
}

async function status({ json }: InstallFlags): Promise<void> {
  const home = findHome();
  const state = {
    path: await findWorkerNode(),
    installed: existsSync(ownNodeIn(home)),
    downloadBytes: nodeArchiveFor(home).bytes,
  };
  if (json) return printJson(state);
  const offer = ` \`pilotlight runtime install\` gives it its own (${formatBytes(state.downloadBytes)}).`;
  console.log(`The engine runs on ${state.path}.${state.installed ? "" : offer}`);
}

async function install(flags: InstallFlags): Promise<void> {
  const home = findHome();
  createHome(home);
  // Every engine would run on it, so one that cannot does not stay.
  const tryOut = async (): Promise<unknown> =>
    listDevices("cpu", await workerProgram()).catch(async (error: unknown) => {
      await removeNode(home);
      throw existsSync(ownNodeIn(home)) ? inTheWay(ownNodeIn(home)) : error;
    });
  if (existsSync(ownNodeIn(home))) await tryOut().catch(() => undefined);
  await installNode(home, downloadOptions("Node", nodeArchiveFor(home).bytes, flags));
  await tryOut();
  await warnUnlessHeard(unloadModels());
  printOutcome(`The engine now runs on its own Node ${OWN_NODE_VERSION}.`, ownNodeIn(home), flags);
}

async function remove(): Promise<void> {
  const home = findHome();
  // Windows will not delete a program that is running.
  if (existsSync(ownNodeIn(home))) await warnUnlessHeard(unloadModels());
  const { wasThere, kept } = await removeNode(home);
  const otherwise = kept.length > 0 ? "Nothing was deleted." : "The engine has no Node of its own.";
  console.log((wasThere ? "Deleted the engine's own Node." : otherwise) + describeKept(kept));
}
