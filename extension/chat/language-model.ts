// Offers the chat model to the editor's own chat and to other extensions.
import { randomUUID } from "node:crypto";
import {
  Disposable,
  EventEmitter,
  type LanguageModelChatInformation,
  LanguageModelChatMessageRole,
  type LanguageModelChatRequestMessage,
  LanguageModelTextPart,
  LanguageModelToolResultPart,
  lm,
  workspace,
} from "vscode";
import { describeOmissions, hostOf } from "../../service/client/wording";
import { CountTokens, type Message } from "../../service/protocol/chat";
import { answerTokensOf } from "../../service/protocol/limits";
import { GetStatus, type RoleStatus } from "../../service/protocol/messages";
import { ASSUMED_CONTEXT_TOKENS } from "../../service/protocol/team";
import type { ServiceLink } from "../connection/service-link";
import { inform } from "../editor/notices";
import type { StatusItem } from "../status/status-item";
import { askThrough, signalOf } from "./ask";
import { closingFenceOf } from "./history-commands";
import { answeringModelOf } from "./panel-status";

const SPEAKERS = new Map<number, Message["role"]>([
  [LanguageModelChatMessageRole.User, "user"],
  [LanguageModelChatMessageRole.Assistant, "assistant"],
]);

export function provideLanguageModel(link: ServiceLink, statusItem: StatusItem): Disposable {
  const changed = new EventEmitter<void>();
  let announced = "";
  const announce = (): void => {
    const chat = statusItem.situation.status?.roles.chat;
    const now = chat ? JSON.stringify(informationOf(chat)) : announced;
    if (now !== announced) changed.fire();
    announced = now;
  };

  const provider = lm.registerLanguageModelChatProvider("pilotlight", {
    onDidChangeLanguageModelChatInformation: changed.event,
    async provideLanguageModelChatInformation() {
      // The editor asks by itself, and that must not bring back a service that the user stopped.
      if (!link.isConnected && announced !== "") return JSON.parse(announced) as LanguageModelChatInformation[];
      return informationOf((await (await link.connect()).sendRequest(GetStatus)).roles.chat);
    },
    async provideLanguageModelChatResponse(_model, given, _options, progress, token) {
      // The editor's own chat also sends a system role, which the stable API does not name.
      const system = given
        .filter(({ role }) => !SPEAKERS.has(role))
        .map(textOf)
        .join("\n\n");
      const messages = given.flatMap((message) => {
        const role = SPEAKERS.get(message.role);
        return role ? { role, text: textOf(message) } : [];
      });
      const say = (text: string): void => progress.report(new LanguageModelTextPart(text));
      let wasPaused = false;
      const answer = await askThrough(link)(
        { id: randomUUID(), system, messages },
        signalOf(token),
        ({ text, paused }) => {
          if (paused && !wasPaused) void inform(`${paused} The answer goes on when the GPU is back.`);
          wasPaused = paused !== undefined;
          if (text !== "") say(text);
        },
      );
      // This API has no field for saying that an answer was cut off or a question shortened, so the text must say it.
      const wasCutOff = answer.ending === "stopped" && !token.isCancellationRequested;
      const notes = [...describeOmissions(answer), ...(wasCutOff ? ["The answer was stopped to free the GPU."] : [])];
      if (notes.length > 0) say(`${closingFenceOf(answer.text)}\n\n> Pilotlight: ${notes.join(" ")}`);
    },
    async provideTokenCount(_model, given) {
      return (await link.connect()).sendRequest(CountTokens, {
        text: typeof given === "string" ? given : textOf(given),
      });
    },
  });
  return Disposable.from(changed, provider, statusItem.onDidChangeStatus(announce));
}

function informationOf(chat: RoleStatus): LanguageModelChatInformation[] {
  const { name, contextTokens: known } = answeringModelOf(chat);
  if (name === null) return [];
  const contextTokens = known ?? ASSUMED_CONTEXT_TOKENS;
  const maxTokens = workspace.getConfiguration("pilotlight").get("chat.maxTokens", Infinity);
  const maxOutputTokens = answerTokensOf({ "chat.maxTokens": maxTokens }, contextTokens);
  return [
    {
      id: "chat",
      name,
      family: name,
      version: "1",
      detail: chat.server ? `Pilotlight, sent to ${hostOf(chat.server.url)}` : "Pilotlight",
      maxInputTokens: contextTokens - maxOutputTokens,
      maxOutputTokens,
      capabilities: {},
    },
  ];
}

function textOf({ content }: Pick<LanguageModelChatRequestMessage, "content">): string {
  const textOfPart = (part: unknown): string => {
    if (part instanceof LanguageModelTextPart) return part.value;
    return part instanceof LanguageModelToolResultPart ? textOf(part) : "";
  };
  return content.map(textOfPart).join("");
}
