import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { quote } from "shell-quote";
import { expect, onTestFinished, test } from "vitest";
import which from "which";
import { Session } from "../../scripts/gpu-kit/rig";
import { Sandbox } from "../../scripts/lib/sandbox";
import { distFolder } from "../../scripts/paths";
import { DESKTOP, nvidiaReport, TRAINING } from "../support/driver-readings";
import { onCpu } from "../support/models";
import { need, needSoftwareVulkan } from "../support/needs";

const CLI = [process.execPath, join(distFolder, "cli.js")];
const holders = async (sandbox) => (await sandbox.status()).leases.map(({ name }) => name);

/** Resolves once the script is running under a lease. It has no terminal. */
async function yieldTo(sandbox, script) {
  const command = ["yield", "--", "sh", "-c", `${script}; echo running; while :; do sleep 0.1; done`];
  const holder = spawn(CLI[0], [CLI[1], ...command], { env: sandbox.env, detached: true });
  const exited = once(holder, "exit");
  onTestFinished(() => holder.exitCode === null && holder.stdout.readable && process.kill(-holder.pid, "SIGKILL"));
  await once(holder.stdout, "data");
  return { holder, exited };
}

test("yield passes on arguments, output and the exit code", async () => {
  await using sandbox = new Sandbox(onCpu());
  const result = await sandbox.cli("yield", "--", "sh", "-c", 'printf %s "$1"; exit 42', "sh", "--help; $(x) 字");
  expect(result).toEqual({ code: 42, stdout: "--help; $(x) 字", stderr: "" });
  expect((await sandbox.cli("yield", "--", "sh", "-c", "kill -KILL $$")).code).toBe(137);
  expect(await sandbox.cli("yield", "--", "no-such-program")).toMatchObject({
    code: 127,
    stderr: expect.stringMatching(/not found/),
  });
  expect(await holders(sandbox)).toEqual([]);
});

test.each(["SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1"])("yield passes on %s", async (signal) => {
  await using sandbox = new Sandbox(onCpu());
  const { holder, exited } = await yieldTo(sandbox, `trap 'exit 7' ${signal.slice(3)}`);
  holder.kill(signal);
  expect(await exited).toEqual([7, null]);
});

test("under nohup, a hang-up does not end the command", async (context) => {
  need(context, which.sync("script", { nothrow: true }), "script, which makes a terminal, is not on the PATH");
  await using sandbox = new Sandbox(onCpu());
  const job = sandbox.writeFile("job.sh", "kill -HUP $PPID $$; sleep 0.3; echo finished");
  const command = `nohup ${quote(CLI)} yield -- sh ${quote([job])}`;
  await once(spawn("script", ["-qec", command, "/dev/null"], { env: sandbox.env, cwd: sandbox.home.folder }), "exit");
  expect(readFileSync(join(sandbox.home.folder, "nohup.out"), "utf8")).toBe("finished\n");
});

test("yield nests, outlasts the service, and ends when its holder is killed", async () => {
  await using sandbox = new Sandbox(onCpu());
  const { holder } = await yieldTo(sandbox, ":");
  const inner = await sandbox.cli("yield", "--", ...CLI, "yield", "--", ...CLI, "status", "--json");
  expect(JSON.parse(inner.stdout).leases).toHaveLength(3);
  expect(await holders(sandbox)).toEqual(["sh"]);

  const { servicePid } = await sandbox.status();
  process.kill(servicePid, "SIGKILL");
  await expect.poll(() => holders(sandbox).catch(() => [])).toEqual(["sh"]);
  holder.kill("SIGKILL");
  await expect.poll(() => holders(sandbox)).toEqual([]);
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
});
