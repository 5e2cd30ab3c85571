import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Session } from "../../bench/gpu-kit/session";
import { Sandbox } from "../../scripts/lib/sandbox";
import { DESKTOP, nvidiaReport, TRAINING } from "../support/driver-readings";
import { onCpu } from "../support/models";
import { need, needSoftwareVulkan } from "../support/needs";
import { inBash, PILOTLIGHT } from "../support/shell";

const PAUSING = { ...onCpu(), "idle.whileLent": "pause" };
const holders = async (sandbox) => (await sandbox.status()).leases.map(({ name }) => name).sort();

/** A script that runs until the result's `finish` is called, or the test's folder goes. */
function writeJob(sandbox, name) {
  const path = sandbox.writeFile(name, `while [ -e "$0" ]; do sleep 0.1; done`);
  return { path, finish: () => rmSync(path) };
}

test("yields nest, and what follows one at once finds the card free", async () => {
  await using sandbox = new Sandbox(PAUSING);
  await sandbox.connect();
  const nested = await inBash(sandbox, "pilotlight yield -- pilotlight yield -- pilotlight status --json");
  expect(JSON.parse(nested).leases).toHaveLength(2);
  expect(await inBash(sandbox, "pilotlight yield -- pilotlight wake; pilotlight wake")).toMatch(/is lent[^]*Ready/);
});

test.each([
  ["with &", 'sh "$1" &'],
  ["in another session, by a second fork", '(setsid sh "$1" &)'],
  ["with no environment", 'env -i /bin/sh "$1" &'],
])("a job that its command leaves running %s keeps the lease, with or without a service", async (_, line) => {
  await using sandbox = new Sandbox(PAUSING);
  const job = writeJob(sandbox, "train.sh");
  const launcher = sandbox.writeFile("launch.sh", `exec >/dev/null 2>&1; ${line}`);
  await inBash(sandbox, `pilotlight yield -- sh ${launcher} ${job.path}; :`);
  expect(await sandbox.status()).toMatchObject({
    servicePid: null,
    leases: [{ kind: "command", name: "launch.sh" }],
  });
  expect((await sandbox.cli("wake")).stderr).toMatch(/lent \(to launch.sh\)/);
  job.finish();
  await expect.poll(() => holders(sandbox)).toEqual([]);
});

test("a daemon that says it is no part of the job keeps no lease", async () => {
  await using sandbox = new Sandbox();
  const { path } = writeJob(sandbox, "daemon.sh");
  await inBash(sandbox, `pilotlight yield -- sh -c 'PILOTLIGHT_LEASE=none sh ${path} >/dev/null 2>&1 & sleep 0.2'`);
  expect(await holders(sandbox)).toEqual([]);
});

test("a service that a job starts is no part of it, and keeps none of its descriptors", async () => {
  await using sandbox = new Sandbox(onCpu());
  const script = "( flock 200; pilotlight yield -- pilotlight wake ) 200>gpu.lock; flock -n gpu.lock echo unlocked";
  expect(await inBash(sandbox, script)).toMatch(/Ready.*\nunlocked/);
  expect(await sandbox.status()).toMatchObject({ servicePid: expect.any(Number), leases: [] });
});

test("leases by process and by time are independent, outlast the service, and end by themselves", async () => {
  await using sandbox = new Sandbox(PAUSING);
  const { connection } = await sandbox.connect();
  const jobs = ["a.sh", "b.sh"].map((name) => writeJob(sandbox, name));
  for (const { path } of jobs) {
    expect((await sandbox.cli("lend", "--pid", String(spawn("sh", [path]).pid))).stdout).toMatch(/until [ab].sh/);
  }
  await sandbox.cli("lend", "--for", "1h30m");
  const { servicePid, leases } = await connection.sendRequest("pilotlight/status");
  expect(Date.parse(leases.at(-1).until) - Date.now()).toBeCloseTo(90 * 60_000, -5);

  process.kill(servicePid, "SIGKILL");
  expect((await sandbox.cli("wake")).stderr).toMatch(/paused while the GPU is lent/);
  expect(await holders(sandbox)).toEqual(["a.sh", "b.sh", "you"]);
  jobs[0].finish();
  await expect.poll(() => holders(sandbox)).toEqual(["b.sh", "you"]);
  expect((await sandbox.cli("resume")).stdout).toMatch(/still lent to b.sh.*--all/);
  await sandbox.cli("resume", "--all");
  await sandbox.cli("lend", "--for", "0.5s");

  // With nobody asking for the status.
  await expect.poll(() => readdirSync(sandbox.home.runFolder).filter((name) => name.startsWith("lease"))).toEqual([]);
  expect((await sandbox.cli("wake")).code).toBe(0);
});

