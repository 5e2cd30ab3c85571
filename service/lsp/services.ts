import type { EventEmitter } from "node:events";
import type { Caller } from "../backends/backend";
import type { Applier } from "../chat/applier";
import type { Chatter } from "../chat/chatter";
import type { CompletionFeature } from "../completion/session";
import type { NextEditFeature } from "../next-edit/session";
import type { Status } from "../protocol/messages";
import type { ServerKeys } from "../protocol/team";
import type { Activity } from "../residency/activity";
import type { Leases } from "../residency/leases/leases";
import type { ModelPool } from "../residency/model-pool";
import type { Roles } from "../residency/roles";
import type { ProjectSearch } from "../search/project-search";
import type { ServingFeature } from "../serving/feature";
import type { SharedSettings } from "../settings/shared-settings";

/** What the handlers of all clients share. app/service.ts provides it. */
export interface Services {
  readonly events: EventEmitter<{ statusChanged: []; reconfigured: [] }>;
  readonly settings: SharedSettings;
  readonly completion: CompletionFeature;
  readonly nextEdit: NextEditFeature;
  readonly chatter: Chatter;
  readonly applier: Applier;
  readonly serving: ServingFeature;
  readonly search: ProjectSearch;
  readonly activity: Activity;
  readonly leases: Leases;
  readonly pool: Pick<ModelPool, "sleep" | "card">;
  readonly roles: Pick<Roles, "load" | "unload" | "invite">;
  status(keys?: ServerKeys): Status;
  /** Tries at once whatever has failed, in every role. */
  tryAgain(caller: Caller): Promise<void>;
  /** How long the completion model's present engine has spent inside llama.cpp. */
  engineMilliseconds(): Promise<number>;
}
