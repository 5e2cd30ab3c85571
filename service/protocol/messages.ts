// The messages for status, residency and settings. schemas.ts has their parameters.
// docs/protocol.md describes them for other clients.
import {
  ErrorCodes,
  type InitializeResult,
  LSPErrorCodes,
  NotificationType,
  ResponseError,
} from "vscode-languageserver-protocol";
import { PilotlightError, type Problem, problemOf } from "../base/errors";
import { notification, request, requestWithoutParams } from "./declare";
import { type Role, ROLES } from "./roles";
import type { ServerStatus } from "./team";
import type { SleepTier, Tier } from "./tiers";

/** What llama.cpp computes on. */
export type ComputeBackend = "cuda" | "vulkan" | "metal" | "cpu";

export interface MemoryUse {
  deviceBytes: { weights: number; kv: number; compute: number };
  hostBytes: { state: number; weights: number };
}

/** Someone who has the GPU: a command, a task in an editor, the user, or a program seen on the card. */
export interface Holder {
  kind: "command" | "editor" | "user" | "program";
  name: string;
  /** When it ends by itself, in ISO 8601. */
  until?: string;
}

export interface Counters {
  promptTokensComputed: number;
  promptTokensReused: number;
  tokensGenerated: number;
  /** In pauses, with no request waiting. The counters above leave these out. */
  backgroundTokensComputed: number;
  stateBuffersAllocated: number;
  stateBuffersRecycled: number;
}

export interface RoleStatus {
  model: { name: string; path: string } | null;
  /** `error` only if no model serves the role. */
  state: "no-model" | "loading" | "ready" | "asleep" | "error";
  tier: Tier;
  enginePid: number | null;
  backend: ComputeBackend | null;
  device: string | null;
  /** How it was fitted to the card, in words. */
  fit: string | null;
  /** The longest sequence that it can hold. Until it has loaded, what it will ask for. */
  contextTokens: number | null;
  problem: Problem | null;
  /** The team server that the role's requests go to. The other fields are the local model's, which stands in for it. */
  server: ServerStatus | null;
}

/** One model that has an engine or cached prompts, whether or not a role names it. */
export interface LoadedModelStatus extends Pick<MemoryUse, "deviceBytes"> {
  name: string;
  path: string;
  roles: Role[];
  tier: Tier;
  enginePid: number | null;
  /** What the driver calls the engine, which in a container may be the host's id for it. */
  driverPid: number | null;
  /** The cards that its engine is on. An address is empty where the back end gives none. */
  busIds: string[];
  /** Whether it is loading or answering. `sleeps` then counts from the end of that. */
  isBusy: boolean;
  /** The tiers that it will go down to if nothing uses it, counted from when this status was made. */
  sleeps: { tier: SleepTier; inSeconds: number }[];
}

/** Its own fields are the completion model's, except that memory counts every model and `tier` is the highest. */
export interface Status extends MemoryUse, RoleStatus {
  version: string;
  /** Null when no service is running. */
  servicePid: number | null;
  roles: Record<Role, RoleStatus>;
  loadedModels: LoadedModelStatus[];
  /** How long the service will last once this client has left. Null while it has another, or if there is no service. */
  lingerSeconds: number | null;
  /** Why the CPU stands in for a GPU that nobody has borrowed. */
  cardProblem: Problem | null;
  leases: Holder[];
  warnings: string[];
  blocks: { total: number; free: number };
  counters: Counters;
}

/** Everywhere that code may be sent. */
export function serverUrlsOf({ roles }: Status): string[] {
  return ROLES.flatMap((role) => roles[role].server?.url ?? []);
}

export const Initialize = request("initialize").returning<InitializeResult>();
export const Shutdown = requestWithoutParams("shutdown").returning<null>();
/** Takes the place of a document's text that is past the limits, so that nobody pays for parsing it. */
export const DocumentTooLarge = notification("pilotlight/documentTooLarge");

