import type { Text } from "@codemirror/state";
import { countMisaligned } from "./alignment";
import { type Fault, faultsAmong, newFaults } from "./faults";
import { type FaultsBelow, faultsBelow } from "./faults-below";
import type { Language } from "./languages";
import { type Closer, LexedText } from "./lexed-text";
import { isSameNesting, Lexer, literalOf, type Mark, type Nesting } from "./lexer";
import { nestingAbove } from "./nesting-above";
import { type ParsedText, parsedTextAround } from "./parsed-text";
import type { Span, Syntax } from "./parsers";

const ONE_WORD = /^\s*[\p{L}\p{N}_]+\s*$/u;

export interface Insertion {
  text: string;
  /** How many characters after the cursor it takes the place of. */
  replaces: number;
}

/** `unpaired`: it breaks a pair or a quote. `unparsed`: it breaks only the syntax tree. */
export type Verdict = "sound" | "unpaired" | "unparsed";

export interface Cursor {
  document: Text;
  /** Counted from 0. They differ if a selection spans lines, which are then read as if it had been deleted. */
  line: number;
  lastLine: number;
  before: string;
  after: string;
}

/** Judges what would be inserted at a cursor by the whole document as it would then be. It reads only when asked. */
export class InsertionPoint {
  readonly language: Language;
  /** The rest of the cursor's line. */
  readonly after: string;

  private above?: { nesting: Nesting };
  private parsedText?: ParsedText;
  private lastLexed?: { text: string; lexed: LexedText };
  private closers?: { after: Closer[]; areAll: boolean };
  private readonly errorsByLine = new Map<string, { count: number; areNear: boolean }>();
  private readonly misalignedByLine = new Map<string, number>();

  constructor(
    private readonly syntax: Syntax,
    private readonly cursor: Cursor,
  ) {
    this.language = syntax.language;
    this.after = cursor.after;
  }

  read(text: string): LexedText {
    if (this.lastLexed?.text !== text) this.lastLexed = { text, lexed: this.lex(text) };
    return this.lastLexed.lexed;
  }

  /** The closers on the rest of the line, and whether it holds nothing else, as when the editor has put them there. */
  get closersAfter(): { after: readonly Closer[]; areAll: boolean } {
    if (this.closers) return this.closers;
    const { after } = this.cursor;
    const { filler } = this;
    const found = this.lex(filler + after).outerClosers.map(({ from, text }) => ({
      from: from - filler.length,
      text,
    }));
    const areAll =
      found
        .map(({ text }) => text)
        .join("")
        .replace(/\s/g, "") === after.replace(/\s/g, "");
    return (this.closers = { after: found, areAll });
  }

  judge(insertion: Insertion): Verdict {
    if (!this.keepsPairs(insertion)) return "unpaired";
    return this.keepsTree(insertion) && this.keepsAlignment(insertion) ? "sound" : "unparsed";
  }

  /** Stricter than `judge`: the lines that it leaves must parse, whether or not they did before. */
  parses(insertion: Insertion): boolean {
    return !this.errorsWith(insertion).areNear;
  }

  private keepsPairs({ text, replaces }: Insertion): boolean {
    const { after } = this.cursor;
    const rest = after.slice(replaces);
    const was = this.wholeLine(this.filler + after);
    const now = this.wholeLine(text + rest);
    const isOwn = ({ from, to }: Span): boolean => to > 0 && from < text.length;
    if (now.faults.some((fault) => isOwn(fault.opened ?? fault))) return false;

    const owed = now.lexed.owedAt(text.length).map(({ closer }) => closer);
    let wasFaults = was.faults;
    let nowFaults = now.faults;
    if (owed.length > 0 || !isSameNesting(was.nesting, now.nesting)) {
      const wasBelow = this.below(was.nesting);
      const nowBelow = this.below(now.nesting);
      // What is open where reading stops is taken to be closed further down, unless this line opened it.
      if (nowBelow.waiting.length > wasBelow.waiting.length) return false;
      if (nowBelow.waiting.length < wasBelow.waiting.filter(({ from }) => from === -Infinity).length) return false;
      wasFaults = wasFaults.concat(wasBelow.faults);
      nowFaults = nowFaults.concat(nowBelow.faults);
    }
    if (newFaults(wasFaults, nowFaults).length > 0) return false;
    // It may open what a stray closer goes on to close, but may not take the closer of an earlier opener.
    if (nowFaults.some(({ opened }) => opened && opened.from < Infinity && owed.includes(opened.closer))) return false;
    if (nowFaults.length < wasFaults.length) return true;

    // Code after the cursor must not become part of a comment or a string, nor the other way round. On the lines below,
    // that leaves no fault if a later comment's closer ends it.
    const literal = literalOf(now.nesting) && now.nesting?.enclosure;
    if (literal && isOwn(literal)) return false;
    const wasIn = was.lexed.literalAt(replaces > 0 ? this.filler.length + replaces : 0);
    return rest.trim() === "" || wasIn === now.lexed.literalAt(text.length);
  }

