// When to ask for a next edit, and what Tab and Escape do with it. It knows the editor only through `Host`, so that a
// simulation can delay every answer.
import { isDeepStrictEqual } from "node:util";
import { Mutex } from "async-mutex";
import type { Position } from "vscode-languageserver-protocol";
import type { Clock } from "../../service/base/clock";
import type { InlineEdit } from "../../service/protocol/next-edit";

/** Longer than most gaps between the keys of a word, so that a half-typed name is seldom offered. */
const PAUSE_MS = 250;
/** After an acceptance Tab waits for the next offer, but a stalled service must not keep the key. */
const ADVANCE_PATIENCE_MS = 2000;
/** Someone who is tabbing in rhythm overshoots the last offer. A Tab that follows within this long is not typed. */
const OVERSHOOT_MS = 700;
/** The editor does not say how wide its view is, so text further than this from the cursor may be out of it. */
export const VIEW_COLUMNS = 120;

export interface Caret {
  uri: string;
  version: number;
  position: Position;
  /** Only white space is before it on its line. */
  isInIndentation: boolean;
}

/** What Tab would do. `none` leaves it its usual meaning. */
export type TabAction = "go" | "accept" | "none";

interface AskOptions {
  mayUseModel: boolean;
}

export interface Host {
  /** Undefined where no offer may be made, as with a selection. */
  caret(): Caret | undefined;
  /** It never fails. */
  ask(options: { withoutModel: boolean }, signal: AbortSignal): Promise<InlineEdit | undefined>;
  show(offer: InlineEdit | undefined, action: TabAction): void;
  /** Whether Tab and Escape come here. */
  claimKeys(keys: { tab: boolean; escape: boolean }): void;
  /** Resolves once every edit that the user has made so far has been reported. */
  catchUp(): Promise<void>;
  moveTo(position: Position, offer?: InlineEdit): void;
  /** As one undo step, which carries the cursor along. False if the document is no longer at the offer's version. */
  apply(offer: InlineEdit): Promise<boolean>;
  dismiss(offer: InlineEdit): void;
  typeTab(): Promise<void>;
}

export class Tabbing {
  private offer?: InlineEdit;
  /** Escape is for this, even if the key after it has been heard of first. */
  private lastShown?: InlineEdit;
  private asking?: AbortController;
  private timer?: Disposable;
  /** Where we put the cursor. Tab goes on from there even in a line's indentation. */
  private placed?: Position;
  /** Where the cursor was before it went to the offer. */
  private origin?: Position;
  /** From an acceptance until the next offer is known, so that a quick Tab is not typed. */
  private isAdvancing = false;
  private overshoot?: Disposable;
  /** Not counting the Tabs that we type for the user. */
  private editsByUser = 0;
  private isTypingTab = false;
  private readonly keys = new Mutex();

  constructor(
    private readonly host: Host,
    private readonly clock: Pick<Clock, "after">,
  ) {}

  /** The user has changed the active document. */
  noteEdit(): void {
    if (!this.isTypingTab) this.editsByUser++;
    this.clear();
    this.timer = this.clock.after(PAUSE_MS, () => void this.ask());
  }

  /** The user has come back to a text, as by Undo. What was on offer there may still be, but no model is asked. */
  resume(): void {
    this.clear();
    this.timer = this.clock.after(PAUSE_MS, () => void this.ask({ mayUseModel: false }));
  }

  /** Something that an offer could come from has changed, but not the text. */
  askAgain(): void {
    if (!this.offer) this.reconsider({ mayUseModel: true });
  }

  /** The offer stays until the answer has come, since a Tab in between would be typed. */
  reconsider(options: AskOptions): void {
    if (!this.timer && !this.isAdvancing && (this.offer ?? options.mayUseModel)) void this.ask(options);
  }

  clear(): void {
    this.stopAsking();
    this.overshoot?.[Symbol.dispose]();
    this.offer = this.placed = this.origin = this.overshoot = undefined;
    this.refresh();
  }

  /** Call when the cursor or the view has moved. */
  refresh(): void {
    const offer = this.currentOffer();
    const action = this.actionFor(offer);
    this.lastShown = offer ?? this.lastShown;
    this.host.show(offer, action);
    this.host.claimKeys({
      tab: action !== "none" || this.isAdvancing || this.isOvershooting(),
      escape: offer !== undefined || this.isAdvancing,
    });
  }

