/** Each one that is kept holds its cache in host memory, even asleep. */
const GUESTS_KEPT = 4;

interface Guest {
  invitation: Disposable;
  requests: number;
}

/** The models that one client has asked for. The latest few stay in the pool between its requests. */
export class Guests implements Disposable {
  /** The least recently used first. */
  private readonly byModel = new Map<string, Guest>();

  constructor(private readonly invite: (model: string) => Disposable) {}

  use(model: string): Disposable {
    const guest = this.byModel.get(model) ?? { invitation: this.invite(model), requests: 0 };
    this.byModel.delete(model);
    this.byModel.set(model, guest);
    guest.requests++;
    this.dismissSurplus();
    return {
      [Symbol.dispose]: () => {
        guest.requests--;
        this.dismissSurplus();
      },
    };
  }

  [Symbol.dispose](): void {
    for (const { invitation } of this.byModel.values()) invitation[Symbol.dispose]();
    this.byModel.clear();
  }

  private dismissSurplus(): void {
    for (const [model, { invitation, requests }] of [...this.byModel].slice(0, -GUESTS_KEPT)) {
      if (requests > 0) continue;
      this.byModel.delete(model);
      invitation[Symbol.dispose]();
    }
  }
}
