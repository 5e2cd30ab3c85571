import type { Bytes, Choice, Engine, Feed, Grammar, Run, StatePart, Token } from "./engine";
import type { RunningEngine } from "./launch";
import type { StateBytes, StateReceiver } from "./state-pipe";

interface StateBuffer {
  capacity: number;
  /** Set while the state is in the service, and no engine process has this buffer. */
  parked?: StateBytes;
  /** The pipe of a process that got a copy of the parked state as it started. It may since have failed to. */
  sentThrough?: StateReceiver["states"];
}

/**
 * An engine whose saved states outlive its process. Those of the last sequence go to the next process while it loads
 * the model, and any other when it is first needed there.
 */
export class RestartableEngine implements Engine, Disposable {
  private readonly buffers = new Map<number, StateBuffer>();
  /** The buffers that each slot's sequence has been saved to or restored from, but for its checkpoints. */
  private readonly usedBySlot = new Map<number, Set<number>>();
  /** The same for the last sequence to leave the device. Sleep moves the most recently used one last. */
  private usedByLast = new Set<number>();
  private sending?: Promise<void>;

  constructor(private current: RunningEngine) {}

  /** The process that it runs on, or last ran on. */
  get running(): RunningEngine {
    return this.current;
  }

  get parkedBytes(): number {
    return [...this.buffers.values()].reduce((sum, { parked }) => sum + (parked?.view.length ?? 0), 0);
  }

  /** Brings every saved state into the service, a buffer at a time so that memory does not double. */
  async park(): Promise<void> {
    const { engine, states } = this.current;
    for (const [id, buffer] of this.buffers) {
      if (buffer.parked) continue;
      buffer.parked = await states.take(id);
      await engine.freeState(id);
    }
  }

  /** Copies the last sequence's states to a process that is starting. They stay parked until `moveTo`. */
  sendAhead(receiver: StateReceiver, hasLoaded: AbortSignal): Promise<void> {
    const send = async (): Promise<void> => {
      for (const id of this.usedByLast) {
        const buffer = this.buffers.get(id);
        if (!buffer?.parked || hasLoaded.aborted) continue;
        await receiver.engine.allocateState(id, buffer.capacity, true);
        await receiver.states.give(id, buffer.parked);
        buffer.sentThrough = receiver.states;
      }
    };
    // A process that has died fails its load too, and a state that was not sent goes when it is needed.
    this.sending = send()
      .catch(() => undefined)
      .finally(() => (this.sending = undefined));
    return this.sending;
  }

  /** Carries on in `successor`, unless its context could not take the parked states. */
  moveTo(successor: RunningEngine): boolean {
    const before = this.current.context;
    const after = successor.context;
    if ((["tokens", "flashAttention", "kvType"] as const).some((key) => before[key] !== after[key])) return false;
    this.current = successor;
    for (const [id, { capacity, parked, sentThrough }] of this.buffers) {
      if (sentThrough !== successor.states) continue;
      parked?.[Symbol.dispose]();
      this.buffers.set(id, { capacity });
    }
    return true;
  }

  tokenize(texts: string[]): Promise<Token[][]> {
    return this.current.engine.tokenize(texts);
  }

  step(feeds: Feed[], run?: Run): Promise<Choice[][]> {
    return this.current.engine.step(feeds, run);
  }

  pickAgain(keptLogits: number, required: Bytes): Promise<Choice | undefined> {
    return this.current.engine.pickAgain(keptLogits, required);
  }

  addGrammar(id: number, grammar: Grammar): Promise<void> {
    return this.current.engine.addGrammar(id, grammar);
  }

  removeGrammar(id: number): Promise<void> {
    return this.current.engine.removeGrammar(id);
  }

  draftStep(feed: Feed): Promise<Choice[][]> {
    return this.current.engine.draftStep(feed);
  }

  truncate(sequence: number, length: number): Promise<void> {
    const used = this.usedBySlot.get(sequence);
    if (used && length === 0) {
      this.usedByLast = used;
      this.usedBySlot.delete(sequence);
    }
    return this.current.engine.truncate(sequence, length);
  }

  share(source: number, target: number, from: number, to: number): Promise<void> {
    return this.current.engine.share(source, target, from, to);
  }

  stateSize(part: StatePart): Promise<number> {
    return this.current.engine.stateSize(part);
  }

  allocateState(id: number, capacity: number, zeroFilled: boolean): Promise<void> {
    this.buffers.set(id, { capacity });
    return this.current.engine.allocateState(id, capacity, zeroFilled);
  }

  async saveState(part: StatePart, id: number): Promise<void> {
    this.noteUse(part, id);
    await this.unpark(id, { withState: false });
    await this.current.engine.saveState(part, id);
  }

  async restoreState(part: StatePart, id: number): Promise<void> {
    this.noteUse(part, id);
    await this.unpark(id, { withState: true });
    await this.current.engine.restoreState(part, id);
  }

  async freeState(id: number): Promise<void> {
    using parked = this.buffers.get(id)?.parked;
    this.buffers.delete(id);
    if (!parked) await this.current.engine.freeState(id);
  }

  /** Frees the parked states. An idle service may never collect them otherwise. */
  [Symbol.dispose](): void {
    const parked = [...this.buffers.values()].map((buffer) => buffer.parked);
    this.buffers.clear();
    const free = (): void => parked.forEach((bytes) => bytes?.[Symbol.dispose]());
    // Not from under a write to the pipe.
    if (this.sending) void this.sending.then(free);
    else free();
  }

  private noteUse({ kind, sequence }: StatePart, id: number): void {
    if (kind !== "checkpoint")
      this.usedBySlot.set(sequence, (this.usedBySlot.get(sequence) ?? new Set<number>()).add(id));
  }

  /** If the buffer is parked, allocates it in the present engine process, and copies its state there if asked. */
  private async unpark(id: number, { withState }: { withState: boolean }): Promise<void> {
    const buffer = this.buffers.get(id);
    if (!buffer?.parked) return;
    using parked = buffer.parked;
    await this.allocateState(id, buffer.capacity, true);
    if (withState) await this.current.states.give(id, parked);
  }
}
