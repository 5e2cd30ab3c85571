// The parameters of every message that a client may send. Each schema is both the message's type and its validation.
// Clients import only types from here, so that they need not load the validator.
import * as z from "zod";
import { AGENT_TOOLS } from "./agent-tools";
import { address, chatParamsSchema, messageSchema } from "./chat-schemas";
import { APPLY_MODES, EDIT_ACCEPTED, KEY_SHAPE } from "./limits";
import { optional } from "./optional";
import { ROLES } from "./roles";
import { generateParamsSchema, infillParamsSchema } from "./serving-schemas";
import { SLEEP_TIERS } from "./tiers";

const SHORT_TEXT_CHARACTERS_MAX = 10_000;
const TAB_SIZE_MAX = 16;
const HITS_MAX = 50;
const INDEX_WAIT_MS_MAX = 3_600_000;

const shortText = z.string().max(SHORT_TEXT_CHARACTERS_MAX);
const count = z.int().min(0);
const role = z.enum(ROLES);
const settingValues = z.record(z.string(), z.unknown());

// LSP's own structures, with only the fields that are read.
const position = z.object({ line: count, character: count });
const range = z.object({ start: position, end: position });
const identifier = z.object({ uri: shortText });
/** Only next edits need a version, so one that cannot be read must not cost the client its document. */
const versioned = identifier.extend({ version: optional(z.int()).catch(undefined) });
const documentPosition = z.object({ textDocument: identifier, position });
const documentItem = versioned.extend({ languageId: optional(shortText), text: z.string() });
const changes = z.array(
  z
    .object({ range: optional(range), text: z.string() })
    .transform(({ range, text }) => (range ? { range, text } : { text })),
);
const folders = z.array(z.object({ uri: shortText, name: shortText }));
const cells = z.array(z.object({ kind: z.literal([1, 2]), document: shortText }));
const cellChanges = z.object({
  structure: optional(
    z.object({
      array: z.object({ start: count, deleteCount: count, cells: optional(cells) }),
      didOpen: optional(z.array(documentItem)),
      didClose: optional(z.array(identifier)),
    }),
  ),
  textContent: optional(z.array(z.object({ document: versioned, changes }))),
});

/** The client's workspace folders, or `folder` for a client that has none. */
const project = z.object({ folder: optional(address) });
const projectQuery = project.extend({ query: z.string(), limit: optional(z.int().min(1).max(HITS_MAX)) });

/** A flag that cannot be read is off. It must not cost the client its settings, which name its secret files. */
const clientFlag = optional(z.boolean()).catch(undefined);
const clientOptions = z.object({
  /** The client's own settings, keyed as in settings.json or nested at the dots. */
  settings: z.unknown().optional(),
  /** Whether to send `pilotlight/statusChanged`. */
  watchStatus: clientFlag,
  /** Whether the client answers `pilotlight/definitions`, and the requests for remote files. */
  sharesProject: clientFlag,
});
export type ClientOptions = z.input<typeof clientOptions>;

