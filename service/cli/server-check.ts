import { ServedModel } from "../backends/remote/served-model";
import { systemClock } from "../base/clock";
import { type Problem, problemOf } from "../base/errors";
import type { Role } from "../protocol/roles";
import type { Settings } from "../protocol/settings";
import { KEY_VARIABLE, originOf } from "../protocol/team";
import { serverKeysOf } from "./server-keys";

/** Asks a role's team server for its model, as a first request would. No code is sent. */
export async function checkServer(role: Role, settings: Settings): Promise<{ finding: string; problem?: Problem }> {
  const { Connection } = await import("../backends/remote/connection");
  const url = settings[`server.${role}Url`];
  const key = serverKeysOf(process.env)?.[originOf(url)];
  const timeout = { seconds: settings[`server.${role}TimeoutSeconds`], setting: `server.${role}TimeoutSeconds` };
  try {
    const connection = new Connection({ url, key, timeout });
    const { name } = await ServedModel.find(
      connection,
      settings[`server.${role}Model`],
      `server.${role}Model`,
      systemClock,
    );
    return { finding: `answers, with ${name}` };
  } catch (error) {
    const problem = problemOf(error);
    // The key may well be in VS Code's secret storage, which a command cannot read.
    if (problem.code === "server-key-refused" && !key) {
      return { finding: `answers, and wants a key; set ${KEY_VARIABLE} to check one` };
    }
    return { finding: "failed", problem };
  }
}
