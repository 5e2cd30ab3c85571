import { PilotlightError } from "../../base/errors";
import type { Holder } from "../../protocol/messages";
import type { Leases } from "./leases";

const LEASES_MAX = 256;
const NAME_CHARACTERS_MAX = 80;

/** One client's leases, by the ids that it chose. They end with its connection at the latest. */
export class ClientLeases implements Disposable {
  private readonly held = new Map<string, Disposable>();

  constructor(private readonly leases: Leases) {}

  /** Resolves once the card is free. */
  lend(id: string, name: string): Promise<void> {
    return this.take(id, "command", name);
  }

  /** The same if `idle.lendTo` matches the command line. Resolves to whether it did. */
  async lendIfMatching(id: string, commandLine: string): Promise<boolean> {
    const name = this.leases.nameIfMatching(commandLine);
    if (name !== undefined) await this.take(id, "editor", name);
    return name !== undefined;
  }

  end(id: string): void {
    this.held.get(id)?.[Symbol.dispose]();
    this.held.delete(id);
  }

  [Symbol.dispose](): void {
    for (const id of this.held.keys()) this.end(id);
  }

  private async take(id: string, kind: Holder["kind"], name: string): Promise<void> {
    if (this.held.size >= LEASES_MAX) {
      throw new PilotlightError("bad-argument", {
        problem: `This client holds ${LEASES_MAX} leases.`,
        remedy: "End some first.",
      });
    }
    const printable = name.slice(0, NAME_CHARACTERS_MAX).replaceAll(/\p{Cc}/gu, " ");
    const earlier = this.held.get(id);
    this.held.set(id, this.leases.lend({ kind, name: printable }));
    earlier?.[Symbol.dispose]();
    await this.leases.vacateCard();
  }
}
