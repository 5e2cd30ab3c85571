import { type ExtensionContext, window } from "vscode";
import { PilotlightError } from "../../../service/base/errors";
import { hostOf } from "../../../service/client/wording";
import { resultsIn } from "../../../service/protocol/chat";
import { GetStatus, type Status } from "../../../service/protocol/messages";
import type { ServiceLink } from "../../connection/service-link";
import { StoredValue, workspaceAddress } from "../../storage/stored-value";
import type { Ask } from "../answering";
import { isHit } from "./hits";

export type Consent = "given" | "declined" | "not asked";

const FILES_WITHHELD =
  "What was searched or read earlier is not sent, because this server may not get files from disk.";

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

  /**
   * An agent cannot work without sending files, so it asks. Any conversation may hold what was read before its server was
   * set, and each question sends all of it again.
   */
  guarding(ask: Ask, link: ServiceLink): Ask {
    return async (params, signal, onDelta) => {
      const hasFiles = params.messages.some((each) => resultsIn(each).length > 0 || each.attachments?.some(isHit));
      const status = (hasFiles || params.tools) && (await (await link.connect()).sendRequest(GetStatus));
      if (!status || this.in(status) === "given") return ask(params, signal, onDelta);
      if (params.tools) {
        await this.askForAgent(String(status.roles.chat.server?.url));
        return ask(params, signal, onDelta);
      }
      const messages = params.messages.map((message) => ({
        ...message,
        attachments: message.attachments?.filter((each) => !isHit(each)),
        // An edit's arguments quote its file too.
        parts: undefined,
      }));
      const answer = await ask({ ...params, messages }, signal, onDelta);
      return { ...answer, withheld: [...(answer.withheld ?? []), FILES_WITHHELD] };
    };
  }

  private async askForAgent(url: string): Promise<void> {
    const question = `The agent reads files on disk, open or not. May it send them to ${hostOf(url)}?`;
    if (await window.showWarningMessage(question, { modal: true }, "Allow")) return this.answer(url, true);
    throw new PilotlightError("bad-argument", {
      problem: `The agent may not send files to ${hostOf(url)}.`,
      remedy: "Allow that, or chat without agent mode.",
    });
  }

  private storedFor(url: string): StoredValue<boolean> {
    return new StoredValue(this.context, "search-consent", `${workspaceAddress()}\n${url}`);
  }
}
