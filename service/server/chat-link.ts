import type { CancellationToken, MessageConnection } from "vscode-languageserver-protocol";
import type * as z from "zod";
import { NamedFiles } from "../privacy/named-files";
import { unlessGitIgnored } from "../privacy/policy";
import { Screening } from "../privacy/screening";
import {
  Chat,
  type ChatAnswer,
  type ChatParams,
  ChatProgress,
  CountTokens,
  type Message,
  type Progress,
} from "../protocol/chat";
import { chatParamsSchema, messageSchema } from "../protocol/chat-schemas";
import { MESSAGE_CHARACTERS_MAX } from "../protocol/limits";
import { PilotlightError } from "../base/errors";
import { GetSecrecy, Screen } from "../protocol/privacy";
import { badRequest, explained, signalOf, tell, textOf } from "./answers";
import type { Client } from "./client";
import type { Service } from "./service";

/** Answers one client's chat requests, and ends them when it leaves. */
export function serveChat(connection: MessageConnection, service: Service, client: Client): void {
  const gone = new AbortController();
  connection.onDispose(() => gone.abort());

  const chat = (params: ChatParams, token: CancellationToken): Promise<ChatAnswer> => {
    const onDelta = (delta: Progress): void => {
      // Sending on a closed connection throws, and this is called in the middle of a step.
      if (!gone.signal.aborted) tell(connection, ChatProgress, { id: params.id, ...delta });
    };
    const signal = signalOf(token, gone.signal);
    const caller = { keys: client.serverKeys, surroundings: client.surroundings(params.folder) };
    return service.chat(params, client.overrides(), signal, onDelta, caller);
  };
  connection.onRequest(Chat, (params, token) => explained(() => chat(checked(params), token)));
  connection.onRequest(CountTokens, ({ text }) =>
    explained(() => {
      checkLength(textOf(text, "text").length);
      return service.countTokens(text, client.overrides(), {
        keys: client.serverKeys,
        surroundings: client.surroundings(),
      });
    }),
  );

  connection.onRequest(Screen, ({ message }) =>
    explained(async () => {
      const screening = new Screening(client.surroundings(), service.settingsWith(client.overrides()));
      const passed = await screening.message(withinLimit(parsed(messageSchema, message)));
      return { message: passed, withheld: screening.withheld };
    }),
  );
  connection.onRequest(GetSecrecy, ({ uri, text }) =>
    explained(async () => {
      const files = new NamedFiles(client.surroundings(), service.settingsWith(client.overrides()));
      return unlessGitIgnored(await files.exclusionOf(uri, textOf(text, "text")))?.because ?? null;
    }),
  );
}

function parsed<T>(schema: z.ZodType<T>, given: unknown): T {
  const { data, error } = schema.safeParse(given);
  if (!error) return data;
  const [issue] = error.issues;
  throw badRequest(
    `"${String(issue?.path.join("."))}" is not valid (${String(issue?.message)}).`,
    "Correct it, or start a new chat.",
  );
}

function checked(given: unknown): ChatParams {
  const params = parsed(chatParamsSchema, given);
  const question = params.messages.at(-1);
  if (question?.role !== "user" || (question.text.trim() === "" && !question.attachments?.length)) {
    throw badRequest("There is no question.", "End the messages with one of the user's that is not empty.");
  }
  params.messages.forEach(withinLimit);
  return params;
}

function withinLimit(message: Message): Message {
  const { text, attachments = [] } = message;
  checkLength(attachments.reduce((sum, attachment) => sum + attachment.text.length, text.length));
  return message;
}

function checkLength(characters: number): void {
  if (characters <= MESSAGE_CHARACTERS_MAX) return;
  throw new PilotlightError("request-too-large", {
    problem: `A message has ${characters} characters, and the limit is ${MESSAGE_CHARACTERS_MAX}.`,
    remedy: "Send only the part that matters.",
  });
}
