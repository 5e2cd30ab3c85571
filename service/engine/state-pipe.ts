import type { Duplex } from "node:stream";
import type { Engine } from "./engine";
import type { WorkerCalls } from "./worker-calls";

/** Each chunk from the pipe is garbage at once. If tens of MiB pile up, the allocator never gives their room back. */
const GARBAGE_BYTES_MAX = 2 << 20;

/** A saved state's bytes, held by the service. Disposing returns the pages at once, not at the next collection. */
export class StateBytes implements Disposable {
  readonly view: Uint8Array<ArrayBuffer>;

  constructor(length: number) {
    this.view = new Uint8Array(new ArrayBuffer(length, { maxByteLength: length }));
  }

  [Symbol.dispose](): void {
    this.view.buffer.resize(0);
  }
}

/** An engine process that can take saved states, which it can before it has a model. */
export interface StateReceiver {
  engine: Pick<Engine, "allocateState">;
  states: Pick<StatePipe, "give">;
}

/**
 * Carries saved states between the service and an engine process, one at a time. Node's own binary messages
 * will not do: their format follows V8's version, and the two ends may be Electron and a system Node.
 */
export class StatePipe {
  private onChunk?: (chunk: Buffer) => void;
  private garbageBytes = 0;

  constructor(
    private readonly stream: Duplex,
    private readonly worker: Pick<WorkerCalls, "stateLength" | "sendState" | "receiveState">,
  ) {
    // A broken pipe means that the process has ended, which fails the call beside each transfer.
    stream.on("data", (chunk: Buffer) => this.onChunk?.(chunk)).on("error", () => undefined);
  }

  /** Copies a buffer's state out of the engine. */
  async take(buffer: number): Promise<StateBytes> {
    const bytes = new StateBytes(await this.worker.stateLength(buffer));
    let filled = 0;
    const arrived = new Promise<void>((resolve) => {
      this.onChunk = (chunk) => {
        bytes.view.set(chunk, filled);
        filled += chunk.length;
        this.noteGarbage(chunk.length);
        if (filled === bytes.view.length) resolve();
      };
    });
    await Promise.all([arrived, this.worker.sendState(buffer)]);
    return bytes;
  }

  /** Copies a state into a buffer that was just allocated. */
  async give(buffer: number, { view }: { view: Uint8Array }): Promise<void> {
    const written = new Promise((resolve) => this.stream.write(view, resolve));
    await Promise.all([written, this.worker.receiveState(buffer, view.length)]);
  }

  private noteGarbage(bytes: number): void {
    if ((this.garbageBytes += bytes) < GARBAGE_BYTES_MAX) return;
    this.garbageBytes = 0;
    globalThis.gc?.({ type: "minor" });
  }
}
