import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { createMessageConnection, type MessageConnection } from "vscode-languageserver-protocol/node";
import { Editor } from "../../service/eval/editor";
import { OpenDocument } from "../../service/eval/open-document";
import type { CompletionAnswer } from "../../service/protocol/completion";

export type { OpenDocument };

/** The headless `Editor`, on a connection of its own that it can close. */
export class LspClient extends Editor {
  private constructor(
    connection: MessageConnection,
    /** Hangs up, and resolves once the socket or the bridge is gone. */
    readonly close: () => Promise<unknown>,
    readonly bridge?: ChildProcessWithoutNullStreams,
  ) {
    super(connection);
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

  /** Opens a document that is in no folder on disk. */
  open(name: string, text: string): Promise<OpenDocument> {
    return new OpenDocument(this.connection, pathToFileURL(resolve("/project", name)).href, text).open();
  }
}

export function suggestionOf({ items: [item] }: CompletionAnswer): string {
  return typeof item?.insertText === "string" ? item.insertText : "";
}
