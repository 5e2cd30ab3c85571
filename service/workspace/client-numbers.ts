export interface ClientNumber extends Disposable {
  value: number;
}

/** Gives each client the lowest free number. One that reconnects gets its number back, and so its cached prompts. */
export class ClientNumbers {
  private readonly taken = new Set<number>();

  take(): ClientNumber {
    let value = 0;
    while (this.taken.has(value)) value++;
    this.taken.add(value);
    return { value, [Symbol.dispose]: () => this.taken.delete(value) };
  }
}
