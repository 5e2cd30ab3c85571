import type { Position, Range, SelectedCompletionInfo } from "vscode-languageserver-protocol";
import type { Caller } from "../backends/backend";
import type { Exclusion } from "../privacy/policy";
import type { Declined, Formatting } from "../protocol/completion";
import type { Settings } from "../protocol/settings";
import { InsertionPoint } from "../syntax/insertion-point";
import type { Syntax } from "../syntax/parsers";
import type { Cells, Document } from "../workspace/document";
import type { FileName } from "../workspace/workspace-folders";
import type { Snippet } from "./context/snippets";
import { AT_CREDENTIAL, reasonAgainstCursor, reasonAgainstDocument, reasonAgainstLines } from "./declining";
import { type Excerpt, excerptAt, isOnlyIndentation } from "./excerpt";
import { maskedExcerpt } from "./masking";

/** A cursor, and all that is known at it. */
export interface Place {
  /** The client's number. */
  client: number;
  document: Document;
  cells?: Cells;
  position: Position;
  /** The text from `position` up to here is selected, and is read as gone. */
  selectionEnd?: Position;
  name: FileName;
  /** The URI of the workspace folder that holds the document. */
  workspace?: string;
  /** Set if the privacy policy keeps the document from the model. */
  exclusion: Exclusion | undefined;
  /** Whether the model may still see another document. */
  mayQuote: (uri: string, settings: Settings) => Promise<boolean>;
  syntax: Syntax;
  isManual: boolean;
  formatting?: Formatting;
  /** The item selected in the editor's own completion list, while that is open. */
  selected?: SelectedCompletionInfo;
}

export interface CompletionRequest
  extends Caller, Pick<Place, "name" | "workspace" | "mayQuote" | "isManual" | "formatting"> {
  /** One document in one window. Each keeps its own prompt and state. */
  owner: string;
  uri: string;
  excerpt: Excerpt;
  point: InsertionPoint;
  /** An edit that the excerpt already includes, and that the suggestion must begin with. */
  assumed: { range: Range; text: string };
  documentContains: (text: string) => boolean;
  /** From a client that chooses what the prompt quotes, the best last. It must be the same list until that changes. */
  snippets?: readonly Snippet[];
  /** Ends the output before the filters would. */
  isLongEnough?: (output: string) => boolean;
}

export function ownerOf(client: number, uri: string): string {
  return `${client} ${uri}`;
}

/** Decides, without the engine, whether to ask at all, and copies what asking needs. */
export function prepareRequest(place: Place, { settings, keys }: Caller): CompletionRequest | Declined {
  const { client, document, name, workspace, mayQuote, isManual, formatting, selected } = place;
  const { position, selectionEnd = position } = place;
  const declined = reasonAgainstDocument(place, settings) ?? reasonAgainstLines(document, [position, selectionEnd]);
  if (declined) return declined;
  const asTyped = excerptOf(place);
  const quiet = isManual ? undefined : reasonAgainstCursor(asTyped, pointAt(place, asTyped), settings);
  if (quiet) return quiet;
  const { excerpt: unmasked, assumed } = assume(asTyped, selected);
  const excerpt = maskedExcerpt(unmasked);
  if (!excerpt) return AT_CREDENTIAL;

  const searched = new Map<string, boolean>();
  return {
    owner: ownerOf(client, document.uri),
    uri: document.uri,
    name,
    workspace,
    mayQuote,
    isManual,
    formatting,
    settings,
    keys,
    excerpt,
    assumed,
    point: pointAt(place, unmasked),
    documentContains: (needle) => {
      if (!searched.has(needle)) searched.set(needle, document.contains(needle));
      return searched.get(needle) === true;
    },
  };
}

function excerptOf({ document, position, selectionEnd, cells }: Place): Excerpt {
  const excerpt = excerptAt(document, position, cells);
  if (!selectionEnd) return excerpt;
  const { after, below } = excerptAt(document, selectionEnd, cells);
  return { ...excerpt, after, below };
}

function pointAt({ syntax, document, selectionEnd }: Place, excerpt: Excerpt): InsertionPoint {
  const { text } = document;
  const { line } = excerpt.position;
  const lastLine = selectionEnd ? text.lineAt(document.offsetAt(selectionEnd)).number - 1 : line;
  const before = isOnlyIndentation(excerpt) ? "" : excerpt.before;
  return new InsertionPoint(syntax, { document: text, line, lastLine, before, after: excerpt.after });
}

/** While its list is open, an editor shows only a suggestion that extends the selected item. */
function assume(excerpt: Excerpt, selected?: SelectedCompletionInfo): Pick<CompletionRequest, "excerpt" | "assumed"> {
  const { position, before, after } = excerpt;
  if (
    selected?.range.start.line !== position.line ||
    selected.range.end.line !== position.line ||
    /[\r\n]/.test(selected.text)
  ) {
    return { excerpt, assumed: { range: { start: position, end: position }, text: "" } };
  }
  const { range, text } = selected;
  const removedBefore = position.character - range.start.character;
  return {
    excerpt: {
      ...excerpt,
      before: before.slice(0, before.length - removedBefore) + text,
      after: after.slice(Math.max(0, range.end.character - position.character)),
    },
    assumed: selected,
  };
}
