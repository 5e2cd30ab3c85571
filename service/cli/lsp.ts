import type { Socket } from "node:net";
import { ExitNotification, LSPErrorCodes, Message } from "vscode-languageserver-protocol";
import { connectToService, hasSuccessor } from "../client/connect";
import { PilotlightError } from "../base/errors";
import { framed, FrameReader, refusalOf } from "../client/framing";
import { findHome } from "../base/home";
import { SetServerKeys } from "../protocol/team";
import { LspState } from "./lsp-state";
import { serverKeysOf } from "./server-keys";

/** The service speaks LSP itself. The bridge passes messages on, and brings a service that replaces it up to date. */
export async function lsp(): Promise<void> {
  const home = findHome();
  const bridge = new Bridge();
  try {
    do await bridge.carry(await connectToService(home, __dirname));
    while (!bridge.hasClientLeft && (await hasSuccessor(home)));
    if (bridge.hasClientLeft) return;
    throw new PilotlightError("service-unavailable", {
      problem: "The Pilotlight service has ended.",
      remedy: `Restart the language server. If you did not stop it, see ${home.log}.`,
    });
  } finally {
    process.stdin.destroy();
  }
}

class Bridge {
  private readonly state = new LspState();
  private readonly fromClient = new FrameReader();
  private hasExited = false;

  constructor() {
    const keys = serverKeysOf(process.env);
    const message = { jsonrpc: "2.0", method: SetServerKeys.method, params: { keys } };
    // As if the client had said it, so that each service hears it.
    if (keys) this.state.noteSent(message);
  }

  get hasClientLeft(): boolean {
    return this.hasExited || process.stdin.readableEnded;
  }

  /** Until the socket closes. Between services, what the client sends waits in its pipe. */
  async carry(socket: Socket): Promise<void> {
    const { stdin } = process;
    const { messages, failed } = this.state.replay();
    for (const message of messages) socket.write(framed(message));
    for (const { id } of failed) tell(refusalOf(id, LSPErrorCodes.RequestFailed, interrupted()));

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
    if (stdin.readableEnded) onEnd();

    if (!socket.closed) await new Promise((resolve) => socket.on("close", resolve));
    stdin.pause().off("data", onInput).off("end", onEnd);
    if (socket.errored instanceof PilotlightError) throw socket.errored;
  }

  private forward(chunk: Buffer, socket: Socket): void {
    this.fromClient.append(chunk);
    for (let frame; (frame = this.fromClient.next());) {
      const { refusal, message, body } = frame;
      if (refusal) tell(refusal);
      if (!message) continue;
      if (!socket.write(framed(body ?? message))) process.stdin.pause();
      this.hasExited ||= Message.isNotification(message) && message.method === ExitNotification.method;
      this.state.noteSent(message);
    }
  }

  private receive(chunk: Buffer, frames: FrameReader): void {
    frames.append(chunk);
    for (let frame; (frame = frames.next());) {
      if (frame.message && this.state.noteReceived(frame.message)) tell(frame.body ?? frame.message);
    }
  }
}

function tell(message: Message | Buffer): void {
  process.stdout.write(framed(message));
}

function interrupted(): PilotlightError {
  return new PilotlightError("service-unavailable", {
    problem: "The Pilotlight service was replaced before it answered.",
    remedy: "Ask again.",
  });
}
