import { DidChangeConfigurationNotification } from "vscode-languageserver-protocol";
import type { Sandbox } from "../scripts/lib/sandbox";
import { dial } from "../service/client/connect";
import { rpcOver } from "../service/client/transport";
import { OpenDocument } from "../service/eval/open-document";
import { GetEngineTime } from "../service/protocol/completion";
import type { Trace } from "../scripts/lib/traces";

/** A key that computes more has moved the anchor. */
const CACHED_KEY_TOKENS_MAX = 8;

export interface CachedKey {
  /** From the request to its answer. */
  ms: number;
  /** The part of that which was not spent in llama.cpp. */
  outsideMs: number;
  tokens: number;
}

/** Over the socket, as VS Code connects. Keys that need no engine are left out, as they would flatter it. */
export async function timeCachedKeys(
  sandbox: Sandbox,
  trace: Trace,
  tokensMax: number,
  afterKey?: (document: OpenDocument) => Promise<void>,
): Promise<CachedKey[]> {
  await sandbox.connectThroughBridge();
  const socket = await dial(sandbox.home);
  if (!socket) throw new Error("The service did not start.");
  const connection = rpcOver(socket);
  connection.listen();
  const engineMs = async (): Promise<number> => (await connection.sendRequest(GetEngineTime)).milliseconds;

  const settings = { "completion.maxTokens": tokensMax, "completion.minConfidence": 0, "completion.prefetch": false };
  await connection.sendNotification(DidChangeConfigurationNotification.type, { settings });
  const document = await new OpenDocument(
    connection,
    `file:///project/${tokensMax}/App.svelte`,
    trace.startText,
  ).open();
  const keys: CachedKey[] = [];
  for (const key of trace.keys) {
    for (const patch of key) await document.edit(...patch);
    const engineBefore = await engineMs();
    const start = performance.now();
    const { report } = await document.complete();
    const ms = performance.now() - start;
    const outsideMs = ms - ((await engineMs()) - engineBefore);
    const isCached = report && !report.typedThrough && report.promptTokensComputed <= CACHED_KEY_TOKENS_MAX;
    if (isCached && report.tokensGenerated > 0) keys.push({ ms, outsideMs, tokens: report.tokensGenerated });
    await afterKey?.(document);
  }
  socket.destroy();
  return keys;
}
