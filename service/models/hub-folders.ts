// Where Hugging Face's own clients keep their files.
import { homedir } from "node:os";
import { join } from "node:path";
import { expandTilde } from "../base/home";

const VARIABLE = process.platform === "win32" ? /\$(\w+)|\$\{(\w+)\}|%(\w+)%/g : /\$(\w+)|\$\{(\w+)\}/g;

export function hubCacheFolder(env: NodeJS.ProcessEnv): string {
  return expand(env.HF_HUB_CACHE || env.HUGGINGFACE_HUB_CACHE, env) || join(hubHome(env), "hub");
}

/** The file that `hf auth login` writes. */
export function hubTokenFile(env: NodeJS.ProcessEnv): string {
  return expand(env.HF_TOKEN_PATH, env) || join(hubHome(env), "token");
}

function hubHome(env: NodeJS.ProcessEnv): string {
  return expand(env.HF_HOME, env) || join(expand(env.XDG_CACHE_HOME, env) || join(homedir(), ".cache"), "huggingface");
}

/** A value from a Dockerfile or a unit file has been through no shell, so those clients expand it themselves. */
function expand(path: string | undefined, env: NodeJS.ProcessEnv): string {
  return expandTilde(path ?? "").replace(VARIABLE, (reference) => env[reference.replaceAll(/\W/g, "")] ?? reference);
}
