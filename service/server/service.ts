import { EventEmitter } from "node:events";
import { type Place, prepareRequest } from "../completion/request";
import type { EngineTarget, RunningEngine } from "../engine/launch";
import type { CompletionAnswer, SleepTier, Status } from "../protocol/messages";
import { parseSettings, withOverrides } from "../protocol/settings";
import type { Clock } from "../residency/clock";
import { Residency } from "../residency/residency";
import type { Configuration } from "./configuration";
import { liveStatus, zeroCounters } from "./status";
import { createWorkload, type Workload, type WorkloadTarget } from "./workload";

export interface ServiceOptions {
  configuration: Configuration;
  clock: Clock;
  launch: (target: EngineTarget) => Promise<RunningEngine>;
}

/** What all clients share, whatever they are connected by. */
export class Service {
  readonly events = new EventEmitter<{ statusChanged: [] }>().setMaxListeners(0);

  private readonly counters = zeroCounters();
  private readonly seats = new Set<number>();
  private readonly configuration: Configuration;
  private readonly clock: Clock;
  private readonly residency: Residency<Workload, WorkloadTarget>;

  constructor({ configuration, clock, launch }: ServiceOptions) {
    this.configuration = configuration;
    this.clock = clock;
    this.residency = new Residency({
      clock,
      launch,
      idle: parseSettings({}, "the defaults"),
      moveIn: (running, target) => createWorkload(running, target.cache, this.counters, clock),
      onChange: () => this.events.emit("statusChanged"),
    });
    this.reconfigure();
  }

  /** The lowest number that no client has. One that reconnects gets its number back, and so its cached prompts. */
  takeSeat(): Disposable & { number: number } {
    let number = 0;
    while (this.seats.has(number)) number++;
    this.seats.add(number);
    return { number, [Symbol.dispose]: () => this.seats.delete(number) };
  }

  async complete(place: Place, overrides: Record<string, unknown>, signal: AbortSignal): Promise<CompletionAnswer> {
    const startMs = this.clock.nowMs();
    const settings = withOverrides(this.configuration.file.read().settings, overrides);
    const request = prepareRequest(place, settings);
    if ("reason" in request) return { items: [], declined: request };

    const target = this.configuration.targetOf(settings);
    const outcome = await this.residency.use(target, ({ completer }) => completer.complete(request, signal));
    if (!outcome) return { items: [] };
    if ("reason" in outcome) return { items: [], declined: outcome };
    const { items, layout, usage } = outcome;
    return { items, report: { layout, ...usage, milliseconds: this.clock.nowMs() - startMs } };
  }

  status(): Status {
    return liveStatus(this.configuration.inspect(), this.residency, this.counters);
  }

  async wake(): Promise<void> {
    const target = this.configuration.targetOf(this.configuration.file.read().settings);
    await this.residency.use(target, () => Promise.resolve());
  }

  sleep(tier: SleepTier): Promise<void> {
    return this.residency.sleep(tier);
  }

  halt(): Promise<void> {
    return this.residency.halt();
  }

  writeSettings(values: Record<string, unknown>, onlyIfAbsent: boolean): void {
    this.configuration.file.write(values, onlyIfAbsent);
    this.reconfigure();
  }

  /** Follows a change on disk. Broken settings leave the last good ones in force for idling. */
  reconfigure(): void {
    const { settings, target } = this.configuration.inspect();
    if (settings) this.residency.setIdleSettings(settings);
    if (target) void this.residency.retainOnly(target);
    this.events.emit("statusChanged");
  }
}
