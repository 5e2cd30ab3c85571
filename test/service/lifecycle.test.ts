import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createMessageConnection, ErrorCodes } from "vscode-languageserver-protocol/node";
import { Sandbox } from "../../scripts/lib/sandbox";
import { distFolder } from "../../scripts/paths";

function startBridge({ env }) {
  const bridge = spawn(process.execPath, [join(distFolder, "cli.js"), "lsp"], { env });
  onTestFinished(() => void bridge.kill());
  const connection = createMessageConnection(bridge.stdout, bridge.stdin);
  connection.listen();
  return {
    connection,
    exitCode: once(bridge, "exit").then(([code]) => code),
    initialize: (processId = null) =>
      connection.sendRequest("initialize", { processId, rootUri: null, capabilities: {} }),
    codeOf: (...request) =>
      connection.sendRequest(...request).then(
        () => "ok",
        ({ code }) => code,
      ),
  };
}

test("requests are refused before initialize and after shutdown, and exit then gives 0", async () => {
  await using sandbox = new Sandbox();
  const { connection, initialize, codeOf, exitCode } = startBridge(sandbox);
  const textDocument = { uri: "file:///a.py", languageId: "python", version: 0, text: "" };
  const completion = ["textDocument/inlineCompletion", { textDocument, position: { line: 0, character: 0 } }];

  await connection.sendNotification("textDocument/didOpen", { textDocument });
  for (const request of [completion, ["pilotlight/status"], ["shutdown"]])
    expect(await codeOf(...request)).toBe(ErrorCodes.ServerNotInitialized);
  await expect(connection.sendRequest("initialize", { rootUri: 7 })).rejects.toThrow(/"rootUri" is not valid/);

  await initialize();
  await expect(connection.sendRequest(...completion)).rejects.toThrow(/is not open/);
  expect(await codeOf("pilotlight/unknown")).toBe(ErrorCodes.MethodNotFound);

  expect(await codeOf("shutdown")).toBe("ok");
  expect(await codeOf("pilotlight/status")).toBe(ErrorCodes.InvalidRequest);
  await connection.sendNotification("exit");
  expect(await exitCode).toBe(0);
});

test("exit without shutdown gives 1, and a client whose process has died is dropped with its lease", async () => {
  await using sandbox = new Sandbox();
  const editor = spawn(process.execPath, ["-e", "process.stdin.resume()"]);
  onTestFinished(() => void editor.kill());
  const [dying, foreign] = [startBridge(sandbox), startBridge(sandbox)];
  // No process here has the second id.
  await Promise.all([dying.initialize(editor.pid), foreign.initialize(2 ** 31 - 1)]);
  await dying.connection.sendRequest("pilotlight/lend", { id: "1", name: "train" });
  const leases = async () => (await foreign.connection.sendRequest("pilotlight/status")).leases;
  expect(await leases()).toHaveLength(1);

  editor.kill("SIGKILL");
  expect(await dying.exitCode).toBe(1);
  await expect.poll(leases).toEqual([]);

  await foreign.connection.sendNotification("exit");
  expect(await foreign.exitCode).toBe(1);
});