  tab(): Promise<void> {
    const { editsByUser } = this;
    return this.keys.runExclusive(async () => {
      // Later keys reach the document without waiting for us. Whatever this Tab did would then come between them.
      await this.host.catchUp();
      if (this.editsByUser !== editsByUser) return;
      const offer = this.currentOffer();
      const action = this.actionFor(offer);
      if (!offer && this.isOvershooting()) return this.expectOvershoot();
      // The editor learns a moment late that Tab is no longer ours.
      if (!offer || action === "none") return this.typeTab();
      if (action === "accept") return this.accept(offer);
      this.origin = this.host.caret()?.position;
      this.place(offer.changes[0]?.range.end ?? offer.range.end, offer);
    });
  }

  escape(): Promise<void> {
    return this.keys.runExclusive(() => {
      if (this.lastShown) this.host.dismiss(this.lastShown);
      this.clear();
    });
  }

  private currentOffer(): InlineEdit | undefined {
    const caret = this.host.caret();
    const { uri, version } = this.offer?.textDocument ?? {};
    return caret && caret.uri === uri && caret.version === version ? this.offer : undefined;
  }

  private actionFor(offer: InlineEdit | undefined): TabAction {
    const caret = this.host.caret();
    if (!offer || !caret) return "none";
    const { line, character } = caret.position;
    const { start, end } = offer.range;
    if (caret.isInIndentation && !this.isWherePlaced()) return "none";
    const isNear = start.character - VIEW_COLUMNS <= character && character <= end.character + VIEW_COLUMNS;
    return start.line <= line && line <= end.line && (isNear || start.line < end.line) ? "accept" : "go";
  }

  private isWherePlaced(): boolean {
    return this.placed !== undefined && isDeepStrictEqual(this.host.caret()?.position, this.placed);
  }

  private isOvershooting(): boolean {
    return this.overshoot !== undefined && this.isWherePlaced();
  }

  private expectOvershoot(): void {
    this.overshoot?.[Symbol.dispose]();
    this.overshoot = this.clock.after(OVERSHOOT_MS, () => {
      this.overshoot = undefined;
      this.refresh();
    });
  }

  /** The cursor moves first. The user types on as soon as they see the edit, and a move after it could come too late. */
  private async accept(offer: InlineEdit): Promise<void> {
    const resting = restingPlace(offer, this.origin ?? this.host.caret()?.position);
    this.isAdvancing = true;
    this.clear();
    if (!isDeepStrictEqual(this.host.caret()?.position, resting)) this.host.moveTo(resting);
    if (await this.host.apply(offer)) {
      this.placed = positionAfter(offer, resting);
      await new Promise<void>((resolve) => {
        this.clock.after(ADVANCE_PATIENCE_MS, resolve);
        void this.ask().then(resolve);
      });
      this.expectOvershoot();
    } else this.noteEdit();
    this.isAdvancing = false;
    this.refresh();
  }

  private async typeTab(): Promise<void> {
    this.isTypingTab = true;
    await this.host.typeTab().finally(() => (this.isTypingTab = false));
  }

  private place(position: Position, offer: InlineEdit): void {
    this.placed = position;
    this.host.moveTo(position, offer);
    this.refresh();
  }

  /** Resolves once it is known whether there is an offer that needs no model. */
  private async ask({ mayUseModel }: AskOptions = { mayUseModel: true }): Promise<void> {
    this.stopAsking();
    const { signal } = (this.asking = new AbortController());
    const isSettledBy = async (withoutModel: boolean): Promise<boolean> => {
      const offer = this.host.caret() && (await this.host.ask({ withoutModel }, signal));
      if (signal.aborted) return true;
      this.offer = offer;
      this.refresh();
      return offer !== undefined;
    };
    if (!(await isSettledBy(true)) && mayUseModel) void isSettledBy(false);
  }

  private stopAsking(): void {
    this.timer?.[Symbol.dispose]();
    this.asking?.abort();
    this.timer = this.asking = undefined;
  }
}

function endOf({ range: { start }, text }: InlineEdit): Position {
  const lines = text.split("\n");
  const last = lines.at(-1) ?? "";
  return { line: start.line + lines.length - 1, character: (lines.length === 1 ? start.character : 0) + last.length };
}

/** Where the user goes on from, in the text before the edit. An import is a detour from what they were writing. */
function restingPlace({ source, range: { start, end } }: InlineEdit, origin: Position | undefined): Position {
  return source === "quick-fix" && origin && (isBefore(origin, start) || isBefore(end, origin)) ? origin : end;
}

/** `position` is outside the offer's range, or at its end. */
function positionAfter(offer: InlineEdit, position: Position): Position {
  const { end } = offer.range;
  if (isBefore(position, end)) return position;
  const { line, character } = position;
  const moved = endOf(offer);
  return {
    line: line + moved.line - end.line,
    character: line === end.line ? character + moved.character - end.character : character,
  };
}

function isBefore(one: Position, other: Position): boolean {
  return one.line < other.line || (one.line === other.line && one.character < other.character);
}
