interface Cell<T> {
  value: T;
  holders: number;
  release: (value: T) => void;
}

/**
 * A reference-counted handle. The value is released when its last handle is disposed; a second dispose does nothing.
 */
export class Shared<T> implements Disposable {
  private constructor(private cell?: Cell<T>) {}

  static own<T>(value: T, release: (value: T) => void): Shared<T> {
    return new Shared({ value, holders: 1, release });
  }

  get value(): T {
    return this.held.value;
  }

  get isSoleHolder(): boolean {
    return this.held.holders === 1;
  }

  share(): Shared<T> {
    this.held.holders++;
    return new Shared(this.cell);
  }

  [Symbol.dispose](): void {
    const { cell } = this;
    this.cell = undefined;
    if (cell && --cell.holders === 0) cell.release(cell.value);
  }

  private get held(): Cell<T> {
    if (!this.cell) throw new Error("a handle was used after it was disposed");
    return this.cell;
  }
}

export function disposeAll(handles: Iterable<Disposable | undefined>): void {
  for (const handle of handles) handle?.[Symbol.dispose]();
}
