import { commands, type Disposable, Uri, window } from "vscode";
import type { Home } from "../service/protocol/home";
import { Sleep, Wake } from "../service/protocol/messages";
import { downloadModel } from "./download-model";
import type { ServiceLink } from "./service-link";
import type { StatusItem } from "./status-item";
import { viewOf } from "./status-view";

export interface CommandParts {
  home: Home;
  distFolder: string;
  link: ServiceLink;
  statusItem: StatusItem;
}

const MENU = [
  { label: "$(cloud-download) Download a Model", command: "pilotlight.downloadModel" },
  { label: "$(debug-pause) Free GPU Now", command: "pilotlight.sleep" },
  { label: "$(flame) Wake", command: "pilotlight.wake" },
  { label: "$(gear) Settings", command: "workbench.action.openSettings", argument: "@ext:pilotlight.pilotlight" },
  { label: "$(output) Show Service Log", command: "pilotlight.showLog" },
];

export function registerCommands({ home, distFolder, link, statusItem }: CommandParts): Disposable[] {
  return Object.entries({
    "pilotlight.downloadModel": () => downloadModel(distFolder),
    "pilotlight.sleep": () => link.attempt((client) => client.sendRequest(Sleep, {})),
    "pilotlight.wake": () => link.attempt((client) => client.sendRequest(Wake)),
    "pilotlight.showLog": () => window.showTextDocument(Uri.file(home.log)),
    "pilotlight.showMenu": async () => {
      const choice = await window.showQuickPick(MENU, { title: viewOf(statusItem.situation).tooltip });
      if (choice) await commands.executeCommand(choice.command, choice.argument);
    },
  }).map(([name, run]) => commands.registerCommand(name, run));
}
