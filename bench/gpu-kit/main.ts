// What runs on the machine with the GPU. It needs nothing outside the kit's folder.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { cpus, release, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { type Architecture, HALF_BILLION, type Shape, TINY } from "../../scripts/lib/architectures";
import { BUILT_WORKER } from "../../scripts/lib/bare-engine";
import { readVocabulary, withCoderMarkers, writeRandomModel } from "../../scripts/lib/random-model";
import { distFolder, root } from "../../scripts/paths";
import { run } from "../../scripts/run";
import { messageOf } from "../../service/base/errors";
import { findHome } from "../../service/base/home";
import { VERSION } from "../../service/base/version";
import { listDevices } from "../../service/engine/compute-backends";
import type { Device } from "../../service/engine/engine";
import { findCudaState } from "../../service/models/download/cuda";
import type { ComputeBackend } from "../../service/protocol/messages";
import { chooseBenchmarks, runBenchmarks } from "./benchmarks";
import { runChecks } from "./suite";

const Q8_BYTES_PER_VALUE = 34 / 32;

run(async () => {
  const { values } = parseArgs({
    options: {
      backend: { type: "string" },
      "get-cuda": { type: "boolean", default: false },
      report: { type: "string", default: "pilotlight-gpu-report.md" },
      bench: { type: "string" },
      starter: { type: "string" },
      quick: { type: "boolean", default: false },
    },
  });
  const benchmarks = values.bench === undefined ? undefined : chooseBenchmarks(values.bench);

  const folder = mkdtempSync(join(tmpdir(), "pilotlight-kit-"));
  const lines: string[] = [];
  // The report is rewritten at each line, so a run that is cut short leaves one too.
  const say = (line: string): void => {
    console.log(line);
    lines.push(line.replaceAll(folder, "…"));
    writeFileSync(values.report, `${lines.join("\n")}\n`);
  };
  const vocabulary = withCoderMarkers(await readVocabulary(join(root, "vocabulary.gguf")));
  const write = (name: string, architecture: Architecture, shape: Shape): Promise<string> =>
    writeRandomModel(join(folder, `${name}.gguf`), { architecture, shape, vocabulary });

  try {
    const system = /PRETTY_NAME="(.*)"/.exec(readFileSync("/etc/os-release", "utf8"))?.[1] ?? "Linux";
    say(`# Pilotlight ${VERSION}\n\n${system}, kernel ${release()}, ${String(cpus()[0]?.model)}.\n`);
    if (values["get-cuda"]) say(`${getCuda(join(folder, "home"))}\n`);
    const backends = values.backend ? [values.backend as ComputeBackend] : await findBackends(say);
    const large = await write("half-billion", "dense", HALF_BILLION);
    const largestTensorBytes =
      (vocabulary["tokenizer.ggml.tokens"] as string[]).length * HALF_BILLION.width * Q8_BYTES_PER_VALUE;

    for (const backend of backends) {
      const devices = await tryBackend(backend, say);
      if (!devices) continue;
      const starter = values.starter && resolve(values.starter);
      if (benchmarks) {
        const fast = (): Promise<string> => write("fast", "dense", TINY);
        await runBenchmarks(benchmarks, { backend, halfBillion: large, fast, starter, quick: values.quick }, say);
      } else await runChecks({ backend, devices, write, large, largestTensorBytes }, say);
    }
  } finally {
    console.log(`\nThe report is ${resolve(values.report)}`);
    rmSync(folder, { recursive: true, force: true });
  }
});

/** Into a home of the kit's own, as a user would. Returns what the command said. */
function getCuda(home: string): string {
  process.env.PILOTLIGHT_HOME = home;
  const command = [join(distFolder, "cli.js"), "cuda", "install"];
  const { status, stdout, stderr } = spawnSync(process.execPath, command, { encoding: "utf8" });
  if (status !== 0) process.exitCode = 1;
  return (status === 0 ? stdout : stderr).trim().replace(/^.*\n/s, "");
}

async function findBackends(say: (line: string) => void): Promise<ComputeBackend[]> {
  const { installed, card, obstacle } = await findCudaState(findHome());
  if (installed) return ["cuda", "vulkan"];
  if (card) say(`CUDA was not run. ${obstacle ?? "Run `pilotlight cuda install` first, or pass --get-cuda."}\n`);
  return ["vulkan"];
}

/** Undefined if it cannot compute. */
async function tryBackend(backend: ComputeBackend, say: (line: string) => void): Promise<Device[] | undefined> {
  try {
    const devices = await listDevices(backend, BUILT_WORKER, { selfTestOn: "" });
    say(`\n## ${devices.map(({ description }) => description).join(" and ") || "The CPU"} (${backend})\n`);
    return devices;
  } catch (error) {
    process.exitCode = 1;
    say(`\n## ${backend}\n\nFAILED: ${messageOf(error)}`);
    return undefined;
  }
}
