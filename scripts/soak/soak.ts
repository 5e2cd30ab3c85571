// docs/reliability.md describes the method.
import { cpSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { build } from "esbuild";
import { History } from "../../extension/chat/history";
import { SWEEP } from "../../service/next-edit/model/formats";
import { TINY } from "../lib/architectures";
import { seeded } from "../lib/random";
import { bundledVocabulary, withMarkers, writeRandomModel } from "../lib/random-model";
import { Sandbox } from "../lib/sandbox";
import { buildFolder, distFolder, llamaSource, root } from "../paths";
import { checkChats, checkFlat, checkLog, checkSuggestions, type Sample, type Trend, trendOf } from "./checks";
import { Faults, type Spared } from "./faults";
import { GUEST, type Model, MODELS, SHARED_SETTINGS, WORKSPACE } from "./plan";
import { footprintOf, membersOf, signal } from "./processes";
import { Programs } from "./programs";
import { Windows } from "./windows";

const WINDOWS = 4;
/** Twice what the service takes to give up on a frozen engine. */
const HANG_MS = 70_000;
/** While a client has waited this long no fault comes, since a kill could cure a hang before it was seen. */
const STUCK_MS = 6000;
/** The service lingers for 20 s after its last client. */
const LEAVE_MS = 30_000;
/** A shorter run has no time for the two waits above: it freezes no engine, and stops the service by command. */
const PATIENT_FROM_MS = 90_000;
const FREEZE_EVERY_MS = 240_000;
const FAULT_GAP_MS = { min: 500, max: 2500 };
/** From which share of the run each is spared. */
const SPARED_FROM = { service: 0.5, engines: 0.8 };
const SAMPLE_MS = 250;
/** A short run goes on until it has these, since it may end while a crashed engine is still backing off. */
const ENGINE_SAMPLES_MIN = 16;
const EXERCISED = ["calls", "renames", "predictions", "served", "servedCalls"] as const;
/** It takes tools. */
const CHAT_TEMPLATE = join(llamaSource, "models", "templates", "Qwen-Qwen2.5-7B-Instruct.jinja");

export interface SoakOptions {
  minutes: number;
  seed: number;
  log?: (line: string) => void;
}

export interface SoakReport {
  failures: string[];
  faults: Record<string, number>;
  counts: Windows["counts"] &
    Programs["counts"] & { faults: number; differentSuggestions: number; ties: number; savedChats: number };
  trends: Trend[];
  longestSilenceMs: number;
}

export async function soak({ minutes, seed, log = () => undefined }: SoakOptions): Promise<SoakReport> {
  await using sandbox = new Sandbox(SHARED_SETTINGS);
  const { folder } = sandbox.home;
  const [modelPaths, program] = await Promise.all([writeModels(folder), bundleWindow(folder)]);
  mkdirSync(sandbox.home.models);
  cpSync(modelPaths.dense, join(sandbox.home.models, `${GUEST}.gguf`));
  const nextEditModel = await writeRandomModel(join(folder, "next-edit.gguf"), {
    architecture: "dense",
    shape: TINY,
    vocabulary: withMarkers(await bundledVocabulary("starcoder"), SWEEP.markers),
  });
  sandbox.configure({
    "completion.model": modelPaths.dense,
    "chat.model": modelPaths.hybrid,
    "nextEdit.model": nextEditModel,
  });

  const windows = new Windows(sandbox, program, { seed, distFolder, modelPaths });
  const programs = new Programs(sandbox, seeded(seed + 2));
  const clients = [windows, programs];
  const faults = new Faults(folder, seeded(seed));
  const killAll = (): void => {
    for (const client of clients) client.close();
    for (const member of membersOf(folder)) signal(member, folder, "SIGKILL");
  };
  // A stopped process would otherwise outlive an interrupted soak.
  process.on("exit", killAll);
  using _cleanup = {
    [Symbol.dispose]() {
      process.off("exit", killAll);
      killAll();
    },
  };

  for (let index = 0; index < WINDOWS; index++) windows.open(index === 0);
  const durationMs = minutes * 60_000;
  const isShort = durationMs < PATIENT_FROM_MS;
  const { samples, longestSilenceMs } = await injectFaults({
    windows,
    programs,
    faults,
    folder,
    durationMs,
    seed,
    log,
  });

  const failures: string[] = [];
  for (const client of clients) client.forgetProgress();
  if (longestSilenceMs > HANG_MS) failures.push(`Hang: a client waited ${Math.round(longestSilenceMs / 1000)} s.`);
  else if (!(await within(HANG_MS, () => clients.every(({ isServed }) => isServed)))) {
    failures.push("Hang: service did not return after the faults.");
  }

  for (const client of clients) client.close();
  if (isShort) await sandbox.cli("stop");
  await within(LEAVE_MS, () => membersOf(folder).length === 0);
  failures.push(...membersOf(folder).map(({ kind, pid }) => `Process left: ${kind} ${pid}.`));

  const watched = (["service", "engine", "serve"] as const).map((kind) => ({ kind, trend: trendOf(samples, kind) }));
  const { failures: wrong, ties } = await checkSuggestions([...windows.suggested.values()], modelPaths);
  failures.push(
    ...wrong,
    ...clients.flatMap((client) => client.failures),
    ...(await checkChats(windows.kept, new History(sandbox.home.chats, WORKSPACE))),
    ...watched.flatMap(({ kind, trend }) => checkFlat(kind, trend, { isShort })),
    ...checkLog(readFileSync(sandbox.home.log, "utf8")),
  );
  const done = { ...windows.counts, ...programs.counts };
  if (!isShort) failures.push(...EXERCISED.filter((what) => done[what] === 0).map((what) => `Not exercised: ${what}.`));
  if (failures.length > 0) {
    cpSync(sandbox.home.log, join(buildFolder, "soak.log"));
    log("The service's log is in build/soak.log.");
  }
  const counts = {
    faults: faults.total,
    differentSuggestions: windows.suggested.size,
    ties,
    savedChats: windows.kept.length,
  };
  return {
    failures: [...new Set(failures)],
    longestSilenceMs,
    counts: { ...done, ...counts },
    faults: Object.fromEntries([...faults.counts].sort()),
    trends: watched.flatMap(({ trend }) => trend ?? []),
  };
}

interface FaultLoopOptions extends Required<Pick<SoakOptions, "seed" | "log">> {
  windows: Windows;
  programs: Programs;
  faults: Faults;
  folder: string;
  durationMs: number;
}

/** Ends early on a hang. */
async function injectFaults(options: FaultLoopOptions): Promise<{ samples: Sample[]; longestSilenceMs: number }> {
  const { windows, programs, faults, folder, durationMs, seed, log } = options;
  const silenceMs = (): number => Math.max(windows.longestSilenceMs, programs.longestSilenceMs);
  const random = seeded(seed + 1);
  const gapMs = Math.round(Math.min(FAULT_GAP_MS.max, Math.max(FAULT_GAP_MS.min, durationMs / 60)));
  const due = { fault: gapMs, freeze: durationMs < PATIENT_FROM_MS ? Infinity : durationMs / 10, progress: 60_000 };
  const samples: Sample[] = [];
  let longestSilenceMs = 0;
  let spared: Spared = "none";

  const isOver = (nowMs: number): boolean =>
    nowMs >= durationMs + HANG_MS ||
    (nowMs >= durationMs && (trendOf(samples, "engine")?.samples ?? 0) >= ENGINE_SAMPLES_MIN);
  const startMs = performance.now();
  for (let nowMs = 0; !isOver(nowMs) && longestSilenceMs <= HANG_MS; nowMs = performance.now() - startMs) {
    if (spared === "none" && nowMs > SPARED_FROM.service * durationMs) spared = "service";
    if (spared === "service" && nowMs > SPARED_FROM.engines * durationMs) {
      spared = "engines";
      windows.spareEngines();
    }
    // While the service is spared, or killing that would hide whether it noticed.
    const mayFreeze = spared === "service" && nowMs >= due.freeze;
    if (mayFreeze && faults.inject({ kind: "engine", action: "freeze" })) due.freeze = nowMs + FREEZE_EVERY_MS;
    for (; nowMs >= due.fault; due.fault += random.int(0, 2 * gapMs)) {
      const fault = faults.choose(spared);
      if (silenceMs() < STUCK_MS) faults.inject(fault);
    }
    if (nowMs >= due.progress) {
      log(`${due.progress / 60_000} min: ${faults.total} faults, ${windows.counts.suggestions} suggestions`);
      due.progress += 60_000;
    }
    const members = spared === "none" ? [] : membersOf(folder);
    for (const member of members) {
      const isWatched =
        ["service", "serve"].includes(member.kind) || (member.kind === "engine" && spared === "engines");
      const footprint = isWatched && footprintOf(member, members);
      if (footprint) samples.push({ ...member, ...footprint });
    }
    longestSilenceMs = Math.max(longestSilenceMs, silenceMs());
    await delay(SAMPLE_MS);
  }
  return { samples, longestSilenceMs };
}

async function within(limitMs: number, isDone: () => boolean): Promise<boolean> {
  const deadline = performance.now() + limitMs;
  while (!isDone() && performance.now() < deadline) await delay(SAMPLE_MS);
  return isDone();
}

async function writeModels(folder: string): Promise<Record<Model, string>> {
  const template = readFileSync(CHAT_TEMPLATE, "utf8");
  const vocabulary = { ...(await bundledVocabulary("starcoder")), "tokenizer.chat_template": template };
  const written = MODELS.map(async (architecture, index) => [
    architecture,
    await writeRandomModel(join(folder, `${architecture}.gguf`), {
      architecture,
      shape: TINY,
      vocabulary,
      seed: index + 1,
    }),
  ]);
  return Object.fromEntries(await Promise.all(written)) as Record<Model, string>;
}

/** Windows start hundreds of times, and compiling each would take more CPU than all else. */
async function bundleWindow(folder: string): Promise<string> {
  const outfile = join(folder, "window.js");
  await build({
    entryPoints: [join(root, "scripts", "soak", "window.ts")],
    outfile,
    bundle: true,
    platform: "node",
    target: "node20",
    logLevel: "warning",
    define: { "import.meta.url": "__filename" },
  });
  return outfile;
}
