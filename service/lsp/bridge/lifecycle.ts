import { ErrorCodes, ExitNotification, Message, type ResponseMessage } from "vscode-languageserver-protocol";
import { PilotlightError } from "../../base/errors";
import { refusalOf } from "../../client/framing";
import { Initialize, Shutdown } from "../../protocol/messages";
import { isAlive } from "../../residency/leases/process-table";
import { parseParams } from "../validation";

const CLIENT_POLL_MS = 1000;

/**
 * LSP's rules for when a client may send what. The bridge keeps them, since to the client it is the server: its
 * process is the one that exits, and it outlasts a service that is replaced.
 */
export class Lifecycle {
  /** Set once the client has sent `exit`, or its process has died. */
  exitCode?: number;

  private phase: "new" | "running" | "shut down" = "new";

  constructor(private readonly onClientDied: () => void) {}

  /** A request that comes at the wrong time is refused, and a notification is dropped. */
  check(message: Message): "pass" | "drop" | ResponseMessage {
    if (Message.isNotification(message)) {
      if (message.method !== ExitNotification.method) return this.phase === "running" ? "pass" : "drop";
      this.exitCode ??= this.phase === "shut down" ? 0 : 1;
      return "pass";
    }
    if (!Message.isRequest(message)) return "pass";

    const { id, method, params } = message;
    const refuse = (code: number, problem: string, remedy: string): ResponseMessage =>
      refusalOf(id, code, new PilotlightError("bad-argument", { problem, remedy }));
    if (this.phase === "shut down")
      return refuse(ErrorCodes.InvalidRequest, "The server has been shut down.", "Send exit, and start it again.");
    if (this.phase === "new") {
      if (method !== Initialize.method)
        return refuse(ErrorCodes.ServerNotInitialized, "The server is not initialized.", "Send initialize first.");
      this.initialize(params);
    }
    if (method === Shutdown.method) this.phase = "shut down";
    return "pass";
  }

  private initialize(given: unknown): void {
    const { params } = parseParams(Initialize.method, given);
    // The service refuses it, and the client may try again.
    if (!params) return;
    this.phase = "running";
    const { processId } = params;
    // An id that we cannot see belongs to another system, as when an editor on Windows runs us in WSL or a container.
    if (processId && processId > 0 && isAlive(processId)) this.watchClient(processId);
  }

  /** A dead editor's pipe stays open if one of its children has inherited it. */
  private watchClient(processId: number): void {
    const poll = setInterval(() => {
      if (isAlive(processId)) return;
      clearInterval(poll);
      this.exitCode ??= 1;
      this.onClientDied();
    }, CLIENT_POLL_MS).unref();
  }
}
