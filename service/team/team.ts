import { isDeepStrictEqual } from "node:util";
import { hasCode } from "../base/errors";
import type { Role } from "../protocol/messages";
import type { Settings } from "../protocol/settings";
import type { Clock } from "../base/clock";
import { TeamServer } from "./team-server";

export interface TeamParts {
  clock: Clock;
  hasLocalModel: (role: Role, settings: Settings) => boolean;
  onChange: () => void;
}

/** Decides, for each role, between the team server that the settings name and the local model. */
export class Team {
  private readonly servers = new Map<Role, TeamServer>();

  constructor(private readonly parts: TeamParts) {}

  serverOf(role: Role, settings: Settings): TeamServer | undefined {
    const choice = {
      role,
      url: settings[`server.${role}Url`],
      model: settings[`server.${role}Model`],
      timeoutSeconds: settings[`server.${role}TimeoutSeconds`],
    };
    // One client may do without a server that others go on using.
    if (choice.url === "") return undefined;
    const known = this.servers.get(role);
    if (!isDeepStrictEqual(known?.choice, choice)) {
      known?.[Symbol.dispose]();
      this.servers.set(role, new TeamServer(choice, this.parts.clock, this.parts.onChange));
    }
    return this.servers.get(role);
  }

  /** Lets go of the servers that the shared settings no longer name. */
  follow(settings: Settings): void {
    for (const [role, server] of this.servers) {
      if (this.serverOf(role, settings)) continue;
      server[Symbol.dispose]();
      this.servers.delete(role);
    }
  }

  forget(owner: string): void {
    this.servers.get("completion")?.forget(owner);
  }

  /** The server that would get the next request. While there is one, the local model is left asleep. */
  serving(role: Role, settings: Settings): TeamServer | undefined {
    const server = this.serverOf(role, settings);
    return server?.isDown ? undefined : server;
  }

  /** Only an outage falls back. A refused key or a wrong setting is the user's to hear of. */
  route<R>(
    role: Role,
    settings: Settings,
    onServer: (server: TeamServer) => Promise<R>,
    locally: () => Promise<R>,
  ): Promise<R> {
    const server = this.serverOf(role, settings);
    if (!server) return locally();
    return onServer(server).catch((error: unknown) => {
      if (hasCode(error, "server-unavailable") && this.parts.hasLocalModel(role, settings)) return locally();
      throw error;
    });
  }
}
