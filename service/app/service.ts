import { EventEmitter } from "node:events";
import type { Backend, Caller } from "../backends/backend";
import { FallbackBackend } from "../backends/fallback-backend";
import { createLoadedModel, type LoadedModel, type ModelTarget } from "../backends/local/loaded-model";
import { LocalBackend } from "../backends/local/local-backend";
import { ServedModels } from "../backends/local/served-models";
import { ToolSupport } from "../backends/local/tool-support";
import { RemoteBackend } from "../backends/remote/remote-backend";
import { Applier } from "../chat/applier";
import { Chatter } from "../chat/chatter";
import { createCompletionFeature } from "../completion/feature";
import type { CompletionFeature } from "../completion/session";
import type { Templates } from "../engine/templates";
import type { Services } from "../lsp/services";
import type { NextEditFeature } from "../next-edit/session";
import type { Status } from "../protocol/messages";
import { byRole, type Role, ROLES } from "../protocol/roles";
import type { Settings } from "../protocol/settings";
import type { ServerKeys } from "../protocol/team";
import { Activity } from "../residency/activity";
import { Leases } from "../residency/leases/leases";
import { type Machine, ModelPool } from "../residency/model-pool";
import { Roles } from "../residency/roles";
import { BackgroundBudget } from "../scheduling/background-budget";
import { RightOfWay } from "../scheduling/right-of-way";
import type { ProjectSearch } from "../search/project-search";
import { createServingFeature, type ServingFeature } from "../serving/feature";
import { SharedSettings } from "../settings/shared-settings";
import type { Parsers } from "../syntax/parsers";
import type { Configuration } from "./configuration";
import { liveStatus, zeroCounters } from "./status";

/** Wires the features to their back ends, and those to the pool. No request for a suggestion or an answer passes through it. */
export class Service implements Services {
  readonly events = new EventEmitter<{ statusChanged: []; reconfigured: [] }>().setMaxListeners(0);
  readonly settings: SharedSettings;
  readonly activity: Activity;
  readonly pool: ModelPool<LoadedModel, ModelTarget>;
  readonly roles: Roles<LoadedModel, ModelTarget>;
  readonly leases: Leases;
  readonly backends: Record<Role, Backend>;
  readonly completion: CompletionFeature;
  readonly nextEdit: NextEditFeature;
  readonly chatter: Chatter;
  readonly applier: Applier;
  readonly serving: ServingFeature;
  /** As the status reports it. The process keeps it up to date, since only that knows its clients. */
  lingerSeconds: number | null = null;

  private readonly remotes: Record<Role, RemoteBackend>;
  private readonly counters = zeroCounters();

  constructor(
    private readonly configuration: Configuration,
    machine: Machine,
    parsers: Parsers,
    templates: Templates,
    readonly search: ProjectSearch,
  ) {
    const { clock } = machine;
    const onChange = (): void => void this.events.emit("statusChanged");
    this.settings = new SharedSettings(configuration.file, () => this.reconfigure());
    this.activity = new Activity(clock, machine.isOnBattery);

    const shared = { counters: this.counters, clock, templates, rightOfWay: new RightOfWay(clock) };
    const pool = (this.pool = new ModelPool<LoadedModel, ModelTarget>({
      machine,
      activity: this.activity,
      createModel: (engine, target, hostShare) => createLoadedModel(engine, target, shared, hostShare),
      onChange,
    }));
    const roles = (this.roles = new Roles({
      roles: ROLES,
      pool,
      targetOf: (settings, role) => configuration.targetOf(settings, role),
      onChange,
    }));
    this.leases = new Leases({ pool, clock, stored: configuration });

    this.remotes = byRole((role) => new RemoteBackend({ role, clock, onChange }));
    const toolSupport = new ToolSupport(templates);
    const currentSettings = (): Settings => this.settings.current();
    this.backends = byRole((role) => {
      const local = new LocalBackend({ role, roles, pool, clock, toolSupport, currentSettings });
      return new FallbackBackend(this.remotes[role], local);
    });

    const budget = new BackgroundBudget(clock, this.activity);
    this.completion = createCompletionFeature(this.backends.completion, { clock, parsers, budget });
    this.nextEdit = { backend: this.backends.nextEdit, parsers, clock };
    this.chatter = new Chatter(this.backends.chat, clock);
    this.applier = new Applier(this.chatter, parsers);
    const forget = (owners: string[]): Promise<void> => this.backends.chat.forget(owners);
    const served = new ServedModels({ roles, pool, clock, currentSettings, forget });
    this.serving = createServingFeature(served, { clock, parsers, currentSettings });
    this.reconfigure();
  }

  status(keys?: ServerKeys): Status {
    const { configuration, pool, roles, remotes, counters, lingerSeconds } = this;
    return liveStatus({ configuration, pool, roles, remotes, counters, lingerSeconds }, keys);
  }

  async tryAgain(caller: Caller): Promise<void> {
    for (const role of ROLES) await this.backends[role].tryAgain(caller);
  }

  async engineMilliseconds(): Promise<number> {
    const state = this.roles.residencyOf("completion")?.state;
    return !state || state.tier === "released" ? 0 : state.running.engine.millisecondsInLlama();
  }

  /** Follows a change on disk. Broken settings leave the last good ones in force for idling. */
  reconfigure(): void {
    const { settings } = this.configuration.inspect();
    if (settings) {
      this.roles.follow(settings);
      for (const role of ROLES) this.remotes[role].follow(settings);
    }
    this.events.emit("statusChanged");
    this.events.emit("reconfigured");
  }
}
