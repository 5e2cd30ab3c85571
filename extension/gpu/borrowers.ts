import { randomUUID } from "node:crypto";
import { Disposable } from "vscode";
import { EndLease, LendIfMatching } from "../../service/protocol/messages";
import type { ServiceLink } from "../connection/service-link";

interface Work {
  id: string;
  commandLine: string;
}

/** Programs that this window has running. The service decides which of them borrow the GPU. */
export class Borrowers implements Disposable {
  private readonly running = new Map<object, Work>();
  private readonly lentTo = new WeakSet<Work>();
  private readonly listeners: Disposable;

  constructor(private readonly link: ServiceLink) {
    this.listeners = Disposable.from(
      link.onDidConnect(() => this.running.forEach((work) => void this.offer(work))),
      // Restart it and renew the lease, before another window starts a service that would take the GPU.
      link.onDidLoseService(() => {
        if ([...this.running.values()].some((work) => this.lentTo.has(work))) void link.join();
      }),
    );
  }

  /** Resolves once the GPU is free, if this program is to have it. */
  start(key: object, commandLine: string): Promise<void> {
    this.end(key);
    const work = { id: randomUUID(), commandLine };
    this.running.set(key, work);
    return this.offer(work);
  }

  end(key: object): void {
    const work = this.running.get(key);
    this.running.delete(key);
    if (work) this.link.ifConnected((client) => client.sendNotification(EndLease, { id: work.id }));
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private async offer(work: Work): Promise<void> {
    if (!this.link.isConnected) return;
    const isLent = await this.link
      .connect()
      .then((client) => client.sendRequest(LendIfMatching, work))
      .catch(() => false);
    if (isLent) this.lentTo.add(work);
  }
}
