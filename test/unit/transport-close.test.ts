import { Duplex, PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { rpcOver } from "../../service/client/transport";

test("a notification to a child process that has just died does not wait for ever", { timeout: 3000 }, async () => {
  const [stdout, stdin] = [new PassThrough(), new PassThrough()];
  const connection = rpcOver(Duplex.from({ readable: stdout, writable: stdin }));
  connection.listen();
  stdin.destroy();
  await expect(connection.sendNotification("key")).resolves.toBeUndefined();
});
