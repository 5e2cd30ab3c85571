import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Revision } from "../workspace/documents";
import type { Change } from "./changes";
import { objectionTo } from "./guards";
import { type Edit, EditHistory } from "./history";
import { Scenes } from "./model/scene";
import type { Moment, Offer, Offers } from "./offer";
import { Renames } from "./renaming/renames";
import { repeatOffers } from "./repeating/repeats";

const DISMISSED_CHANGES_MAX = 64;

/** What is remembered of one document in order to offer its next edit. */
export class DocumentOffers {
  readonly renames = new Renames();
  readonly scenes = new Scenes();

  /** Whether its grammar has been loaded and its text lexed. */
  isPrepared = false;

  private readonly history = new EditHistory();
  /** Messages that the history has yet to take. A key's suggestion goes first, so whatever reads the history catches up. */
  private readonly unrecorded: (readonly Revision[])[] = [];
  /** The changes of both follow their text through later edits. */
  private offered?: Offer & { id: string };
  private dismissed: Change[] = [];
  /** The latest edit at the last dismissal. */
  private quietAfter?: Edit["after"];

  get edits(): readonly Edit[] {
    this.catchUp();
    return this.history.edits;
  }

  /** Whether there is an edit that the next could follow from. */
  get isPrompted(): boolean {
    const latest = this.edits.at(-1);
    return latest !== undefined && latest.after !== this.quietAfter;
  }

  noteChange(revisions: readonly Revision[]): void {
    this.unrecorded.push(revisions);
  }

  catchUp(): void {
    for (const changes of this.unrecorded.splice(0).flatMap((revisions) => this.history.record(revisions))) {
      const moved = ({ from, to, insert }: Change): Change => {
        const start = changes.mapPos(from, 1);
        return { from: start, to: Math.max(start, changes.mapPos(to, -1)), insert };
      };
      this.dismissed = this.dismissed.map(moved);
      if (this.offered) this.offered.changes = this.offered.changes.map(moved);
    }
  }

  /** Returns the id by which the client will name it. */
  noteOffered(offer: Offer): string {
    this.catchUp();
    return (this.offered = { ...offer, id: randomUUID() }).id;
  }

  /** What is typed at the end of an accepted edit is no part of it, and so does not alter its shape. */
  noteAccepted(id: string): void {
    this.catchUp();
    if (this.offered?.id === id) this.history.endEdit();
  }

  /** The key after Escape may get here first, so the text need not be the one that was offered on. */
  dismiss(id: string): void {
    this.catchUp();
    if (this.offered?.id !== id) return;
    this.dismissed = [...this.dismissed, ...this.offered.changes].slice(-DISMISSED_CHANGES_MAX);
    this.quietAfter = this.history.edits.at(-1)?.after;
    this.offered.endSeries?.();
  }

  /** A rename comes first, since its stale uses are what the editor would otherwise try to fix. */
  *withoutModel(moment: Moment, quickFixes: readonly Offer[]): Offers {
    yield* this.renames.offers(moment);
    yield* repeatOffers(moment, {
      isFollowUp: (edit) => this.renames.isFollowUp(edit, moment),
      isDismissed: (changes) => this.isDismissed(changes),
    });
    yield* quickFixes;
  }

  /** Every offer passes this, whatever its source. */
  allows(offer: Offer, moment: Moment): boolean {
    return !this.isDismissed(offer.changes) && objectionTo(offer, moment) === undefined;
  }

  private isDismissed(changes: readonly Change[]): boolean {
    return changes.some((change) => this.dismissed.some((each) => isDeepStrictEqual(each, change)));
  }
}
