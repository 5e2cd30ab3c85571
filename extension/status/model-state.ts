// Where the models are, in the words that the status bar, the menu and the chat panel share.
// The editor says "asleep" for every sleeping tier. `pilotlight status` tells them apart.
import { formatBytes, totalOf } from "../../service/base/bytes";
import { hostOf } from "../../service/client/wording";
import type { RoleStatus, Status } from "../../service/protocol/messages";
import { ROLES } from "../../service/protocol/roles";
import type { ServerStatus } from "../../service/protocol/team";

export type LocalState = "on the GPU" | "on the CPU" | "asleep" | "loading" | "not working" | "no model";

export function localStateOf({ state, backend }: RoleStatus): LocalState {
  switch (state) {
    case "ready":
      return backend === "cpu" ? "on the CPU" : "on the GPU";
    case "error":
      return "not working";
    case "no-model":
      return "no model";
    default:
      return state;
  }
}

/** The team server that the role's next request goes to. While it is down, a local model takes its place. */
export function serverInUse({ server, model }: RoleStatus): ServerStatus | undefined {
  return server && !(server.problem && model) ? server : undefined;
}

/** The name of the model that would get the role's next request. */
export function modelNameOf(role: RoleStatus): string | undefined {
  const server = serverInUse(role);
  if (!server) return role.model?.name;
  // llama-server names a model by its path.
  return server.model?.replace(/^.*[\\/]/, "") ?? "Team server";
}

/** For example "starter · on the GPU". */
export function describeRole(role: RoleStatus, isServiceRunning: boolean): string {
  const name = modelNameOf(role);
  if (name === undefined) return localStateOf(role);
  const server = serverInUse(role);
  if (server) return `${name} · ${hostOf(server.url)}`;
  return `${name} · ${isServiceRunning ? localStateOf(role) : "asleep"}`;
}

export function describeMemory({ deviceBytes, hostBytes }: Status): string {
  return `Holding ${formatBytes(totalOf(deviceBytes))} on the GPU and ${formatBytes(totalOf(hostBytes))} in RAM.`;
}

/** What to call the command that ends the engine processes, or undefined if none is running. */
export function sleepTitleOf({ roles }: Status): string | undefined {
  const running = ROLES.map((role) => roles[role]).filter(({ tier }) => tier !== "released");
  if (running.length === 0) return undefined;
  return running.every(({ backend }) => backend === "cpu") ? "Free Memory Now" : "Free GPU Now";
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
