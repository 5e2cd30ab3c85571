import { EventEmitter } from "node:events";
import { chatOwnerOf } from "../chat/chatter";
import type { Completion } from "../completion/completer";
import type { Source } from "../completion/context/ranking";
import { reasonAgainstAll } from "../completion/declining";
import { type CompletionRequest, type Place, prepareRequest } from "../completion/request";
import type { Parsers } from "../syntax/parsers";
import { noClientFiles, type ClientFiles } from "../privacy/named-files";
import { Screening } from "../privacy/screening";
import type { ChatAnswer, ChatParams, Progress } from "../protocol/chat";
import { hasCode, messageOf } from "../base/errors";
import type { CompletionAnswer } from "../protocol/completion";
import { type Reconciliation, type Role, ROLES, type SettingValues, type Status } from "../protocol/messages";
import { type Settings, withOverrides } from "../protocol/settings";
import type { ServerKeys, ServerStatus } from "../protocol/team";
import type { Clock } from "../base/clock";
import { BackgroundBudget } from "../scheduling/background-budget";
import { Team } from "../team/team";
import type { Configuration } from "./configuration";
import { answerLocally } from "./local-answer";
import { reconcile } from "./reconcile";
import { Retention } from "./retention";
import { Roles } from "./roles";
import { liveStatus, zeroCounters } from "./status";
import { type Machine, Steward } from "./steward";
import { createWorkload, type Workload } from "./workload";

/** New context is worth less than the next key's prompt, so it leaves this share of the saved-up time for that. */
const CONTEXT_RESERVE = 0.5;
/** People go back to what they have just closed. */
const CLOSED_FILES_KEPT = 3;
/** Each question from a script or another extension is a chat of its own, and must not push out the panel's at once. */
const CHATS_KEPT = 8;

export interface Caller {
  keys?: ServerKeys;
  surroundings?: ClientFiles;
}

/** What all clients share, whatever they are connected by. */
export class Service {
  readonly events = new EventEmitter<{ statusChanged: []; reconfigured: [] }>().setMaxListeners(0);
  readonly steward: Steward;
  readonly roles: Roles;
  readonly clock: Clock;
  readonly closedFiles: Retention;

  private readonly endedChats: Retention;
  private readonly team: Team;
  private readonly counters = zeroCounters();
  private readonly allowance: BackgroundBudget;
  private readonly seats = new Set<number>();

  constructor(
    private readonly configuration: Configuration,
    machine: Machine,
    readonly parsers: Parsers,
  ) {
    this.clock = machine.clock;
    this.allowance = new BackgroundBudget(this.clock);
    const isOnBattery = async (): Promise<boolean> => (this.allowance.isOnBattery = await machine.isOnBattery());
    this.steward = new Steward({
      machine: { ...machine, isOnBattery },
      configuration,
      moveIn: (engine, target, hostShare) => createWorkload(engine, target, this.counters, this.clock, hostShare),
      onChange: () => this.events.emit("statusChanged"),
    });
    this.roles = new Roles(configuration, this.steward, () => this.events.emit("statusChanged"));
    this.team = new Team({
      clock: this.clock,
      hasLocalModel: (role, settings) => this.roles.cast(role, settings).target !== undefined,
      onChange: () => this.events.emit("statusChanged"),
    });
    this.closedFiles = new Retention(this.clock, CLOSED_FILES_KEPT, (owners) => void this.forget(owners));
    this.endedChats = new Retention(this.clock, CHATS_KEPT, (owners) => void this.forget(owners));
    this.reconfigure();
  }

  /** The lowest number that no client has. One that reconnects gets its number back, and so its cached prompts. */
  takeSeat(): Disposable & { number: number } {
    let number = 0;
    while (this.seats.has(number)) number++;
    this.seats.add(number);
    return { number, [Symbol.dispose]: () => this.seats.delete(number) };
  }