test("a job whose processes the service cannot see still has the card until it ends", async (context) => {
  await using sandbox = new Sandbox(PAUSING);
  const apart = "unshare --map-current-user --pid --fork --mount-proc";
  need(context, (await inBash(sandbox, `${apart} echo works`)) === "works\n", "process namespaces are not allowed");
  await sandbox.connect();
  const job = writeJob(sandbox, "train.sh");
  const ended = inBash(sandbox, `${apart} sh -c 'pilotlight yield -- sh ${job.path}; :'`);
  await expect.poll(() => holders(sandbox)).toEqual(["train.sh"]);
  job.finish();
  await ended;
  await expect.poll(() => holders(sandbox)).toEqual([]);
});

test("an engine that was stopped does not outlive its service, so no job runs beside it", async () => {
  await using sandbox = new Sandbox(onCpu());
  await sandbox.cli("wake");
  const { servicePid, enginePid } = await sandbox.status();
  process.kill(enginePid, "SIGSTOP");
  onTestFinished(() => existsSync(`/proc/${enginePid}/exe`) && process.kill(enginePid, "SIGKILL"));
  process.kill(servicePid, "SIGKILL");
  const job = spawn(PILOTLIGHT, ["yield", "--", "test", "-e", `/proc/${enginePid}/exe`], { env: sandbox.env });
  expect(await once(job, "exit")).toEqual([1, null]);
});

test.each([
  [["--pid", "999999999"], /no process "999999999"/],
  [["--pid", "-1"], /no process "-1"/],
  [["--for", "30"], /"30" is not a duration.*45m/],
  [["--for", "1h", "--pid", "1"], /cannot be used with/],
])("lend %j is refused", async (flags, message) => {
  await using sandbox = new Sandbox();
  expect(await sandbox.cli("lend", ...flags)).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
});

test("lending until resumed outlasts the service", async () => {
  await using sandbox = new Sandbox({ ...onCpu(), "idle.whileLent": "pause" });
  await sandbox.cli("lend");
  await sandbox.cli("stop");
  expect(await sandbox.cli("wake")).toMatchObject({ code: 1, stderr: expect.stringMatching(/until you resume/) });
  await sandbox.cli("resume");
  expect((await sandbox.cli("wake")).code).toBe(0);
});

test("it steps aside for a job that nvidia-smi reports, and carries on with the CPU", async (context) => {
  const env = needSoftwareVulkan(context);
  const folder = mkdtempSync(join(tmpdir(), "pilotlight-driver-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const report = (programs) => writeFileSync(join(folder, "report"), nvidiaReport(programs));
  writeFileSync(join(folder, "nvidia-smi"), `#!/bin/sh\ncat ${folder}/report\n`);
  chmodSync(join(folder, "nvidia-smi"), 0o755);
  report(DESKTOP);

  const settings = { ...onCpu(), "completion.maxTokens": 2, "engine.backend": "vulkan" };
  await using session = await Session.open({ settings, env: { ...env, PATH: folder + delimiter + process.env.PATH } });
  await session.press("");
  const { enginePid, backend } = await session.client.status();
  expect(backend).toBe("vulkan");

  report([...DESKTOP, TRAINING, { pid: enginePid, type: "C", path: "node", mib: 200 }]);
  await expect.poll(() => session.client.status()).toMatchObject({ tier: "released", leases: [{ name: "python3" }] });
  expect((await session.press("7")).promptTokensComputed).toBeLessThanOrEqual(4);
  expect((await session.client.status()).backend).toBe("cpu");

  // With no key to make it look.
  report(DESKTOP);
  await expect.poll(() => session.client.status()).toMatchObject({ leases: [] });
});
