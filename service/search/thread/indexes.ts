import { setImmediate as nextTurn, setTimeout as delay } from "node:timers/promises";
import { Mutex } from "async-mutex";
import type { Parsers } from "../../syntax/parsers";
import { type IndexSize, OWN_SHARE } from "../limits";
import { allowOptimizingWebAssembly } from "../optimizing";
import { FolderIndex, type Surroundings } from "./folder-index";

/** A suggestion is usually on screen by then. */
const QUIET_AFTER_KEY_MS = 1500;
/** A save or a checkout comes as many changes. */
const SETTLE_MS = 500;
const SWEEP_EVERY_MS = 30_000;

/** Every folder's index, under one set of limits, and the one loop that works on them. */
export class Indexes implements Surroundings {
  private readonly indexes = new Map<string, FolderIndex>();
  /** A step or a search may still be using one of these. */
  private readonly dropped: FolderIndex[] = [];
  private readonly sweptAtMs = new WeakMap<FolderIndex, number>();
  private readonly awaited = new Set<{ indexes: FolderIndex[] }>();
  private readonly changing = new Mutex();
  private settledAtMs = 0;
  private turn = 0;
  private isWorking = false;
  private isStepping = false;
  private wake?: () => void;

  constructor(
    readonly parsers: Parsers,
    private readonly limits: IndexSize,
    private readonly msSinceKey: () => number,
  ) {}

  get(root: string): FolderIndex | undefined {
    return this.indexes.get(root);
  }

  keep(roots: readonly string[]): void {
    for (const [root, index] of this.indexes) {
      if (!roots.includes(root) && this.indexes.delete(root)) this.dropped.push(index);
    }
    for (const root of roots) if (!this.indexes.has(root)) this.indexes.set(root, new FolderIndex(root, this));
    this.work();
  }

  /** Works on these at once, though the user is typing. Resolves to whether they are complete. */
  async catchUp(roots: readonly string[], waitMs: number): Promise<boolean> {
    const deadlineMs = performance.now() + waitMs;
    const wait = { indexes: roots.flatMap((root) => this.indexes.get(root) ?? []) };
    const isComplete = (): boolean => roots.every((root) => this.indexes.get(root)?.isComplete !== false);
    // A change that was made just before the question is reported in this turn or the next.
    await delay(1);
    this.awaited.add(wait);
    this.work();
    while (!isComplete() && performance.now() < deadlineMs) await delay(1);
    this.awaited.delete(wait);
    return isComplete();
  }

  /** No index changes or closes meanwhile, so a file's id stays that file's. */
  whileStill<Result>(read: () => Promise<Result>): Promise<Result> {
    return this.changing.runExclusive(read);
  }

  /** For after a search, so that an index that nobody asks costs nothing. */
  sweepIfDue(roots: readonly string[]): void {
    for (const index of roots.flatMap((root) => this.indexes.get(root) ?? [])) {
      const sweptAtMs = this.sweptAtMs.get(index) ?? 0;
      if (index.hasWork || performance.now() - sweptAtMs < SWEEP_EVERY_MS) continue;
      this.sweptAtMs.set(index, performance.now());
      index.sweep();
      this.onChange();
    }
  }

  hasRoomFor(what: "files" | "folders", index: FolderIndex): boolean {
    const fits = (indexes: FolderIndex[], share: number): boolean => {
      const isUnder = (limit: number, sizeOf: (one: FolderIndex) => number): boolean =>
        indexes.reduce((sum, one) => sum + sizeOf(one), 0) < share * limit;
      const { files, folders, bytes } = this.limits;
      if (what === "folders") return isUnder(folders, ({ folderCount }) => folderCount);
      return isUnder(files, ({ table }) => table.count) && isUnder(bytes, ({ table }) => table.store.bytes);
    };
    return fits([...this.indexes.values()], 1) || fits([index], OWN_SHARE);
  }

  onChange(): void {
    if (this.isWorking) return;
    this.settledAtMs = performance.now() + SETTLE_MS;
    this.work();
  }

  private work(): void {
    this.wake?.();
    if (this.isWorking) return;
    this.isWorking = true;
    // A failure ends the thread, and the next search starts another.
    void this.workUntilDone();
  }

  private async workUntilDone(): Promise<void> {
    for (;;) {
      await nextTurn();
      await this.changing.runExclusive(() => this.dropped.splice(0).forEach((index) => index[Symbol.dispose]()));
      const busy = [...this.indexes.values()].filter(({ hasWork }) => hasWork);
      if (busy.length === 0) break;
      const urgent = busy.find(
        (index) => !index.isComplete && [...this.awaited].some(({ indexes }) => indexes.includes(index)),
      );
      const restMs = Math.max(QUIET_AFTER_KEY_MS - this.msSinceKey(), this.settledAtMs - performance.now());
      // In turns, so that a huge folder does not keep a small one waiting.
      const next = urgent ?? (restMs <= 0 ? busy[this.turn++ % busy.length] : undefined);
      this.noteStepping(next !== undefined);
      await (next ? this.changing.runExclusive(() => next.step()) : this.rest(restMs));
    }
    this.noteStepping(false);
    this.isWorking = false;
  }

  private noteStepping(isStepping: boolean): void {
    if (isStepping !== this.isStepping) allowOptimizingWebAssembly(!isStepping);
    this.isStepping = isStepping;
  }

  private async rest(ms: number): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => (timer = setTimeout((this.wake = resolve), ms)));
    clearTimeout(timer);
  }
}
