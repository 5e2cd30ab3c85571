// Draws an offer in the text with decorations, which is all that the stable API has. They cannot add a line, so a line
// break is drawn as a sign, and an edit of several lines is also shown whole in a hover.
import {
  type DecorationOptions,
  DecorationRangeBehavior,
  type Disposable,
  MarkdownString,
  OverviewRulerLane,
  Range,
  type TextDocument,
  type TextEditor,
  ThemeColor,
  window,
} from "vscode";
import type { Range as ProtocolRange, TextEdit } from "vscode-languageserver-protocol";
import type { InlineEdit } from "../../service/protocol/next-edit";
import { type TabAction, VIEW_COLUMNS } from "./tabbing";

const LINE_BREAK_SIGN = "\u21b5";
const NO_BREAK_SPACE = "\u00a0";
const TRAILING_CHARACTERS = 2;

export class OfferView implements Disposable {
  private readonly removed = window.createTextEditorDecorationType({
    backgroundColor: new ThemeColor("diffEditor.removedTextBackground"),
    // A border's colour is set only in high-contrast themes, which have no backgrounds.
    outline: "1px dashed",
    outlineColor: new ThemeColor("diffEditor.removedTextBorder"),
    textDecoration: "line-through",
    rangeBehavior: DecorationRangeBehavior.ClosedClosed,
  });
  private readonly inserted = window.createTextEditorDecorationType({
    after: {
      color: new ThemeColor("editor.foreground"),
      backgroundColor: new ThemeColor("diffEditor.insertedTextBackground"),
      border: "1px dashed",
      borderColor: new ThemeColor("diffEditor.insertedTextBorder"),
    },
    overviewRulerColor: new ThemeColor("editorOverviewRuler.infoForeground"),
    overviewRulerLane: OverviewRulerLane.Center,
    rangeBehavior: DecorationRangeBehavior.ClosedClosed,
  });
  private readonly hint = window.createTextEditorDecorationType({
    after: { color: new ThemeColor("editorCodeLens.foreground"), fontStyle: "italic", margin: "0 0 0 3ch" },
  });
  private readonly hover = window.createTextEditorDecorationType({});
  private readonly types = [this.removed, this.inserted, this.hint, this.hover];
  private drawnIn?: TextEditor;

  show(editor: TextEditor | undefined, offer: InlineEdit | undefined, action: TabAction): void {
    if (this.drawnIn && (this.drawnIn !== editor || !offer))
      for (const type of this.types) this.drawnIn.setDecorations(type, []);
    this.drawnIn = offer && editor;
    if (!editor || !offer) return;

    const { document } = editor;
    const removals = offer.changes.map(({ range }) => rangeOf(range)).filter(({ isEmpty }) => !isEmpty);
    editor.setDecorations(this.removed, removals);
    editor.setDecorations(
      this.inserted,
      offer.changes.map((change) => insertionOf(change, document)),
    );
    editor.setDecorations(this.hover, [
      { range: drawnRangeOf(offer, document), hoverMessage: hoverOf(offer, document) },
    ]);
    editor.setDecorations(this.hint, action === "none" ? [] : [hintOf(offer, action, editor)]);
  }

  dispose(): void {
    for (const type of this.types) type.dispose();
  }
}

export function rangeOf({ start, end }: ProtocolRange): Range {
  return new Range(start.line, start.character, end.line, end.character);
}

/** Whether it is too much to read within a line. */
export function needsHover({ source, range, changes }: InlineEdit): boolean {
  const rewritesLines = source !== "rename" && changes.length > 1 && range.start.line < range.end.line;
  return rewritesLines || changes.some(({ newText }) => newText.trim().includes("\n"));
}

/** With some of what follows it on its line, so that revealing it shows the new text and the hint too. */
export function drawnRangeOf({ range }: InlineEdit, document: TextDocument): Range {
  const { start, end } = rangeOf(range);
  return document.validateRange(new Range(start, end.translate(0, TRAILING_CHARACTERS)));
}

function insertionOf({ range, newText }: TextEdit, document: TextDocument): DecorationOptions {
  const old = rangeOf(range);
  // Whole new lines would push the line below them aside, so they go after the one above.
  const isWholeLines = old.isEmpty && old.start.character === 0 && old.start.line > 0 && newText.endsWith("\n");
  const { end } = isWholeLines ? document.lineAt(old.start.line - 1).range : old;
  const text = isWholeLines ? `\n${newText.trimEnd()}` : newText;
  const contentText = text.replaceAll(/\r?\n[ \t]*/g, ` ${LINE_BREAK_SIGN} `).replaceAll(/\s/g, NO_BREAK_SPACE);
  return { range: isWholeLines ? new Range(end, end) : old, renderOptions: { after: { contentText } } };
}

function hintOf({ range: { start } }: InlineEdit, action: TabAction, editor: TextEditor): DecorationOptions {
  const { document, selection, visibleRanges } = editor;
  const isLong = (line: number): boolean => document.lineAt(line).text.length > VIEW_COLUMNS;
  const isInView =
    !isLong(start.line) &&
    visibleRanges.some((visible) => visible.start.line <= start.line && start.line <= visible.end.line);
  const arrow = ["\u2191", "\u2194", "\u2193"][Math.sign(start.line - selection.active.line) + 1] ?? "";
  const going = isInView ? "Tab to go here" : `Tab to go to an edit on line ${start.line + 1} ${arrow}`;
  const line = action === "go" && isInView ? start.line : selection.active.line;
  const end = isLong(line) ? selection.active : document.lineAt(line).range.end;
  const contentText = action === "accept" ? "Tab to accept" : going;
  return { range: new Range(end, end), renderOptions: { after: { contentText } } };
}

/** Each line starts with a sign, so no text can end the block. */
function hoverOf({ range, text, command }: InlineEdit, document: TextDocument): MarkdownString {
  const { start, end } = rangeOf(range);
  const before = document.lineAt(start.line).text.slice(0, start.character);
  const after = document.lineAt(end.line).text.slice(end.character);
  const linesWith = (middle: string): string[] => (before + middle + after).split(/\r?\n/);
  const [old, fresh] = [linesWith(document.getText(new Range(start, end))), linesWith(text)];
  for (const side of [0, -1]) {
    while (old.length > 0 && old.at(side) === fresh.at(side)) for (const lines of [old, fresh]) lines.splice(side, 1);
  }
  const diff = [...old.map((line) => `- ${line}`), ...fresh.map((line) => `+ ${line}`)].join("\n");
  return new MarkdownString().appendText(command.title).appendCodeblock(diff, "diff");
}
