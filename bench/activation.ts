import { execFileSync } from "node:child_process";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { glob } from "tinyglobby";
import { Sandbox } from "../scripts/lib/sandbox";
import { runFromPalette, Workbench } from "../scripts/lib/workbench";
import { root, vsixPath } from "../scripts/paths";
import type { BenchContext } from "./models";
import { median, printTable } from "./report";

/** For a window to finish starting. */
const SETTLE_MS = 5000;

/** Stands in for the extension's file, and logs its thread's time on a core while that loads and activates. */
const stopwatch = (log: string): string => `
const fs = require("node:fs");
// Linux brings a thread's count up to date when it sleeps.
const nap = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
const nowMs = () => (nap(), parseInt(fs.readFileSync("/proc/thread-self/schedstat", "utf8")) / 1e6);
let ms = -nowMs();
const timed = require("./timed.js");
ms += nowMs();
exports.activate = (context) => {
  ms -= nowMs();
  timed.activate(context);
  fs.appendFileSync(${JSON.stringify(log)}, ms + nowMs() + "\\n");
};`;

/** In new windows of a real editor. Its own figure is time on the clock, which includes waiting for a core. */
export async function timeActivation({ models, quick }: BenchContext): Promise<void> {
  execFileSync(process.execPath, [...process.execArgv, join(root, "scripts", "package.ts")]);
  await using sandbox = new Sandbox({ "completion.model": await models.starter() });
  await using workbench = new Workbench();
  await workbench.launch({ env: sandbox.env, vsix: vsixPath, files: { "a.txt": "" } });
  const log = join(workbench.folder, "activation.log");
  for (const path of await glob("extensions/pilotlight*/dist/extension.js", {
    cwd: workbench.folder,
    absolute: true,
  })) {
    renameSync(path, join(dirname(path), "timed.js"));
    writeFileSync(path, stopwatch(log));
  }

  const reported = { Pilotlight: [] as number[], Emmet: [] as number[] };
  for (let round = 0; round < (quick ? 3 : 7); round++) {
    const page = await workbench.openPage("a.txt");
    await page.locator('[id="pilotlight.pilotlight.status"]').waitFor();
    await delay(SETTLE_MS);
    await page.setViewportSize({ width: 1100, height: 1600 });
    await runFromPalette(page, "Show Running Extensions");
    for (const [name, samples] of Object.entries(reported)) {
      const row = page.locator(".runtime-extensions-editor .monaco-list-row", { hasText: name });
      samples.push(Number(/(\d+)ms/.exec(await row.locator(".activation-time").innerText())?.[1]));
    }
    await page.close();
  }
  const times = {
    "The extension host's time on a core": readFileSync(log, "utf8").trim().split("\n").map(Number),
    "On the clock, as the editor reports it": reported.Pilotlight,
    "The same for the built-in Emmet": reported.Emmet,
  };
  const rows = Object.entries(times).map(([title, ms]) => [title, median(ms), Math.min(...ms), Math.max(...ms)]);
  printTable("Activation", ["", "Median ms", "Least", "Most"], rows);
}
