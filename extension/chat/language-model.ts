// Offers the chat model to the editor's own chat and to other extensions.
import { randomUUID } from "node:crypto";
import {
  Disposable,
  EventEmitter,
  type LanguageModelChatInformation,
  LanguageModelChatToolMode,
  LanguageModelTextPart,
  LanguageModelToolCallPart,
  lm,
  workspace,
} from "vscode";
import { describeOmissions, hostOf } from "../../service/client/wording";
import { CallsTools, CountTokens } from "../../service/protocol/chat";
import { answerTokensOf } from "../../service/protocol/limits";
import { GetStatus, type RoleStatus } from "../../service/protocol/messages";
import { ASSUMED_CONTEXT_TOKENS } from "../../service/protocol/team";
import type { ServiceLink } from "../connection/service-link";
import { signalOf } from "../editor/cancellation";
import { inform } from "../editor/notices";
import type { StatusItem } from "../status/status-item";
import { askThrough } from "./ask";
import { closingFenceOf } from "./history-commands";
import { conversationOf, countedTextOf, toolOf } from "./language-model-messages";
import { answeringModelOf } from "./panel-status";

/** The editor's agent has every key and string of every tool's schema counted, one by one, for each request. */
const COUNTS_KEPT = { texts: 10_000, characters: 2000 };

export function provideLanguageModel(link: ServiceLink, statusItem: StatusItem): Disposable {
  const changed = new EventEmitter<void>();
  const counts = new Map<string, number>();
  let announced = "";
  let provided: LanguageModelChatInformation[] | undefined;
  const announce = (): void => {
    const chat = statusItem.situation.status?.roles.chat;
    const now = chat ? JSON.stringify([informationOf(chat), chat.model?.path, chat.server?.model]) : announced;
    if (now === announced) return;
    announced = now;
    counts.clear();
    changed.fire();
  };

  const provider = lm.registerLanguageModelChatProvider("pilotlight", {
    onDidChangeLanguageModelChatInformation: changed.event,
    async provideLanguageModelChatInformation({ silent }) {
      // The editor asks by itself, and that must not bring back a service that the user stopped.
      if (!link.isConnected && announced !== "")
        return provided ?? (JSON.parse(announced) as [LanguageModelChatInformation[]])[0];
      const client = await link.connect();
      const { chat } = (await client.sendRequest(GetStatus)).roles;
      // Nor may it be the first to contact a team server.
      const mayAsk = !silent || chat.server?.model !== null;
      const toolCalling = mayAsk && (await client.sendRequest(CallsTools).catch(() => false));
      return (provided = informationOf(chat).map((model) => ({ ...model, capabilities: { toolCalling } })));
    },
    async provideLanguageModelChatResponse(_model, given, options, progress, token) {
      const tools = options.tools?.map(toolOf);
      const isRequired = Boolean(tools?.length) && options.toolMode === LanguageModelChatToolMode.Required;
      const say = (text: string): void => progress.report(new LanguageModelTextPart(text));
      let wasPaused = false;
      const answer = await askThrough(link)(
        { id: randomUUID(), ...conversationOf(given), tools, toolChoice: isRequired ? "required" : "auto" },
        signalOf(token),
        ({ text, paused }) => {
          if (paused && !wasPaused) void inform(`${paused} The answer goes on when the GPU is back.`);
          wasPaused = paused !== undefined;
          if (text !== "") say(text);
        },
      );
      for (const { id, name, input } of answer.toolCalls ?? [])
        progress.report(new LanguageModelToolCallPart(id, name, input));
      // A note would come back as the model's own words at every later step, so it waits for the last.
      if (answer.toolCalls) return;
      // This API has no field for saying that an answer was cut off or a question shortened, so the text must say it.
      const wasCutOff = answer.ending === "stopped" && !token.isCancellationRequested;
      const notes = [...describeOmissions(answer), ...(wasCutOff ? ["The answer was stopped to free the GPU."] : [])];
      if (notes.length > 0) say(`${closingFenceOf(answer.text)}\n\n> Pilotlight: ${notes.join(" ")}`);
    },
    async provideTokenCount(_model, given) {
      const text = typeof given === "string" ? given : countedTextOf(given);
      const count = counts.get(text) ?? (await (await link.connect()).sendRequest(CountTokens, { text }));
      if (counts.size >= COUNTS_KEPT.texts) counts.clear();
      if (text.length <= COUNTS_KEPT.characters) counts.set(text, count);
      return count;
    },
  });
  return Disposable.from(changed, provider, statusItem.onDidChangeStatus(announce));
}

/** The editor's list of models shows only those with `isUserSelectable`, which its API does not declare. */
function informationOf(chat: RoleStatus): (LanguageModelChatInformation & { isUserSelectable: true })[] {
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
      isUserSelectable: true,
    },
  ];
}
