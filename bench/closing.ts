import { setTimeout as delay } from "node:timers/promises";
import { residentBytes, takePeakResidentBytes } from "../scripts/lib/machine";
import { Sandbox } from "../scripts/lib/sandbox";
import { distFolder } from "../scripts/paths";
import { connectToService } from "../service/client/connect";
import { framed } from "../service/client/framing";
import { rpcOver } from "../service/client/transport";
import { Complete } from "../service/protocol/completion";
import { Hello } from "../service/protocol/messages";
import type { BenchContext } from "./models";
import { printTable } from "./report";

const MIB = 2 ** 20;
const FILES = 60;
const WAIT_MS = 60_000;

/** What a file costs if it is too large to be used, and once it is closed. */
export async function measureClosing(context: BenchContext): Promise<void> {
  const rows = [
    ["32 MB of short lines", ...(await timeRefusal("a\n".repeat(16e6)))],
    ["19 MB of short lines", ...(await timeRefusal("a\n".repeat(9.5e6)))],
    ["32 MB on one line", ...(await timeRefusal("a".repeat(32e6)))],
    ["49 MB of short lines", ...(await timeRefusal("a\n".repeat(24.5e6)))],
  ];
  printTable("A file past the limits", ["File", "Refused after, ms", "Service's peak, MiB"], rows);
  await measureClosedFiles(context);
}

/** Straight to the socket, as VS Code sends it. `pilotlight lsp` would keep it from the service. */
async function timeRefusal(text: string): Promise<number[]> {
  await using sandbox = new Sandbox();
  const socket = await connectToService(sandbox.home, distFolder);
  const connection = rpcOver(socket);
  connection.listen();
  const { pid } = await connection.sendRequest(Hello);
  const textDocument = { uri: "file:///project/large.txt", languageId: "", version: 0, text };
  const notification = { jsonrpc: "2.0", method: "textDocument/didOpen", params: { textDocument } };
  const opening = framed(notification);

  const start = performance.now();
  socket.write(opening);
  const place = { textDocument: { uri: textDocument.uri }, position: { line: 0, character: 0 } };
  const { declined } = await connection.sendRequest(Complete, { ...place, context: { triggerKind: 1 } });
  const tookMs = performance.now() - start;
  socket.destroy();
  if (declined?.code !== "too-large") throw new Error("The file was not refused.");
  return [tookMs, takePeakResidentBytes(pid) / MIB];
}

async function measureClosedFiles({ models, quick }: BenchContext): Promise<void> {
  await using sandbox = new Sandbox({ "completion.model": await models.starter(), "engine.backend": "cpu" });
  const client = await sandbox.connectThroughBridge({ "completion.maxTokens": 2, "completion.prefetch": false });
  const rows: (string | number)[][] = [];
  const note = async (when: string): Promise<void> => {
    const { servicePid, hostBytes } = await client.status();
    const resident = residentBytes(servicePid) / MIB;
    const state = hostBytes.state / MIB;
    rows.push([when, resident, state, resident - state]);
  };
  const wait = (): Promise<void> => delay(quick ? 1000 : WAIT_MS);

  await (await client.open("first.py", "x = ")).complete();
  await client.sleep("released");
  await wait();
  await note("At rest, after one key");

  const documents = [];
  for (let file = 0; file < (quick ? 5 : FILES); file++) {
    const lines = Array.from({ length: 5000 }, (_, line) => `total_${file}_${line} = add(items, ${file * line})\n`);
    const document = await client.open(`${file}.py`, `${lines.join("")}total = `);
    await document.complete();
    documents.push(document);
  }
  await client.sleep("released");
  await note(`With ${documents.length} files open`);
  for (const document of documents) await document.close();
  await wait();
  await note("A minute after they are closed");
  printTable("A released service", ["When", "Resident, MiB", "Of that, cached state", "The rest"], rows);
}
