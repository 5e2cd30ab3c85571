// Next edits, by Copilot's convention, which other editors' plugins already speak. docs/protocol.md has our additions.
import type { Command, Range, TextEdit } from "vscode-languageserver-protocol";
import { notification, request } from "./declare";
import type { Params } from "./schemas";

export type EditSource = "rename" | "repeat" | "quick-fix" | "model";

export interface InlineEdit {
  /** The one version of the document that it may be applied to. */
  textDocument: { uri: string; version: number | null };
  range: Range;
  text: string;
  /** To be run once it has been applied. */
  command: Command;

  id: string;
  source: EditSource;
  /** The same edit, as the fewest words that it changes, in order. */
  changes: TextEdit[];
}

export type NextEditParams = Params<"textDocument/copilotInlineEdit">;
export type QuickFix = NonNullable<NextEditParams["quickFixes"]>[number];

export interface NextEditAnswer {
  /** One or none. */
  edits: InlineEdit[];
  /** Set if the model answered. */
  report?: { promptTokensComputed: number; promptTokensReused: number; tokensGenerated: number };
}

export const GetNextEdit = request("textDocument/copilotInlineEdit").returning<NextEditAnswer>();
export const ExecuteCommand = request("workspace/executeCommand").returning<null>();
/** That edit is never offered again, and no other is until the user has made one. */
export const DismissEdit = notification("pilotlight/dismissEdit");
/** Where a declaration is used in its own document. It must be sent before it is renamed, since no editor can say afterwards. */
export const References = notification("pilotlight/references");
