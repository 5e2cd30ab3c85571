import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { basename, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import {
  createMessageConnection,
  InitializeRequest,
  type MessageConnection,
} from "vscode-languageserver-protocol/node";
import { OpenDocument } from "../../service/eval/open-document";
import type { CompletionAnswer } from "../../service/protocol/completion";
import { GetStatus, Sleep, type SleepTier, type Status, Wake } from "../../service/protocol/messages";

export type { OpenDocument };

/** An editor as the service sees one. */
export class LspClient {
  private constructor(
    readonly connection: MessageConnection,
    /** Hangs up, and resolves once the socket or the bridge is gone. */
    readonly close: () => Promise<unknown>,
    readonly bridge?: ChildProcessWithoutNullStreams,
  ) {
    connection.onClose(() => connection.dispose());
    connection.listen();
  }

  /** On the service's socket, as the extension is. */
  static onSocket(socket: Socket): LspClient {
    const closed = new Promise((resolve) => socket.on("close", resolve));
    return new LspClient(createMessageConnection(socket, socket), () => {
      socket.destroy();
      return closed;
    });
  }

  /** On a running `pilotlight lsp`, as other editors are. */
  static onBridge(bridge: ChildProcessWithoutNullStreams): LspClient {
    const closed = once(bridge, "close");
    bridge.stderr.pipe(process.stderr);
    const close = (): Promise<unknown> => {
      bridge.stdin.end();
      return closed;
    };
    return new LspClient(createMessageConnection(bridge.stdout, bridge.stdin), close, bridge);
  }

  async initialize(settings: Record<string, unknown>, folders: string[] = []): Promise<void> {
    const workspaceFolders = folders.map((folder) => ({ uri: pathToFileURL(folder).href, name: basename(folder) }));
    await this.connection.sendRequest(InitializeRequest.type, {
      processId: process.pid,
      rootUri: null,
      workspaceFolders,
      capabilities: {},
      initializationOptions: { settings },
    });
  }

  open(name: string, text: string): Promise<OpenDocument> {
    return new OpenDocument(this.connection, pathToFileURL(resolve("/project", name)).href, text).open();
  }

  status(): Promise<Status> {
    return this.connection.sendRequest(GetStatus);
  }

  sleep(tier: SleepTier): Promise<Status> {
    return this.connection.sendRequest(Sleep, { tier });
  }

  wake(): Promise<Status> {
    return this.connection.sendRequest(Wake);
  }
}

export function suggestionOf({ items: [item] }: CompletionAnswer): string {
  return typeof item?.insertText === "string" ? item.insertText : "";
}
