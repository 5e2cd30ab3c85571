import type { Clock } from "../../base/clock";
import type { Generated } from "../../protocol/serving";
import type { Settings } from "../../protocol/settings";
import type { ModelPool } from "../../residency/model-pool";
import type { Hold } from "../../residency/residency";
import type { Roles } from "../../residency/roles";
import type { Caller } from "../backend";
import type { ServedBackend, ServedJob } from "../served-backend";
import { answerAcrossMoves } from "./answering";
import type { LoadedModel, ModelTarget } from "./loaded-model";

/** A file is loaded in one way whatever it is asked for, or a chat and a completion would reload it in turn. */
const LOADED_AS = "chat";

export interface ServedModelsOptions extends Pick<ServedBackend, "forget"> {
  roles: Roles<LoadedModel, ModelTarget>;
  pool: ModelPool<LoadedModel, ModelTarget>;
  clock: Clock;
  currentSettings: () => Settings;
}

/** Any model on this machine, as a guest in the pool. One that a role has is shared with that role. */
export class ServedModels implements ServedBackend {
  constructor(private readonly options: ServedModelsOptions) {}

  invite(model: string): Disposable {
    return this.options.roles.invite(LOADED_AS, model, this.options.currentSettings());
  }

  generate(job: ServedJob): Promise<Generated | undefined> {
    const { clock, currentSettings } = this.options;
    return answerAcrossMoves({
      ...job,
      clock,
      acquire: () => this.acquireNamed(job.model, job.signal),
      begin: ({ chatWriter }) => chatWriter.beginServed(job, currentSettings()),
    });
  }

  acquire({ settings }: Caller, signal?: AbortSignal): Promise<Hold<LoadedModel> | undefined> {
    return this.acquireNamed(settings["completion.model"], signal);
  }

  acquireIfAwake({ settings }: Caller): Hold<LoadedModel> | undefined {
    const { roles, pool, currentSettings } = this.options;
    return pool.find(roles.guestTarget(LOADED_AS, settings["completion.model"], currentSettings()))?.acquireIfAwake();
  }

  fallbackFor(): undefined {
    return undefined;
  }

  forget(owners: string[]): Promise<void> {
    return this.options.forget(owners);
  }

  private acquireNamed(model: string, signal?: AbortSignal): Promise<Hold<LoadedModel> | undefined> {
    return this.options.roles.acquireGuest(LOADED_AS, model, this.options.currentSettings(), signal);
  }
}
