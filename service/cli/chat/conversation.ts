import { pathToFileURL } from "node:url";
import type { CancellationToken, MessageConnection } from "vscode-languageserver-protocol";
import { describeOmissions, describeOutage } from "../../client/wording";
import { maskCredentials } from "../../privacy/credentials";
import { Chat, type ChatAnswer, type ChatParams, ChatProgress, type Message } from "../../protocol/chat";
import { GetStatus, UseChatModel } from "../../protocol/messages";
import { Screen } from "../../protocol/privacy";
import { sendServerKeys } from "../server-keys";
import type { Flags } from "./flags";
import { answerPrinter, warn } from "./printing";
import { Project } from "./project";
import { saveChat, type StoredChat } from "./stored";

/** Asks questions, prints their answers, and keeps what the model was given. */
export class Conversation {
  private readonly folder = pathToFileURL(".").href;

  private constructor(
    private readonly connection: MessageConnection,
    private readonly chat: StoredChat,
    private readonly flags: Flags,
    private readonly project?: Project,
  ) {}

  static async open(connection: MessageConnection, chat: StoredChat, flags: Flags): Promise<Conversation> {
    const { model, project: folder } = chat;
    await sendServerKeys(connection);
    if (model !== undefined) await connection.sendRequest(UseChatModel, { model });
    const project =
      folder === undefined ? undefined : await Project.open(connection, folder, { staysLocal: model !== undefined });
    return new Conversation(connection, chat, flags, project);
  }

  async ask(typed: Message, token: CancellationToken): Promise<ChatAnswer> {
    const { chat, flags, folder } = this;
    const { attachments = [], guidance = "" } = (await this.project?.contextFor(typed.text, token)) ?? {};
    const question = { ...typed, attachments: [...attachments, ...(typed.attachments ?? [])] };
    // Beforehand, since a stopped answer may be the service's last word.
    const screened = await this.screen(question);
    const storedSystem = chat.system && (await this.screen({ role: "user", text: chat.system })).text;

    // The service has no use for guidance beside a system prompt.
    const instructions =
      chat.system === undefined ? { guidance } : { system: [chat.system, guidance].filter(Boolean).join("\n\n") };
    const messages = [...chat.messages, question];
    const answer = await this.stream({ id: chat.id, messages, thinking: flags.think, folder, ...instructions }, token);
    chat.messages.push(screened, { role: "assistant", text: maskCredentials(answer.text) });
    if (flags.save) saveChat({ ...chat, system: storedSystem });
    return answer;
  }

  private async screen(message: Message): Promise<Message> {
    return (await this.connection.sendRequest(Screen, { message, folder: this.folder })).message;
  }

  private async stream(params: ChatParams, token: CancellationToken): Promise<ChatAnswer> {
    const { connection } = this;
    const print = answerPrinter(this.flags.json ?? false);
    connection.onNotification(ChatProgress, print);
    const answer = await connection.sendRequest(Chat, params, token);
    if (!answer.text.endsWith("\n")) print({ text: "\n", thinking: "" });
    const mayUseServer = answer.ending !== "stopped" && this.chat.model === undefined;
    const outage = mayUseServer && describeOutage((await connection.sendRequest(GetStatus)).roles.chat);
    for (const warning of [...describeOmissions(answer), ...(outage ? [outage] : [])]) warn(warning);
    return answer;
  }
}
