import { mkdtempSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { LLAMA_RELEASE } from "../scripts/build/llama";
import { run } from "../scripts/run";
import { defaultThreads } from "../service/engine/threads";
import { timeActivation } from "./activation";
import { drawChart } from "./chart";
import { measureClosing } from "./closing";
import { measureContention } from "./contention";
import { measureDocuments } from "./documents";
import { measureExperts } from "./experts";
import { timeListing } from "./listing";
import { type BenchContext, BenchModels } from "./models";
import { measureNextEdits } from "./next-edits";
import { timePlanning } from "./planning";
import { measurePrivacy } from "./privacy";
import { measureRecycling } from "./recycling";
import { measureKeysWhileIndexing, measureSearch } from "./search";
import { compareStreams, countInfillTokens, timeKeysInCrowd } from "./serving";
import { SPEED_BENCHMARKS } from "./speed";
import { measureSwitching } from "./switching";
import { measureTeamServer } from "./team-server";
import { countTokens } from "./tokens";

const BENCHMARKS: Record<string, (context: BenchContext) => Promise<void>> = {
  ...SPEED_BENCHMARKS,
  activation: timeActivation,
  experts: measureExperts,
  recycling: measureRecycling,
  switching: measureSwitching,
  contention: measureContention,
  planning: timePlanning,
  listing: timeListing,
  documents: measureDocuments,
  closing: measureClosing,
  "next-edits": measureNextEdits,
  privacy: measurePrivacy,
  search: measureSearch,
  "search-keys": measureKeysWhileIndexing,
  streams: compareStreams,
  crowd: timeKeysInCrowd,
  tokens: countTokens,
  "infill-tokens": countInfillTokens,
  "team-server": measureTeamServer,
};

run(async () => {
  const { values, positionals } = parseArgs({ allowPositionals: true, options: { quick: { type: "boolean" } } });
  const chosen = (positionals.length > 0 ? positionals : Object.keys(BENCHMARKS)).map((name) => {
    const benchmark = BENCHMARKS[name];
    if (!benchmark) {
      throw new Error(`There is no benchmark ${name}. Choose from ${Object.keys(BENCHMARKS).join(", ")}.`);
    }
    return benchmark;
  });

  const folder = mkdtempSync(join(tmpdir(), "pilotlight-bench-"));
  const context: BenchContext = {
    models: new BenchModels(folder),
    backend: "cpu",
    hasBaseline: true,
    threads: defaultThreads(),
    quick: values.quick ?? false,
    drawChart: values.quick ? undefined : drawChart,
  };
  console.log(`${String(cpus()[0]?.model)}, ${context.threads} threads, llama.cpp ${LLAMA_RELEASE}`);
  try {
    for (const benchmark of chosen) await benchmark(context);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
});
