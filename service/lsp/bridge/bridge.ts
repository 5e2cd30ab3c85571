import type { Socket } from "node:net";
import { LSPErrorCodes, type Message } from "vscode-languageserver-protocol";
import { PilotlightError } from "../../base/errors";
import { framed, FrameReader, refusalOf } from "../../client/framing";
import { type ServerKeys, SetServerKeys } from "../../protocol/team";
import { Lifecycle } from "./lifecycle";
import { ReplayLog } from "./replay-log";

/** Passes messages between this process's standard streams and the service, and brings a new service up to date. */
export class Bridge {
  readonly lifecycle = new Lifecycle(() => this.socket?.destroy());

  private readonly log = new ReplayLog();
  private readonly fromClient = new FrameReader();
  private socket?: Socket;

  constructor(keys: ServerKeys | undefined) {
    const message = { jsonrpc: "2.0", method: SetServerKeys.method, params: { keys } };
    // As if the client had said it, so that each service hears it.
    if (keys) this.log.noteSent(message);
  }

  get hasClientLeft(): boolean {
    return this.lifecycle.exitCode !== undefined || process.stdin.readableEnded;
  }

  /** Until the socket closes. Between services, what the client sends waits in its pipe. */
  async carry(socket: Socket): Promise<void> {
    const { stdin } = process;
    this.socket = socket;
    const { messages, failed } = this.log.replay();
    for (const message of messages) socket.write(framed(message));
    for (const { id } of failed) sendToClient(refusalOf(id, LSPErrorCodes.RequestFailed, interrupted()));

    const fromService = new FrameReader();
    const guarded = (use: (chunk: Buffer) => void) => (chunk: Buffer) => {
      try {
        use(chunk);
      } catch (error) {
        socket.destroy(error as Error);
      }
    };
    const onInput = guarded((chunk) => this.forward(chunk, socket));
    const onEnd = (): void => void socket.end();
    socket.on("drain", () => stdin.resume());
    socket.on(
      "data",
      guarded((chunk) => this.receive(chunk, fromService)),
    );
    stdin.on("data", onInput).on("end", onEnd).resume();
    if (this.hasClientLeft) onEnd();

    if (!socket.closed) await new Promise((resolve) => socket.on("close", resolve));
    stdin.pause().off("data", onInput).off("end", onEnd);
    if (socket.errored instanceof PilotlightError) throw socket.errored;
  }

  private forward(chunk: Buffer, socket: Socket): void {
    this.fromClient.append(chunk);
    for (let frame; (frame = this.fromClient.next());) {
      const { refusal, message, body } = frame;
      if (refusal) sendToClient(refusal);
      if (!message) continue;
      const verdict = this.lifecycle.check(message);
      if (typeof verdict === "object") sendToClient(verdict);
      if (verdict !== "pass") continue;
      if (!socket.write(framed(body ?? message))) process.stdin.pause();
      this.log.noteSent(message);
    }
  }

  private receive(chunk: Buffer, frames: FrameReader): void {
    frames.append(chunk);
    for (let frame; (frame = frames.next());) {
      if (frame.message && this.log.noteReceived(frame.message)) sendToClient(frame.body ?? frame.message);
    }
  }
}

function sendToClient(message: Message | Buffer): void {
  process.stdout.write(framed(message));
}

function interrupted(): PilotlightError {
  return new PilotlightError("service-unavailable", {
    problem: "The Pilotlight service was replaced before it answered.",
    remedy: "Ask again.",
  });
}
