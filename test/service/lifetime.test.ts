import { chmodSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { findHome } from "../../service/base/home";
import { wasStopped } from "../../service/client/service-record";
import { onCpu } from "../support/models";
import { isAlive } from "../support/processes";

async function awake(sandbox) {
  const client = await sandbox.connectThroughBridge();
  await sandbox.cli("wake");
  const { servicePid, enginePid } = await client.status();
  return { client, pids: [servicePid, enginePid] };
}

test.concurrent("nothing is left 30 s after the last client is killed", async ({ expect }) => {
  await using sandbox = new Sandbox(onCpu());
  const { client, pids } = await awake(sandbox);
  expect(pids.map(isAlive)).toEqual([true, true]);
  client.bridge.kill("SIGKILL");
  await expect.poll(() => pids.map(isAlive), { timeout: 30_000 }).toEqual([false, false]);
});

test.concurrent(
  "a killed service takes its engine along, and ten clients replace its stale socket once",
  async ({ expect }) => {
    await using sandbox = new Sandbox(onCpu());
    const { client, pids } = await awake(sandbox);
    process.kill(pids[0], "SIGKILL");
    await expect.poll(() => client.bridge.exitCode).toBe(1);
    await expect.poll(() => pids.map(isAlive)).toEqual([false, false]);

    expect(statSync(sandbox.home.socket).isSocket()).toBe(true);
    process.stderr.setMaxListeners(20); // each bridge is piped to it
    const clients = await Promise.all(Array.from({ length: 10 }, () => sandbox.connectThroughBridge()));
    const statuses = await Promise.all(clients.map((client) => client.status()));
    expect(new Set(statuses.map((status) => status.servicePid)).size).toBe(1);
    expect(readFileSync(sandbox.home.log, "utf8").match(/started/g)).toHaveLength(2);
  },
);

test.concurrent("a service that is frozen is named, and not waited on for ever", async ({ expect }) => {
  await using sandbox = new Sandbox(onCpu());
  const { servicePid } = await (await sandbox.connectThroughBridge()).status();
  process.kill(servicePid, "SIGSTOP");
  const results = await Promise.all(["status", "wake"].map((command) => sandbox.cli(command)));
  process.kill(servicePid, "SIGCONT");
  for (const { stderr } of results) expect(stderr).toMatch(`(process ${servicePid}) is running but does not answer`);
});

test("status, sleep and stop start nothing; stop ends everything", async () => {
  await using sandbox = new Sandbox(onCpu());
  for (const command of ["sleep", "stop"]) expect((await sandbox.cli(command)).code).toBe(0);
  expect(await sandbox.status()).toMatchObject({ servicePid: null, enginePid: null, tier: "released" });

  const { pids } = await awake(sandbox);
  await sandbox.cli("stop");
  await expect.poll(() => pids.map(isAlive)).toEqual([false, false]);

  expect(wasStopped(sandbox.home)).toBe(true);
  await sandbox.connectThroughBridge();
  expect(wasStopped(sandbox.home)).toBe(false);
});

test("the socket's folder is private, and one that is not is refused", async () => {
  await using sandbox = new Sandbox(onCpu());
  await sandbox.connectThroughBridge();
  expect(statSync(sandbox.home.runFolder).mode & 0o777).toBe(0o700);
  chmodSync(sandbox.home.runFolder, 0o777);
  expect((await sandbox.cli("wake")).stderr).toMatch(/not a folder that only you can open/);
  chmodSync(sandbox.home.runFolder, 0o700);
});

test("a home too long for a socket path works", async () => {
  await using sandbox = new Sandbox();
  sandbox.env.PILOTLIGHT_HOME = join(sandbox.home.folder, "長い名前".repeat(12));
  onTestFinished(() => rmSync(dirname(findHome(sandbox.env.PILOTLIGHT_HOME).socket), { recursive: true }));
  expect(await (await sandbox.connectThroughBridge()).status()).toMatchObject({ state: "no-model" });
});
