import type { ExtensionContext } from "vscode";
import { GetStatus, type Status } from "../../../service/protocol/messages";
import type { ServiceLink } from "../../connection/service-link";
import { StoredValue, workspaceAddress } from "../../storage/stored-value";
import type { Ask } from "../session";
import { isHit } from "./hits";

export type Consent = "given" | "declined" | "not asked";

const HITS_WITHHELD = "What earlier searches found is not sent, because this server may not get files from disk.";

/** Whether the chat's team server may get files that the user has not opened. It is kept for each server and workspace. */
export class SearchConsent {
  /** For a storage folder that cannot be written. */
  private readonly answers = new Map<string, boolean>();

  constructor(private readonly context: ExtensionContext) {}

  /** A server that is down counts too, since it may be back by the time of the question. */
  in(status: Status): Consent {
    const url = status.roles.chat.server?.url;
    const isAllowed = url === undefined || (this.storedFor(url).read() ?? this.answers.get(url));
    if (isAllowed === undefined) return "not asked";
    return isAllowed ? "given" : "declined";
  }

  async answer(url: string, isAllowed: boolean): Promise<void> {
    this.answers.set(url, isAllowed);
    await this.storedFor(url).write(isAllowed);
  }

  /** A conversation may hold hits from before its server was set, and each question sends all of it again. */
  guarding(ask: Ask, link: ServiceLink): Ask {
    return async (params, signal, onDelta) => {
      const hasHits = params.messages.some(({ attachments }) => attachments?.some(isHit));
      if (!hasHits || this.in(await (await link.connect()).sendRequest(GetStatus)) === "given")
        return ask(params, signal, onDelta);
      const messages = params.messages.map((message) => ({
        ...message,
        attachments: message.attachments?.filter((each) => !isHit(each)),
      }));
      const answer = await ask({ ...params, messages }, signal, onDelta);
      return { ...answer, withheld: [...(answer.withheld ?? []), HITS_WITHHELD] };
    };
  }

  private storedFor(url: string): StoredValue<boolean> {
    return new StoredValue(this.context, "search-consent", `${workspaceAddress()}\n${url}`);
  }
}
