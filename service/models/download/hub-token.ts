// The user's token, from where Hugging Face's own clients look for it. No message repeats it.
import { readFileSync } from "node:fs";
import { hasCode } from "../../base/errors";
import { badVariable } from "../../base/http";
import { hubTokenFile } from "../hub-folders";

const TOKEN_VARIABLES = ["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"];
const TOKEN_SHAPE = /^[!-~]+$/;

export type HubToken =
  | { source: "variable"; value: string }
  /** With no value, the file is there and cannot be used. That matters only once the hub wants a token. */
  | { source: "login"; value?: string; path: string };

export function findHubToken(env: NodeJS.ProcessEnv): HubToken | undefined {
  for (const name of TOKEN_VARIABLES) {
    const value = env[name]?.trim();
    if (!value) continue;
    if (!TOKEN_SHAPE.test(value)) throw badVariable(name, "has characters that no token has");
    return { source: "variable", value };
  }
  return /^(1|on|yes|true)$/i.test(env.HF_HUB_DISABLE_IMPLICIT_TOKEN ?? "") ? undefined : readLogin(hubTokenFile(env));
}

function readLogin(path: string): HubToken | undefined {
  try {
    const text = readFileSync(path, "utf8").trim();
    return text === "" ? undefined : { source: "login", path, value: TOKEN_SHAPE.test(text) ? text : undefined };
  } catch (error) {
    return hasCode(error, "ENOENT", "ENOTDIR") ? undefined : { source: "login", path };
  }
}
