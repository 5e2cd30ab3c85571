// JSON-RPC over a socket, in bounded memory whatever the other end does.
import type { Duplex } from "node:stream";
import {
  AbstractMessageReader,
  AbstractMessageWriter,
  createMessageConnection,
  type DataCallback,
  Disposable,
  ErrorCodes,
  type Message,
  type MessageConnection,
} from "vscode-languageserver-protocol/node";
import { PilotlightError } from "../base/errors";
import { framed, FrameReader, refusalOf } from "./framing";

/** How long an end that was told why the connection ends has to read that. */
const LINGER_MS = 2000;

export interface RpcOptions {
  /** An end that leaves more than this unread is hung up on. */
  unreadBytesMax?: number;
}

/** Pending requests fail when the socket closes. */
export function rpcOver(socket: Duplex, { unreadBytesMax = Infinity }: RpcOptions = {}): MessageConnection {
  const writer = new Writer(socket, unreadBytesMax);
  const reply = (message: Message): void => void writer.write(message);
  const connection = createMessageConnection(new Reader(socket, reply), writer);
  connection.onClose(() => connection.dispose());
  return connection;
}

/** Hands over one message to a turn of the event loop, as fast as they are handled, so a flood waits in its sender. */
class Reader extends AbstractMessageReader {
  private frames = new FrameReader();
  private isBusy = false;
  private hasHungUp = false;

  constructor(
    private readonly socket: Duplex,
    private readonly reply: (message: Message) => void,
  ) {
    super();
    socket.on("error", () => undefined); // a close follows
  }

  listen(callback: DataCallback): Disposable {
    const { socket } = this;
    const pump = (): void => {
      this.isBusy = this.deliverNext(callback);
      if (this.isBusy) {
        socket.pause();
        setImmediate(pump);
      } else if (socket.destroyed) this.fireClose();
      else socket.resume();
    };
    const wake = (): void => {
      if (!this.isBusy) pump();
    };
    socket.on("close", wake).on("data", (chunk: Buffer) => {
      if (this.hasHungUp) return;
      this.frames.append(chunk);
      wake();
    });
    if (socket.destroyed) setImmediate(wake);
    return Disposable.create(() => socket.destroy());
  }

  private deliverNext(callback: DataCallback): boolean {
    try {
      const frame = this.frames.next();
      if (!frame) return false;
      if (frame.refusal) this.reply(frame.refusal);
      if (frame.message) callback(frame.message);
      return true;
    } catch (error) {
      if (error instanceof PilotlightError) this.reply(refusalOf(null, ErrorCodes.ParseError, error));
      this.hangUp();
      return false;
    }
  }

  /** Closing at once would fail the other end's next write, and Node then drops what it has not read: the reason. */
  private hangUp(): void {
    this.hasHungUp = true;
    this.frames = new FrameReader();
    this.socket.end();
    setTimeout(() => this.socket.destroy(), LINGER_MS).unref();
  }
}

/** A write never fails: a broken socket closes, and that is told once, by the reader. */
class Writer extends AbstractMessageWriter {
  /** A stream made from a child's pipes never calls back for the write that finds the child dead. */
  private readonly unflushed = new Set<() => void>();

  constructor(
    private readonly socket: Duplex,
    private readonly unreadBytesMax: number,
  ) {
    super();
    socket.once("close", () => this.unflushed.forEach((settle) => settle()));
  }

  write(message: Message): Promise<void> {
    const { socket } = this;
    if (socket.writableLength > this.unreadBytesMax) socket.destroy();
    if (!socket.writable) return Promise.resolve();
    return new Promise((resolve) => {
      const settle = (): void => {
        this.unflushed.delete(settle);
        resolve();
      };
      this.unflushed.add(settle);
      socket.write(framed(message), settle);
    });
  }

  end(): void {
    this.socket.end();
  }

  override dispose(): void {
    super.dispose();
    this.socket.destroy();
  }
}
