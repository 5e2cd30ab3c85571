import { ApiError } from "./errors";

/** The places in a queue. */
export class Places {
  private taken = 0;

  constructor(private readonly total: number) {}

  /** All or none. */
  take(count: number): Disposable {
    if (this.taken + count > this.total) {
      throw new ApiError(429, "busy", `${this.taken} requests are already waiting or under way. Try again shortly.`);
    }
    this.taken += count;
    return { [Symbol.dispose]: () => void (this.taken -= count) };
  }
}
