import { type ChildProcess, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { createInterface } from "node:readline";
import { commands, Disposable, env, workspace } from "vscode";
import { hasCode, PilotlightError, type Problem } from "../../service/base/errors";
import type { Serving } from "../../service/protocol/serving";
import { inform, warn } from "../editor/notices";
import { registerCommands } from "../editor/register-commands";

/** `pilotlight serve`, for as long as this window is open. */
export function registerServing(cliPath: string): Disposable {
  let running: { child: ChildProcess; started: Promise<Serving> } | undefined;
  const setRunning = (now: typeof running): void => {
    running = now;
    void commands.executeCommand("setContext", "pilotlight.isServing", now !== undefined);
  };
  const stop = (): void => {
    running?.child.kill();
    setRunning(undefined);
  };

  const start = (flags: string[]): Promise<Serving> => {
    const child = spawn(process.execPath, [cliPath, "serve", "--json", ...flags, ...folderFlags()], {
      cwd: homedir(),
      env: { ...process.env, ELECTRON_RUN_AS_NODE: "1" },
      // It ends when the channel closes, so it cannot outlive an editor that crashes.
      stdio: ["ignore", "pipe", "ignore", "ipc"],
      windowsHide: true,
    });
    const started = firstLineOf(child);
    setRunning({ child, started });
    child.on("close", () => {
      if (running?.child !== child) return;
      setRunning(undefined);
      const tell = (): unknown => warn('Pilotlight has stopped serving. "Pilotlight: Serve Models" starts it again.');
      started.then(tell, () => undefined);
    });
    return started;
  };

  const serve = async (flags: string[] = []): Promise<void> => {
    try {
      void announce(await (running?.started ?? start(flags)));
    } catch (error) {
      stop();
      if (!hasCode(error, "busy")) throw error;
      const text = `${(error as PilotlightError).problem} Another window or program may be serving already.`;
      void warn(text, "Use a Free Port").then((choice) => choice && commands.executeCommand("pilotlight.serve", true));
    }
  };

  return Disposable.from(
    registerCommands({
      "pilotlight.serve": (onFreePort?: boolean) => serve(onFreePort ? ["--port", "0"] : []),
      "pilotlight.stopServing": stop,
    }),
    { dispose: stop },
  );
}

/** A workspace may list a folder that has gone, and `serve` would refuse that. */
function folderFlags(): string[] {
  const folders = (workspace.workspaceFolders ?? []).filter(
    ({ uri }) => uri.scheme === "file" && existsSync(uri.fsPath),
  );
  return folders.flatMap(({ uri }) => ["--folder", uri.fsPath]);
}

async function firstLineOf(child: ChildProcess): Promise<Serving> {
  child.on("error", () => undefined); // its output then ends
  for await (const line of child.stdout ? createInterface(child.stdout) : []) {
    const printed = JSON.parse(line) as Serving | { error: Problem };
    if ("error" in printed) throw new PilotlightError(printed.error.code, printed.error);
    return printed;
  }
  throw new PilotlightError("service-unavailable", {
    problem: "Serving ended before it had an address.",
    remedy: "Run `pilotlight doctor`.",
  });
}

/** It comes back after each copy, since most programs need both. The key is never shown, as screens get shared. */
async function announce({ url, key }: Serving): Promise<void> {
  const texts = new Map([
    ["Copy Address", url],
    ["Copy Key", key ?? ""],
  ]);
  while (texts.size > 0) {
    const choice = await inform(`Serving your models at ${url} while this window is open.`, ...texts.keys());
    if (!choice) return;
    await env.clipboard.writeText(texts.get(choice) ?? "");
    texts.delete(choice);
  }
}