  async complete(
    place: Place,
    overrides: Record<string, unknown>,
    signal: AbortSignal,
    keys: ServerKeys = {},
  ): Promise<CompletionAnswer & Pick<Completion, "record">> {
    const startMs = this.clock.nowMs();
    const settings = this.settingsWith(overrides);
    const request = prepareRequest(place, settings);
    if ("reason" in request) return { items: [], declined: request };

    const outcome = await this.team
      .route(
        "completion",
        settings,
        (server) => server.complete(request, keys, signal),
        () => this.roles.use("completion", settings, ({ completer }) => completer.complete(request, signal), signal),
      )
      .catch((error: unknown) => {
        if (hasCode(error, "lent")) return { code: "lent", reason: messageOf(error) } as const;
        throw error;
      });
    if (!outcome) return { items: [] };
    if ("reason" in outcome) return { items: [], declined: outcome };
    const { items, record, usage, firstTokenAtMs, ...report } = outcome;
    const firstTokenMilliseconds = firstTokenAtMs === undefined ? undefined : firstTokenAtMs - startMs;
    const times = { milliseconds: this.clock.nowMs() - startMs, firstTokenMilliseconds };
    return { items, record, report: { ...report, ...usage, ...times } };
  }

  /** Neither wakes the model nor keeps it awake. */
  async prefetch(place: Place, overrides: Record<string, unknown>, signal: AbortSignal): Promise<void> {
    const settings = this.settingsWith(overrides);
    if (!settings["completion.prefetch"] || reasonAgainstAll(settings) || this.team.serving("completion", settings))
      return;
    // Where the cursor is no place for a suggestion, as inside a word, the next key may make it one.
    const request = prepareRequest({ ...place, isManual: true }, settings);
    if ("reason" in request) return;
    await this.inBackground(settings, signal, 0, ({ completer }, until) =>
      completer.prefetch({ ...request, isManual: false }, until),
    );
  }

  /** Unless a client awaits it, it neither wakes the model nor keeps it awake. Returns the paths that are then quoted. */
  async refreshContext(
    place: Place,
    overrides: Record<string, unknown>,
    { signal, isAwaited }: { signal: AbortSignal; isAwaited: boolean },
    gather: (request: CompletionRequest) => Promise<Source[]>,
  ): Promise<string[]> {
    const settings = this.settingsWith(overrides);
    const request = prepareRequest(place, settings);
    if ("reason" in request || !place.workspace || settings["completion.projectTokens"] === 0) return [];
    const server = this.team.serving("completion", settings);
    if (server) return server.refreshContext(request, () => gather(request));
    const { residency } = this.roles.cast("completion", settings);
    if (!isAwaited && residency.state.tier !== "resident") return [];

    const sources = await gather(request);
    if (signal.aborted) return [];
    let quoted: string[] = [];
    const refresh = async ({ completer }: Workload, until: AbortSignal): Promise<void> => {
      quoted = await completer.refreshContext(request, sources, {
        signal: AbortSignal.any([signal, until]),
        isAwaited,
      });
    };
    if (isAwaited) await this.roles.use("completion", settings, refresh);
    else await this.inBackground(settings, signal, CONTEXT_RESERVE, refresh);
    return quoted;
  }

  async chat(
    given: ChatParams,
    overrides: Record<string, unknown>,
    signal: AbortSignal,
    onDelta: (delta: Progress) => void,
    { keys = {}, surroundings = noClientFiles() }: Caller = {},
  ): Promise<ChatAnswer> {
    const asSet = this.settingsWith(overrides);
    const screening = new Screening(surroundings, asSet);
    const params = await screening.request(given);
    const instructions =
      params.system === undefined ? screening.masked(asSet["chat.instructions"], "your instructions") : "";
    const question = { params, settings: { ...asSet, "chat.instructions": instructions }, signal, onDelta };

    this.endedChats.remove(chatOwnerOf(params));
    try {
      const answer = await this.team.route(
        "chat",
        asSet,
        (server) => server.chat(question, keys),
        () =>
          answerLocally(question, {
            roles: this.roles,
            clock: this.clock,
            settings: () => this.settingsWith(overrides),
          }),
      );
      const { withheld } = screening;
      return withheld.length > 0 ? { ...answer, withheld } : answer;
    } finally {
      this.endedChats.add(chatOwnerOf(params));
    }
  }

