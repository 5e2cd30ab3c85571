import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { checkGraphsDropped, checkOwnCards, checkRestingThreads } from "../../bench/gpu-kit/engine-checks";
import { Session } from "../../bench/gpu-kit/session";
import { startBareEngine } from "../../scripts/lib/bare-engine";
import { timesSlept } from "../../scripts/lib/machine";
import { Sandbox } from "../../scripts/lib/sandbox";
import { withShortVocabulary, modelPath, onCpu } from "../support/models";
import { needSoftwareVulkan } from "../support/needs";
import { inBash } from "../support/shell";

const MODEL = modelPath(withShortVocabulary("dense"));
const STEPS = 20;
/** The software device, twice. */
const TWO_CARDS = { GGML_VK_VISIBLE_DEVICES: "0,0" };

function useSoftwareVulkan(context, more = {}) {
  for (const [name, value] of Object.entries({ ...needSoftwareVulkan(context), ...more })) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

test.for(["cpu", "vulkan"])("on %s, no thread spins after a step", async (backend, context) => {
  if (backend === "vulkan") useSoftwareVulkan(context);
  await expect(checkRestingThreads(MODEL, backend)).resolves.toMatch(/ms of CPU time/);
});

test("the prebuilt CPU back end waits at our barrier", async () => {
  await using sandbox = new Sandbox(onCpu());
  await inBash(sandbox, "LD_DEBUG=bindings LD_DEBUG_OUTPUT=$PWD/bindings pilotlight wake");
  const targets = await inBash(sandbox, "cat bindings.* | grep \"ggml_barrier'\" | grep -o 'to [^ ]*' | sort -u");
  expect(targets).toMatch(/^to \S+libpilotlight-barrier.so\n$/);
});

test("threads that share one core sleep for each other, and do not spin", async () => {
  await using running = await startBareEngine(MODEL, { threads: 4 });
  const step = (position) => running.engine.step([{ sequence: 0, position, tokens: [100], required: [""] }]);
  await step(0);
  const core = /Cpus_allowed_list:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1];
  execFileSync("taskset", ["--all-tasks", "--pid", "--cpu-list", core, String(running.pid)]);

  const before = timesSlept(running.pid);
  for (let position = 1; position <= STEPS; position++) await step(position);
  // A sleep at nearly every barrier makes over 60 a step, however busy the machine is. Spinning leaves the dozen between steps.
  expect((timesSlept(running.pid) - before) / STEPS).toBeGreaterThan(30);
});

test("no graph is replayed after the weights have moved", async (context) => {
  useSoftwareVulkan(context);
  await expect(checkGraphsDropped(MODEL, "vulkan")).resolves.toMatch(/none replayed/);
});

test("of two cards, the engine sees only its own, also after waking", async (context) => {
  useSoftwareVulkan(context, TWO_CARDS);
  await expect(checkOwnCards(MODEL, "vulkan")).resolves.toBe("it sees 1 of 2 cards");

  await using session = await Session.open({
    settings: { ...onCpu(), "completion.model": MODEL, "engine.backend": "vulkan" },
  });
  await session.press("");
  await session.client.sleep("released");
  expect((await session.press("7")).promptTokensComputed).toBeLessThanOrEqual(4);
  const { enginePid } = await session.client.status();
  expect(readFileSync(`/proc/${enginePid}/environ`, "utf8")).toContain("GGML_VK_VISIBLE_DEVICES=0\0");
});