  /** Whether Python's statements are still level with each other. Only text that starts a line can change that. */
  private keepsAlignment(insertion: Insertion): boolean {
    const startsLine = this.cursor.before.trim() === "" || insertion.text.includes("\n");
    if (this.language.grammar !== "python" || !startsLine) return true;
    const now = this.misalignedWith(insertion);
    return now === 0 || this.errorsWith(insertion).areNear || now <= this.misalignedWith({ text: "", replaces: 0 });
  }

  private misalignedWith(insertion: Insertion): number {
    const changed = this.lineWith(insertion);
    const known = this.misalignedByLine.get(changed);
    if (known !== undefined) return known;

    const from = this.textAround.above.split("\n").length - 1;
    const rows = { from, to: from + changed.split("\n").length - 1 };
    const count = this.syntax.parser?.readForKey(this.textWith(changed), (root) => countMisaligned(root, rows)) ?? 0;
    this.misalignedByLine.set(changed, count);
    return count;
  }

  private lineWith({ text, replaces }: Insertion): string {
    return this.cursor.before + text + this.after.slice(replaces);
  }

  /** What is parsed when the cursor's line has become `changed`. */
  private textWith(changed: string): string {
    return `${this.textAround.above}${changed}${this.textAround.below}\n`;
  }

  private get textAround(): ParsedText {
    const { document, line, lastLine } = this.cursor;
    return (this.parsedText ??= parsedTextAround(document, line, lastLine));
  }

  /**
   * Errors cannot be counted fairly in code that is half written, so this objects only where there were none before.
   */
  private keepsTree(insertion: Insertion): boolean {
    // The start of a keyword parses as a name, but a line of one word is only begun.
    if (ONE_WORD.test(this.cursor.before + this.after) || this.hasOpenPair()) return true;
    const now = this.errorsWith(insertion);
    if (now.count === 0) return true;
    const was = this.errorsWith({ text: "", replaces: 0 });
    return was.areNear || (!now.areNear && now.count <= was.count);
  }

  /**
   * Whether the line, as it is, opens something that nothing closes. That is quicker to tell than a parse with errors.
   */
  private hasOpenPair(): boolean {
    const { faults, nesting } = this.wholeLine(this.filler + this.after);
    if (faults.length > 0) return true;
    const isOwn = nesting !== undefined && nesting.from > -Infinity;
    return (
      isOwn && this.below(nesting).faults.some(({ type, closer }) => type === "unclosed" && closer === nesting.closer)
    );
  }

  private errorsWith(insertion: Insertion): { count: number; areNear: boolean } {
    const { parser } = this.syntax;
    if (!parser) return { count: 0, areNear: false };
    const changed = this.lineWith(insertion);
    if (this.language.notParsed?.test(changed)) return { count: 0, areNear: false };
    const known = this.errorsByLine.get(changed);
    if (known) return known;

    const { above, below } = this.textAround;
    const start = above.length;
    // An unfinished line is often found out only on the next.
    const end = start + changed.length + (/^\s*.*/.exec(below)?.[0].length ?? 0);
    const errors = parser.errorsIn(this.textWith(changed));
    const found = { count: errors.length, areNear: errors.some(({ from, to }) => from <= end + 1 && to >= start - 1) };
    this.errorsByLine.set(changed, found);
    return found;
  }

  /** A letter to put inside an empty pair that the editor has closed, so that `$$` or `<>` is not read as one token. */
  private get filler(): string {
    const { before, after } = this.cursor;
    return /^(?:(["'`$*/])\1|<>)$/.test(before.slice(-1) + after.charAt(0)) ? "T" : "";
  }

  private lex(text: string): LexedText {
    const { document, line, before } = this.cursor;
    const { notation } = this.language;
    const { nesting } = (this.above ??= { nesting: nestingAbove(document, line, notation) });
    const marks: Mark[] = [];
    new Lexer(notation, nesting, marks).read(before + text, -before.length);
    return new LexedText(text, nesting, marks);
  }

  private wholeLine(fromCursor: string): { lexed: LexedText; faults: Fault[]; nesting: Nesting } {
    const lexed = this.lex(`${fromCursor}\n`);
    return { lexed, faults: faultsAmong(lexed.marks), nesting: lexed.nestingAt(Infinity) };
  }

  private below(start: Nesting): FaultsBelow {
    return faultsBelow(this.cursor.document, this.cursor.lastLine, this.language.notation, start);
  }
}
