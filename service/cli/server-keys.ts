import type { MessageConnection } from "vscode-languageserver-protocol";
import { PilotlightError } from "../base/errors";
import { KEY_SHAPE } from "../protocol/limits";
import { KEY_VARIABLE, originOf, type ServerKeys, SetServerKeys } from "../protocol/team";

/** The variable holds ADDRESS=KEY pairs. A bare key would go to whichever server the settings named next. */
export function serverKeysOf(env: NodeJS.ProcessEnv): ServerKeys | undefined {
  const pairs = env[KEY_VARIABLE]?.match(/\S+/g)?.map((pair): [string, string] => {
    const [, address = "", key = ""] = /^(https?:\/\/[^=]+)=(.*)$/.exec(pair) ?? [];
    if (URL.canParse(address) && KEY_SHAPE.test(key)) return [originOf(address), key];
    throw new PilotlightError("bad-setting", {
      problem: `${KEY_VARIABLE} is not ADDRESS=KEY.`,
      remedy: "Write it as https://gpu.example.com:8000=KEY, with a space between the pairs of two servers.",
    });
  });
  return pairs && Object.fromEntries(pairs);
}

export async function sendServerKeys(connection: MessageConnection): Promise<void> {
  const keys = serverKeysOf(process.env);
  if (keys) await connection.sendNotification(SetServerKeys, { keys });
}