  async countTokens(given: string, overrides: Record<string, unknown>, caller: Caller = {}): Promise<number> {
    const settings = this.settingsWith(overrides);
    const { keys = {}, surroundings = noClientFiles() } = caller;
    const { text } = await new Screening(surroundings, settings).message({ role: "user", text: given });
    return this.team.route(
      "chat",
      settings,
      (server) => server.countTokens(text, keys),
      async () => (await this.roles.use("chat", settings, ({ chatter }) => chatter.countTokens(text))) ?? 0,
    );
  }

  async anticipateChat(overrides: Record<string, unknown>): Promise<void> {
    const settings = this.settingsWith(overrides);
    if (!this.team.serving("chat", settings)) await this.roles.anticipate("chat", settings);
  }

  /** What fails again shows in the status. */
  async tryAgain(overrides: Record<string, unknown>, keys: ServerKeys = {}): Promise<void> {
    const settings = this.settingsWith(overrides);
    const { roles } = this.status();
    this.steward.forgetCrashes();
    for (const role of ROLES) {
      await this.team.serverOf(role, settings)?.tryAgain(keys);
      const hasFailed = roles[role].problem !== null && roles[role].state !== "no-model";
      if (hasFailed && !this.team.serving(role, settings)) await this.roles.load(role).catch(() => undefined);
    }
  }

  /** Wakes for a key that has not come yet, unless that key would be declined. */
  async anticipate(place: Place | undefined, overrides: Record<string, unknown>): Promise<void> {
    const settings = this.settingsWith(overrides);
    const isDeclined = place ? "reason" in prepareRequest(place, settings) : reasonAgainstAll(settings);
    if (!isDeclined && !this.team.serving("completion", settings)) await this.roles.anticipate("completion", settings);
  }

  get isAwake(): boolean {
    return this.steward.residencies.completion.state.tier === "resident";
  }

  status(keys?: ServerKeys): Status {
    const serverOf = (role: Role, settings: Settings): ServerStatus | undefined =>
      this.team.serverOf(role, settings)?.statusFor(keys);
    return liveStatus(this.configuration, this.steward, this.roles, serverOf, this.counters);
  }

  async engineMilliseconds(): Promise<number> {
    const { state } = this.steward.residencies.completion;
    return state.tier === "released" ? 0 : state.running.engine.millisecondsInLlama();
  }

  writeSettings(values: Record<string, unknown>, onlyIfAbsent: boolean): void {
    this.configuration.file.write(values, onlyIfAbsent);
    this.reconfigure();
  }

  reconcileSettings(editor: SettingValues, agreed: SettingValues): Reconciliation {
    const { file } = this.configuration;
    const { forFile, ...outcome } = reconcile({ editor, agreed, file: file.values() });
    if (file.change(forFile)) this.reconfigure();
    return outcome;
  }

  settingsWith(overrides: Record<string, unknown>): Settings {
    return withOverrides(this.configuration.file.read().settings, overrides);
  }

  /** Follows a change on disk. Broken settings leave the last good ones in force for idling. */
  reconfigure(): void {
    const { settings } = this.configuration.inspect();
    if (settings) {
      this.roles.follow(settings);
      this.team.follow(settings);
    }
    this.events.emit("statusChanged");
    this.events.emit("reconfigured");
  }

  private async forget(owners: string[]): Promise<void> {
    const retire = ({ completer, cache }: Workload): void => {
      for (const owner of owners) {
        completer.forget(owner);
        cache.abandon(owner);
      }
    };
    for (const owner of owners) this.team.forget(owner);
    await Promise.all(Object.values(this.steward.residencies).map((residency) => residency.tidy(retire)));
    this.events.emit("statusChanged");
  }

  private inBackground(
    settings: Settings,
    signal: AbortSignal,
    reserve: number,
    chore: (workload: Workload, until: AbortSignal) => Promise<void>,
  ): Promise<void> {
    const { residency } = this.roles.cast("completion", settings);
    const turn = (allowed: AbortSignal): Promise<void> =>
      residency.useIfAwake((workload, interruption) => chore(workload, AbortSignal.any([allowed, interruption])));
    return this.allowance.spend(turn, signal, reserve);
  }
}
