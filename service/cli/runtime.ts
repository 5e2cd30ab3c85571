import { existsSync } from "node:fs";
import { formatBytes } from "../base/bytes";
import { createHome, findHome } from "../base/home";
import { listDevices } from "../engine/compute-backends";
import { findWorkerNode, OWN_NODE_VERSION, ownNodeIn } from "../engine/runtime";
import { installNode, nodeArchiveFor, removeNode } from "../models/download/node-runtime";
import { inTheWay } from "../models/store/in-the-way";
import { warnUnlessHeard } from "./after-change";
import { downloadOptions, type InstallFlags, printOutcome, unloadModels } from "./install";
import { describeKept } from "./kept-files";
import { printJson } from "./output";
import { workerProgram } from "./worker-program";

export async function status({ json }: InstallFlags): Promise<void> {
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

export async function install(flags: InstallFlags): Promise<void> {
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

export async function remove(): Promise<void> {
  const home = findHome();
  // Windows will not delete a program that is running.
  if (existsSync(ownNodeIn(home))) await warnUnlessHeard(unloadModels());
  const { wasThere, kept } = await removeNode(home);
  const otherwise = kept.length > 0 ? "Nothing was deleted." : "The engine has no Node of its own.";
  console.log((wasThere ? "Deleted the engine's own Node." : otherwise) + describeKept(kept));
}