export const PARAMS = {
  initialize: z.object({
    processId: optional(z.int()),
    rootUri: optional(shortText),
    workspaceFolders: optional(folders),
    // Some clients write an empty object as an empty list.
    capabilities: z.object({ window: z.unknown().optional() }).catch({}),
    initializationOptions: clientOptions.catch({}),
  }),

  // Documents
  "workspace/didChangeWorkspaceFolders": z.object({
    event: z.object({ added: folders, removed: z.array(identifier) }),
  }),
  "textDocument/didOpen": z.object({ textDocument: documentItem }),
  "textDocument/didChange": z.object({ textDocument: versioned, contentChanges: changes }),
  "textDocument/didClose": z.object({ textDocument: identifier }),
  "notebookDocument/didOpen": z.object({
    notebookDocument: identifier.extend({ cells }),
    cellTextDocuments: z.array(documentItem),
  }),
  "notebookDocument/didChange": z.object({
    notebookDocument: identifier,
    change: z.object({ cells: optional(cellChanges) }),
  }),
  "notebookDocument/didClose": z.object({ notebookDocument: identifier, cellTextDocuments: z.array(identifier) }),
  "pilotlight/documentTooLarge": identifier,

  // Completion
  "textDocument/inlineCompletion": documentPosition.extend({
    context: optional(
      z.object({
        triggerKind: optional(z.number()),
        selectedCompletionInfo: optional(z.object({ range, text: shortText })),
      }),
    ),
    /** How the editor indents this document. It is only a hint, so one that cannot be used is ignored. */
    formatting: optional(z.object({ insertSpaces: z.boolean(), tabSize: z.number().min(1).max(TAB_SIZE_MAX) })).catch(
      undefined,
    ),
  }),
  "pilotlight/refreshContext": documentPosition,
  "pilotlight/standing": z.object({ uri: optional(shortText) }),
  "pilotlight/intent": z.object({
    uri: optional(shortText),
    position: optional(position),
    /** Set if the text from `position` up to here is selected, so that a key would replace it. */
    selectionEnd: optional(position),
    role: optional(role),
  }),

  // Next edits
  "textDocument/copilotInlineEdit": z.object({
    textDocument: versioned,
    position,
    /** For an answer at once. */
    withoutModel: optional(z.boolean()),
    /** The editor's preferred fixes for what the latest edit has broken, the nearest first. */
    quickFixes: optional(
      z
        .array(z.object({ title: shortText, edits: z.array(z.object({ range, newText: z.string() })).max(100) }))
        .max(100),
    ),
  }),
  "pilotlight/dismissEdit": z.object({ id: shortText }),
  "pilotlight/references": z.object({ textDocument: versioned, declaration: position, references: z.array(position) }),
  "workspace/executeCommand": z.object({ command: z.literal(EDIT_ACCEPTED), arguments: z.tuple([shortText]) }),

  // Chat
  "pilotlight/chat": chatParamsSchema,
  "pilotlight/countTokens": z.object({ text: z.string() }),
  "pilotlight/screen": z.object({ message: messageSchema, folder: optional(address) }),
  "pilotlight/secrecy": identifier.extend({ text: z.string() }),
  "pilotlight/applyCode": identifier.extend({
    /** The editor's id for the file's language. */
    language: optional(shortText),
    /** The file as it is. Empty or absent for a new one. */
    text: z.string().default(""),
    code: z.string(),
    /** The block was marked as a diff. */
    isDiff: optional(z.boolean()),
    mode: z.enum(APPLY_MODES),
    /** What the question was about, and the line where it then started, from 0. */
    selection: optional(z.object({ text: z.string(), line: count })),
    cursor: optional(position),
    /** The user attached this file, so the model may see it though git ignores it. */
    isChosen: optional(z.boolean()),
  }),

  "pilotlight/useTool": z.object({
    name: z.enum(AGENT_TOOLS.map(({ name }) => name)),
    input: z.record(z.string(), z.unknown()),
    /** If given, other open documents are read from the disk, where a command may just have changed them. */
    unsaved: optional(z.array(shortText)),
  }),

  // For `pilotlight serve`
  "pilotlight/generate": generateParamsSchema,
  "pilotlight/infill": infillParamsSchema,

  // Search
  "pilotlight/indexProject": project,
  "pilotlight/search": projectQuery.extend({
    /** Only files below this folder. */
    within: optional(address),
    /** How long to wait for an unfinished index. */
    waitMs: optional(z.number().min(0).max(INDEX_WAIT_MS_MAX)),
  }),
  "pilotlight/findSymbols": projectQuery,
  "pilotlight/projectRules": project,

  // Residency and leases
  "pilotlight/focusChanged": z.object({ focused: z.boolean() }),
  "pilotlight/sleep": z.object({ tier: optional(z.enum(SLEEP_TIERS)) }),
  "pilotlight/loadModel": z.object({ role }),
  "pilotlight/unloadModel": z.object({ role }),
  "pilotlight/useChatModel": z.object({ model: shortText.min(1) }),
  "pilotlight/lend": z.object({ id: shortText, name: z.string() }),
  "pilotlight/lendIfMatching": z.object({ id: shortText, commandLine: z.string() }),
  "pilotlight/endLease": z.object({ id: shortText }),
  "pilotlight/takeTicket": z.object({ ticket: shortText }),

  // Settings
  "workspace/didChangeConfiguration": z.object({ settings: z.unknown().optional() }),
  "pilotlight/writeSettings": z.object({ values: settingValues, onlyIfAbsent: optional(z.boolean()) }),
  "pilotlight/reconcileSettings": z.object({
    editor: settingValues,
    agreed: settingValues,
    mayHaveLostKeys: optional(z.boolean()),
  }),
  "pilotlight/serverKeys": z.object({ keys: z.record(shortText, z.string().regex(KEY_SHAPE)) }),
};

export type Method = keyof typeof PARAMS;
/** What a client sends. */
export type Params<Name extends Method> = z.input<(typeof PARAMS)[Name]>;
/** What a handler gets. A message that has no schema has no parameters. */
export type ParsedParams<Name extends string> = Name extends Method ? z.output<(typeof PARAMS)[Name]> : undefined;
