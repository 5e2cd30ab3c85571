import type { ServedJob } from "../backends/served-backend";
import type { Generated, GenerateParams, Infilled, InfillParams } from "../protocol/serving";
import type { ServingFeature } from "./feature";
import { generate } from "./generate";
import { Guests } from "./guests";
import { Infiller } from "./infiller";

/** What one `pilotlight serve` has of the service. */
export class ServingSession implements Disposable {
  private readonly guests: Guests;
  private infiller?: Infiller;

  constructor(private readonly feature: ServingFeature) {
    this.guests = new Guests((model) => feature.backend.invite(model));
  }

  async generate(
    params: Omit<GenerateParams, "id">,
    signal: AbortSignal,
    onProgress: ServedJob["onProgress"],
  ): Promise<Generated | null> {
    const { backend, owners } = this.feature;
    using _guest = this.guests.use(params.model);
    using owner = owners.take(params.prompt);
    return (await generate(backend, { ...params, owner: owner.name, signal, onProgress })) ?? null;
  }

  async infill(params: InfillParams, signal: AbortSignal): Promise<Infilled | null> {
    using _guest = this.guests.use(params.model);
    return (await (this.infiller ??= new Infiller(this.feature)).infill(params, signal)) ?? null;
  }

  [Symbol.dispose](): void {
    this.infiller?.[Symbol.dispose]();
    this.guests[Symbol.dispose]();
  }
}
