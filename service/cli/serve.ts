import { once } from "node:events";
import { PilotlightError } from "../base/errors";
import { createHome, findHome } from "../base/home";
import { connectToService } from "../client/connect";
import { keyIn } from "../gateway/key";
import { ModelNames } from "../gateway/model-names";
import { startGateway } from "../gateway/server";
import { ServiceLink } from "../gateway/service-link";
import type { Serving } from "../protocol/serving";
import { folderAt } from "./folder";
import { printTable } from "./output";

/** `disconnect` comes when an editor that started it has gone. */
const ENDINGS = ["SIGINT", "SIGTERM", "SIGHUP", "disconnect"];

export async function serve(flags: { port: string; folder?: string[]; key: boolean; json?: boolean }): Promise<void> {
  const port = parsePort(flags.port);
  const folders = [...new Set((flags.folder ?? ["."]).map(checkedFolder))];
  const home = findHome();
  createHome(home);
  const key = flags.key ? keyIn(home.serveKey) : undefined;
  using link = new ServiceLink(() => connectToService(home, __dirname));
  await using gateway = await startGateway({ port, key, folders, link, models: new ModelNames(home) });
  await link.connect();

  const ended = new AbortController();
  const ending = Promise.race(ENDINGS.map((name) => once(process, name, { signal: ended.signal })));
  const serving: Serving = { url: gateway.url, key: key ?? null };
  if (flags.json) console.log(JSON.stringify(serving));
  else describe(serving, home.serveKey, folders);
  await ending;
  ended.abort();
}

function describe({ url, key }: Serving, keyPath: string, folders: string[]): void {
  // Output that is not a terminal is often a log, which others may read.
  const shown = process.stdout.isTTY ? `${String(key)} (kept in ${keyPath})` : `in ${keyPath}`;
  printTable([
    ["OpenAI's API", url],
    ["llama.vim", `${new URL("/infill", url).href}, with quotes from ${folders.join(", ")}`],
    ["API key", key === null ? "none: every user of this machine can call it" : shown],
  ]);
  console.log("Serving until Ctrl+C.");
}

function checkedFolder(given: string): string {
  const folder = folderAt(given);
  if (folder !== undefined) return folder;
  throw new PilotlightError("bad-argument", {
    problem: `"${given}" is not a folder.`,
    remedy: "Give --folder the folders in which you start your editor.",
  });
}

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) < 2 ** 16) return Number(text);
  throw new PilotlightError("bad-argument", {
    problem: `"${text}" is not a port.`,
    remedy: "Give a number up to 65535, where 0 takes a free one.",
  });
}
