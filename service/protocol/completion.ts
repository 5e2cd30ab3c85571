import {
  type InlineCompletionList,
  type Position,
  RequestType,
  type TextDocumentPositionParams,
} from "vscode-languageserver-protocol";
import { request, requestWithoutParams } from "./declare";
import type { Params } from "./schemas";

export type Layout = "anchored" | "classic" | "plain";

export interface Formatting {
  insertSpaces: boolean;
  tabSize: number;
}

export type CompletionParams = Params<"textDocument/inlineCompletion">;

export interface CompletionReport {
  layout: Layout;
  promptTokensComputed: number;
  promptTokensReused: number;
  tokensGenerated: number;
  milliseconds: number;
  /** Until the first token beyond what was typed. Absent if the suggestion was typed through. */
  firstTokenMilliseconds?: number;
  /** Set if it was written from a short prompt, since the full one would have kept the user waiting. */
  shortPrompt?: true;
  /** Set if this is the rest of the last suggestion, which the user is typing or accepting in parts. */
  typedThrough?: true;
  /** Why there are no items, although the model was asked. */
  withheld?: "unsure" | "nothing-to-add" | "does-not-fit";
  /** The address of the team server that wrote it. Absent for the local model. */
  server?: string;
}

export interface Declined {
  /** `quiet` is for what a manual trigger overrides. */
  code: "credential" | "disabled" | "ignored-file" | "lent" | "quiet" | "secret-file" | "too-large";
  reason: string;
}

/** A standard list. It has neither `report` nor `declined` when the request was overtaken. */
export interface CompletionAnswer extends InlineCompletionList {
  report?: CompletionReport;
  declined?: Declined;
}

export interface PromptPart {
  use: "reused" | "computed" | "generated";
  /** A control token, which is a part of its own. */
  isMarker: boolean;
  text: string;
}

export interface PromptRecord {
  path: string;
  layout: Layout;
  tokens: Record<PromptPart["use"], number>;
  parts: PromptPart[];
}

export const Complete = request("textDocument/inlineCompletion").returning<CompletionAnswer>();
export const GetLastPrompt = requestWithoutParams("pilotlight/lastPrompt").returning<PromptRecord | null>();
/** Does at once what a pause does. Answers with the paths of the files that the prompt then quotes. */
export const RefreshContext = request("pilotlight/refreshContext").returning<string[]>();
/** How long the completion model's present engine has spent inside llama.cpp, for measuring what the rest costs. */
export const GetEngineTime = requestWithoutParams("pilotlight/engineTime").returning<{ milliseconds: number }>();

/** What rules out suggestions in an open document, or with none in all of them. It fails if a setting is bad. */
export const GetStanding = request("pilotlight/standing").returning<Declined | null>();

// The service asks these of a client.
/** Where the names near a position are defined. The client opens those documents before it answers. */
export const FindDefinitions = new RequestType<TextDocumentPositionParams, { uri: string; position: Position }[], void>(
  "pilotlight/definitions",
);
/** A file on another machine, for the privacy policy. Null if there is no such file. */
export const ReadFile = new RequestType<{ uri: string }, string | null, void>("pilotlight/readFile");
export const GetFileSize = new RequestType<{ uri: string }, number | null, void>("pilotlight/fileSize");

export interface FolderEntry {
  name: string;
  /** False for a link to one. */
  isFolder: boolean;
  /** False for a link to one. Without this, a remote project's rules are not read. */
  isFile?: boolean;
}
export const ReadFolder = new RequestType<{ uri: string }, FolderEntry[] | null, void>("pilotlight/readFolder");
