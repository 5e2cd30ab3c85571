import { once } from "node:events";
import { chmodSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { dial, rpcOver } from "../../service/protocol/connect";
import { createHome } from "../../service/protocol/home";
import { Hello, Stop } from "../../service/protocol/messages";
import { VERSION } from "../../service/protocol/version";
import { onCpu } from "../support/models";
import { isAlive } from "../support/processes";

async function awake(sandbox) {
  const client = await sandbox.connect();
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

test.concurrent("a killed service takes its engine along, and racing clients replace it once", async ({ expect }) => {
  await using sandbox = new Sandbox(onCpu());
  const { client, pids } = await awake(sandbox);
  process.kill(pids[0], "SIGKILL");
  await expect.poll(() => client.bridge.exitCode).toBe(1);
  await expect.poll(() => pids.map(isAlive)).toEqual([false, false]);

  const clients = await Promise.all(Array.from({ length: 5 }, () => sandbox.connect()));
  const statuses = await Promise.all(clients.map((client) => client.status()));
  expect(new Set(statuses.map((status) => status.servicePid)).size).toBe(1);
  expect(readFileSync(sandbox.home.log, "utf8").match(/started/g)).toHaveLength(2);
});

test("status, sleep and stop start nothing; stop ends everything", async () => {
  await using sandbox = new Sandbox(onCpu());
  for (const command of ["sleep", "stop"]) expect((await sandbox.cli(command)).code).toBe(0);
  expect(await sandbox.status()).toMatchObject({ servicePid: null, enginePid: null, tier: "released" });

  const { pids } = await awake(sandbox);
  await sandbox.cli("stop");
  await expect.poll(() => pids.map(isAlive)).toEqual([false, false]);
});

test("an older service is asked to stop, and replaced", async () => {
  await using sandbox = new Sandbox(onCpu());
  createHome(sandbox.home);
  const old = createServer((socket) => {
    const connection = rpcOver(socket);
    connection.onRequest(Hello, () => ({ version: "0.0.1", pid: process.pid }));
    connection.onRequest(Stop, () => (old.close(), null));
    connection.listen();
  });
  await once(old.listen(sandbox.home.socket), "listening");
  expect((await (await sandbox.connect()).status()).version).toBe(VERSION);
  expect(old.listening).toBe(false);
});

test("the socket's folder is private, and one that is not is refused", async () => {
  await using sandbox = new Sandbox(onCpu());
  await sandbox.connect();
  expect(statSync(sandbox.home.runFolder).mode & 0o777).toBe(0o700);
  chmodSync(sandbox.home.runFolder, 0o777);
  expect((await sandbox.cli("wake")).stderr).toMatch(/not a folder that only you can open/);
  chmodSync(sandbox.home.runFolder, 0o700);
});

test("a home too long for a socket path works", async () => {
  await using sandbox = new Sandbox();
  sandbox.env.PILOTLIGHT_HOME = join(sandbox.home.folder, "長い名前".repeat(12));
  expect(await (await sandbox.connect()).status()).toMatchObject({ state: "no-model" });
});

test("nonsense from one client harms no other", async () => {
  await using sandbox = new Sandbox(onCpu());
  const client = await sandbox.connect();
  const { servicePid } = await client.status();
  const framed = (body) => `Content-Length: ${body.length}\r\n\r\n${body}`;
  const methods = ["textDocument/didChange", "textDocument/didOpen", "workspace/didChangeConfiguration"];
  for (const bytes of [
    "GET / HTTP/1.1\r\n\r\n",
    framed("{"),
    ...methods.map((method) => framed(JSON.stringify({ jsonrpc: "2.0", method, params: {} }))),
  ]) {
    const socket = await dial(sandbox.home);
    await once(socket.end(bytes).resume(), "close");
  }
  await expect(client.connection.sendRequest("textDocument/inlineCompletion", {})).rejects.toThrow();
  expect((await client.status()).servicePid).toBe(servicePid);
});
