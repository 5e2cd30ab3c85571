// What a client's message must pass before a handler sees it. A handler that throws in mid-job costs everyone the engine.
import { LSPErrorCodes, Message, type MessageStrategy } from "vscode-languageserver-protocol";
import * as z from "zod";
import { APPLY_MODES } from "../protocol/apply";
import { PilotlightError } from "../base/errors";
import { closingOf, refusalOf } from "../client/framing";
import { ROLES } from "../protocol/messages";
import { KEY_SHAPE } from "../protocol/team";
import { badRequest } from "./answers";

/** Well under the scheduler's queue, so that no one client can fill that. */
const REQUESTS_MAX = 64;
const WORDS_CHARACTERS_MAX = 10_000;

const words = z.string().max(WORDS_CHARACTERS_MAX);
const count = z.int().min(0);
const values = z.record(z.string(), z.unknown());
const position = z.object({ line: count, character: count });
const range = z.object({ start: position, end: position });
const named = z.object({ uri: words });
const place = z.object({ textDocument: named, position });
const opened = z.object({ uri: words, languageId: words.nullish(), text: z.string() });
const changes = z.array(z.object({ range: range.optional(), text: z.string() }));
const folders = z.array(z.object({ uri: words, name: words }));
const cells = z.array(z.object({ kind: count, document: words }));
const cellChanges = z.object({
  structure: z
    .object({
      array: z.object({ start: count, deleteCount: count, cells: cells.optional() }),
      didOpen: z.array(opened).nullish(),
      didClose: z.array(named).nullish(),
    })
    .nullish(),
  textContent: z.array(z.object({ document: named, changes })).optional(),
});

/** Only what is read. Requests that are not here check their own parameters. */
const PARAMS = new Map<string, z.ZodType>(
  Object.entries({
    initialize: z.object({ rootUri: words.nullish(), workspaceFolders: folders.nullish() }),
    "workspace/didChangeWorkspaceFolders": z.object({ event: z.object({ added: folders, removed: z.array(named) }) }),
    "textDocument/didOpen": z.object({ textDocument: opened }),
    "textDocument/didChange": z.object({ textDocument: named, contentChanges: changes }),
    "textDocument/didClose": z.object({ textDocument: named }),
    "notebookDocument/didOpen": z.object({
      notebookDocument: named.extend({ cells }),
      cellTextDocuments: z.array(opened),
    }),
    "notebookDocument/didChange": z.object({
      notebookDocument: named,
      change: z.object({ cells: cellChanges.nullish() }),
    }),
    "notebookDocument/didClose": z.object({ notebookDocument: named, cellTextDocuments: z.array(named) }),
    "textDocument/inlineCompletion": place.extend({
      context: z.object({ selectedCompletionInfo: z.object({ range, text: words }).nullish() }).nullish(),
      formatting: z.object({ tabSize: z.number().nullish() }).nullish(),
    }),
    "pilotlight/refreshContext": place,
    "pilotlight/intent": z.object({
      uri: words.optional(),
      position: position.optional(),
      role: z.enum(ROLES).optional(),
    }),
    "pilotlight/focusChanged": z.object({ focused: z.boolean() }),
    "pilotlight/sleep": z.object({ tier: words.nullish() }).nullish(),
    "pilotlight/loadModel": z.object({ role: words }),
    "pilotlight/unloadModel": z.object({ role: words }),
    "pilotlight/lend": z.object({ id: words }),
    "pilotlight/lendIfMatching": z.object({ id: words }),
    "pilotlight/takeTicket": z.object({ ticket: words }),
    "pilotlight/countTokens": z.object({}),
    "pilotlight/applyCode": named.extend({
      ...{ language: words.optional(), text: z.string(), code: z.string(), mode: z.enum(APPLY_MODES) },
      ...{ selection: z.object({ text: z.string(), line: count }).optional(), cursor: position.optional() },
    }),
    "pilotlight/serverKeys": z.object({ keys: z.record(words, z.string().regex(KEY_SHAPE)) }),
    "pilotlight/secrecy": named,
    "pilotlight/screen": z.object({}),
    "pilotlight/standing": named.partial(),
    "pilotlight/documentTooLarge": named,
    "pilotlight/reconcileSettings": z.object({
      editor: values,
      agreed: values,
      mayHaveLostKeys: z.boolean().optional(),
    }),
    "pilotlight/writeSettings": z.object({
      values,
      onlyIfAbsent: z.boolean().optional(),
    }),
  }),
);

/** A request that does not pass is refused, and a notification is dropped. */
export function screenClient(reply: (message: Message) => void): MessageStrategy {
  let requests = 0;
  return {
    async handleMessage(message, next) {
      if (Message.isRequest(message)) {
        const fault = requests < REQUESTS_MAX ? faultOf(message) : tooMany();
        if (fault) return reply(refusalOf(message.id, LSPErrorCodes.RequestFailed, fault));
        requests++;
        try {
          await next(message);
        } finally {
          requests--;
        }
      } else {
        const usable = usableFormOf(message);
        if (usable) await next(usable);
      }
    },
  };
}

/** The message, or what takes the place of a notification that is not valid. */
export function usableFormOf(message: Message): Message | undefined {
  if (!Message.isNotification(message) || !faultOf(message)) return message;
  const { uri } = named.safeParse((message.params as { textDocument?: unknown } | null)?.textDocument).data ?? {};
  return uri === undefined ? undefined : closingOf(uri);
}

function faultOf({ method, params }: { method: string; params?: unknown }): PilotlightError | undefined {
  const remedy = "Send what docs/protocol.md describes.";
  // A handler would be given the items as its arguments.
  if (Array.isArray(params) && params.length > 0) return badRequest("The parameters are a list.", remedy);
  const issue = PARAMS.get(method)?.safeParse(params).error?.issues[0];
  return issue && badRequest(`"${issue.path.join(".") || "params"}" is not valid (${issue.message}).`, remedy);
}

function tooMany(): PilotlightError {
  return new PilotlightError("busy", {
    problem: `This client has ${REQUESTS_MAX} requests under way.`,
    remedy: "Wait for an answer, or cancel some.",
  });
}