export const Hello = requestWithoutParams("pilotlight/hello").returning<{ version: string; pid: number }>();
export const GetStatus = requestWithoutParams("pilotlight/status").returning<Status>();
export const Sleep = request("pilotlight/sleep").returning<Status>();
export const Wake = requestWithoutParams("pilotlight/wake").returning<Status>();
/** Tries at once whatever has failed: each team server, with no code, and each model. */
export const TryAgain = requestWithoutParams("pilotlight/tryAgain").returning<Status>();
export const LoadModel = request("pilotlight/loadModel").returning<Status>();
/** Unlike sleep, it frees the host's memory too, and cached prompts with it. */
export const UnloadModel = request("pilotlight/unloadModel").returning<Status>();
/** For this client alone, and until it leaves. No setting changes. */
export const UseChatModel = request("pilotlight/useChatModel").returning<null>();
export const Stop = requestWithoutParams("pilotlight/stop").returning<null>();
export const StatusChanged = new NotificationType<Status>("pilotlight/statusChanged");

export const FocusChanged = notification("pilotlight/focusChanged");
/** The user is probably about to type, in this open document if one is named, or else to chat. */
export const Intent = notification("pilotlight/intent");

// A lease has an id of its client's choosing, and ends at the latest with that client's connection.
/** Answers once the card is free. */
export const Lend = request("pilotlight/lend").returning<null>();
/** The same, if the command line matches `idle.lendTo`. Answers whether it did. */
export const LendIfMatching = request("pilotlight/lendIfMatching").returning<boolean>();
export const EndLease = notification("pilotlight/endLease");
export const LendUntilResumed = requestWithoutParams("pilotlight/lendUntilResumed").returning<Status>();
export const Resume = requestWithoutParams("pilotlight/resume").returning<Status>();
/** Unlike `Resume`, it also ends the leases of commands that still run. */
export const ResumeAll = requestWithoutParams("pilotlight/resumeAll").returning<Status>();
/** From our own command, for a lease that outlasts the connection. Answers whether the service can tell when it ends. */
export const TakeTicket = request("pilotlight/takeTicket").returning<boolean>();

/** Writes shared keys to settings.json. A null value removes its key. */
export const WriteSettings = request("pilotlight/writeSettings").returning<null>();

export type SettingValues = Record<string, unknown>;

/** A key that is not the same in an editor and in settings.json. */
export interface Disagreement {
  key: string;
  /**
   * `conflict`: both sides have changed it. `invalid`: the editor's value is, as `problem` says.
   * `override`: the editor has a value of its own. `stale`: the editor could not take the file's.
   */
  kind: "conflict" | "invalid" | "override" | "stale";
  problem?: Problem;
  /** Absent if the file lacks the key. */
  inFile?: unknown;
}

export interface Reconciliation {
  /** What both sides had when they last agreed, now that settings.json has taken the editor's changes. */
  agreed: SettingValues;
  /** The file's changes, with null for a key that it has lost. Each joins `agreed` once the editor has it. */
  forEditor: SettingValues;
  disagreements: Disagreement[];
}

/** For an editor with a settings page of its own. `editor` has what the user has set there, unless its file is broken. */
export const ReconcileSettings = request("pilotlight/reconcileSettings").returning<Reconciliation>();
/** To a client that has reconciled: settings.json may have changed. */
export const SettingsChanged = new NotificationType<Record<string, never>>("pilotlight/settingsChanged");

export function toResponseError(error: unknown): ResponseError<Problem> {
  const problem = problemOf(error);
  return new ResponseError(LSPErrorCodes.RequestFailed, `${problem.problem} ${problem.remedy}`, problem);
}

/** What a failed request means to the user, whether the service refused it or went away. */
export function fromResponseError(error: unknown): unknown {
  if (!(error instanceof ResponseError)) return error;
  const problem = error.data as Problem | undefined;
  if (problem?.remedy) return new PilotlightError(problem.code, problem);
  return new PilotlightError("service-unavailable", {
    problem:
      error.code === ErrorCodes.PendingResponseRejected
        ? "The Pilotlight service did not answer, since it was stopped or has ended."
        : `The Pilotlight service did not answer (${error.message}).`,
    remedy: "Try again; it starts by itself.",
  });
}
