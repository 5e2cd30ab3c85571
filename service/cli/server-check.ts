import { lossesOf } from "../backends/remote/losses";
import { ServedModel } from "../backends/remote/served-model";
import { systemClock } from "../base/clock";
import { type Problem, problemOf } from "../base/errors";
import type { Role } from "../protocol/roles";
import type { Settings } from "../protocol/settings";
import { KEY_VARIABLE, originOf } from "../protocol/team";
import { serverKeysOf } from "./server-keys";

export interface ServerCheck {
  finding: string;
  /** What the role does without on this server. */
  losses: string[];
  problem?: Problem;
}

/** Asks a role's team server for its model and what it can do, as a first request would. No code is sent. */
export async function checkServer(role: Role, settings: Settings): Promise<ServerCheck> {
  const { Connection } = await import("../backends/remote/connection");
  const url = settings[`server.${role}Url`];
  const key = serverKeysOf(process.env)?.[originOf(url)];
  const timeout = { seconds: settings[`server.${role}TimeoutSeconds`], setting: `server.${role}TimeoutSeconds` };
  try {
    const connection = new Connection({ url, key, timeout, waitsForLoading: true });
    const choice = { role, model: settings[`server.${role}Model`], contextTokens: settings["server.contextTokens"] };
    const model = await ServedModel.find(connection, choice, systemClock);
    const finding = `answers, with ${model.name} and a context of ${model.contextTokens} tokens`;
    return { finding, losses: await lossesOf(model, role) };
  } catch (error) {
    const problem = problemOf(error);
    // The key may well be in VS Code's secret storage, which a command cannot read.
    if (problem.code === "server-key-refused" && !key) {
      return { finding: `answers, and wants a key; set ${KEY_VARIABLE} to check one`, losses: [] };
    }
    return { finding: "failed", losses: [], problem };
  }
}
