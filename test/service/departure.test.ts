import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { dial } from "../../service/client/connect";
import { rpcOver } from "../../service/client/transport";
import { Lend } from "../../service/protocol/messages";

test("a window that watches the status and dies ends every lease that it held", async () => {
  await using sandbox = new Sandbox();
  const other = await sandbox.connect();
  const socket = await dial(sandbox.home);
  const window = rpcOver(socket);
  window.listen();
  await window.sendRequest("initialize", { capabilities: {}, initializationOptions: { watchStatus: true } });
  for (const name of ["train", "render"]) await window.sendRequest(Lend, { id: name, name });
  expect((await other.status()).leases).toHaveLength(2);

  socket.destroy();
  await expect.poll(async () => (await other.status()).leases, { timeout: 10_000 }).toEqual([]);
  expect(readFileSync(sandbox.home.log, "utf8")).not.toMatch(/Error/);
});
