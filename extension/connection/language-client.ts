import type { Socket } from "node:net";
import type { LogOutputChannel } from "vscode";
import { CloseAction, ErrorAction, LanguageClient, RevealOutputChannelOn } from "vscode-languageclient/node";
import { ExecuteCommand } from "../../service/protocol/next-edit";
import type { ClientOptions } from "../../service/protocol/schemas";
import { EDITABLE } from "../editor/editable";

class DocumentClient extends LanguageClient {
  /** The library would register the service's command with the editor, which fails if an earlier connection still has it. */
  override registerFeature(feature: Parameters<LanguageClient["registerFeature"]>[0]): void {
    const isCommands = "registrationType" in feature && feature.registrationType.method === ExecuteCommand.method;
    if (!isCommands) super.registerFeature(feature);
  }
}

/** A client that only syncs documents. We handle errors, restarts and suggestions ourselves. `track` wraps each request. */
export function languageClientOver(
  socket: Socket,
  options: ClientOptions,
  output: LogOutputChannel,
  track: <Result>(request: Promise<Result>) => Promise<Result>,
): LanguageClient {
  return new DocumentClient("pilotlight", "Pilotlight", () => Promise.resolve({ reader: socket, writer: socket }), {
    documentSelector: EDITABLE,
    initializationOptions: options,
    outputChannel: output,
    revealOutputChannelOn: RevealOutputChannelOn.Never,
    errorHandler: {
      error: () => ({ action: ErrorAction.Continue, handled: true }),
      closed: () => ({ action: CloseAction.DoNotRestart, handled: true }),
    },
    middleware: {
      provideInlineCompletionItems: () => [],
      sendRequest: (type, params, token, next) => track(next(type, params, token)),
    },
  });
}
