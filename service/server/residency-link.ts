import { type MessageConnection, MessageType, ShowMessageNotification } from "vscode-languageserver-protocol";
import { parseTicket } from "../residency/leases/tickets";
import {
  EndLease,
  FocusChanged,
  type Holder,
  Lend,
  LendIfMatching,
  LendUntilResumed,
  LoadModel,
  Resume,
  ResumeAll,
  type Role,
  ROLES,
  UnloadModel,
  Sleep,
  SLEEP_TIERS,
  type SleepTier,
  type Status,
  TakeTicket,
  TryAgain,
  Wake,
} from "../protocol/messages";
import { badRequest, explained, tell, textOf } from "./answers";
import type { Client } from "./client";
import type { LastingLeases } from "./lasting-leases";
import type { Service } from "./service";
import type { Window } from "./steward";

const LEASES_MAX = 256;
const NAME_CHARACTERS_MAX = 80;

/** One client's say in where the model is: its focus, its leases, and its requests to sleep and wake. */
export class ResidencyLink {
  private readonly leases = new Map<string, Disposable>();
  private readonly window: Window = {};

  constructor(
    private readonly connection: MessageConnection,
    private readonly service: Service,
    client: Client,
    lastingLeases: LastingLeases,
  ) {
    const { steward } = service;
    const thenStatus = (act: () => void | Promise<void>): Promise<Status> =>
      explained(async () => {
        await act();
        await steward.card.recheckLeases();
        return service.status(client.serverKeys);
      });

    const load = (role: Role): Promise<void> => {
      steward.forgetCrashes();
      return service.roles.load(role);
    };

    connection.onRequest(Wake, () => thenStatus(() => load("completion")));
    connection.onRequest(TryAgain, () => thenStatus(() => service.tryAgain(client.overrides(), client.serverKeys)));
    connection.onRequest(LoadModel, ({ role }) => thenStatus(() => load(roleOf(role))));
    connection.onRequest(UnloadModel, ({ role }) => thenStatus(() => service.roles.unload(roleOf(role))));
    // By name, because a typed handler refuses a request that leaves its optional parameters out.
    connection.onRequest(Sleep.method, (params?: { tier?: SleepTier }) =>
      thenStatus(() => {
        const tier = params?.tier ?? "evicted";
        if (!SLEEP_TIERS.includes(tier)) throw badRequest(`${tier} is no tier.`, `Use ${SLEEP_TIERS.join(", ")}.`);
        return steward.sleep(tier);
      }),
    );
    connection.onRequest(LendUntilResumed, () => thenStatus(() => steward.lendUntilResumed()));
    const resume = (fromCommands: boolean): void => {
      lastingLeases.endWhere(({ kind }) => fromCommands || kind === "until");
      steward.resume({ fromCommands });
    };
    connection.onRequest(Resume, () => thenStatus(() => resume(false)));
    connection.onRequest(ResumeAll, () => thenStatus(() => resume(true)));
    connection.onRequest(TakeTicket, (params) =>
      explained(async () => {
        const ticket = parseTicket(params.ticket);
        if (!ticket) throw badRequest("That is no ticket.", "Use `pilotlight lend`, or send pilotlight/lend.");
        const isFollowed = lastingLeases.take(ticket);
        if (isFollowed) await steward.leaveCard();
        return isFollowed;
      }),
    );
    connection.onRequest(Lend, ({ id, name }) =>
      explained(async () => {
        const label = textOf(name, "name")
          .replaceAll(/\p{Cc}/gu, " ")
          .slice(0, NAME_CHARACTERS_MAX);
        await this.lend(id, { kind: "command", name: label });
        return null;
      }),
    );
    connection.onRequest(LendIfMatching, ({ id, commandLine }) =>
      explained(async () => {
        const name = steward.leaseNameFor(textOf(commandLine, "commandLine"));
        if (name !== undefined) await this.lend(id, { kind: "editor", name: name.slice(0, NAME_CHARACTERS_MAX) });
        return name !== undefined;
      }),
    );
    connection.onNotification(EndLease, ({ id }) => this.endLease(id));
    connection.onNotification(FocusChanged, ({ focused }) => steward.setFocus(this.window, focused));
    connection.onDispose(() => {
      steward.setFocus(this.window, undefined);
      for (const id of this.leases.keys()) this.endLease(id);
    });
  }

  /** An editor that never reports its focus counts as focused. A command that only asks for status counts for nothing. */
  countAsWindow({ showsMessages }: { showsMessages: boolean }): void {
    const warn = (message: string): void =>
      tell(this.connection, ShowMessageNotification.type, { type: MessageType.Warning, message });
    if (showsMessages) this.window.warn = warn;
    this.service.steward.setFocus(this.window, true);
  }

  private async lend(id: string, holder: Holder): Promise<void> {
    if (this.leases.size >= LEASES_MAX) throw badRequest(`This client holds ${LEASES_MAX} leases.`, "End some first.");
    const { steward } = this.service;
    const earlier = this.leases.get(textOf(id, "id"));
    this.leases.set(id, steward.lend(holder));
    earlier?.[Symbol.dispose]();
    await steward.leaveCard();
  }

  private endLease(id: string): void {
    this.leases.get(id)?.[Symbol.dispose]();
    this.leases.delete(id);
  }
}

function roleOf(role: Role): Role {
  if (!ROLES.includes(role)) throw badRequest(`${role} is no role.`, `Use ${ROLES.join(" or ")}.`);
  return role;
}
