import { NO_SNIPPETS, type WindowId } from "../layouts/prompt";
import type { Snippet } from "./snippets";

/** One set of snippets, and the name of the sequence that holds the state of the prompt which quotes them. */
export interface PromptContext {
  sequenceName: string;
  snippets: readonly Snippet[];
}

/**
 * What each of a document's windows quotes. Snippets come first in a prompt, so a window stays cached only as long as
 * it keeps its own, whatever has been chosen for another since.
 */
export class PromptContexts {
  private readonly bySlot = new Map<number, WindowContext>();
  private lastUsed?: WindowContext;
  /** What every window quotes until it gets its own. */
  private shared = NO_SNIPPETS;

  constructor(private readonly owner: string) {}

  /** What the last prompt quoted. */
  get latest(): readonly Snippet[] {
    return this.lastUsed?.active.snippets ?? this.shared;
  }

  /** What any window quotes. */
  get all(): Snippet[] {
    return [...this.shared, ...[...this.bySlot.values()].flatMap(({ active }) => active.snippets)];
  }

  /** A new window begins with the last prompt's snippets, whose state is cached. */
  of(window: WindowId | undefined): WindowContext {
    const slot = window?.slot ?? 0;
    const known = this.bySlot.get(slot);
    const context =
      known && known.window === window ? known : new WindowContext(window, `${this.owner} at ${slot}`, this.latest);
    this.bySlot.set(slot, context);
    return context;
  }

  /** The same, for the window that the cursor is in. */
  enter(window: WindowId | undefined): WindowContext {
    return (this.lastUsed = this.of(window));
  }

  /** Changes every window at once, even though a key will then wait. */
  replaceAll(snippets: readonly Snippet[]): void {
    this.bySlot.clear();
    this.lastUsed = undefined;
    this.shared = snippets;
  }
}

/** Double buffering for one window's snippets. Keys use the active one. New snippets are computed on the standby, and the two then change places. */
export class WindowContext {
  private current: PromptContext;
  private standby?: PromptContext;

  constructor(
    readonly window: WindowId | undefined,
    private readonly name: string,
    snippets: readonly Snippet[],
  ) {
    this.current = { sequenceName: name, snippets };
  }

  get active(): PromptContext {
    return this.current;
  }

  /** The snippets that are in use, or that an interrupted pause had begun to compute. */
  get intended(): readonly Snippet[] {
    return (this.standby ?? this.current).snippets;
  }

  /** Undefined if the active context already has these. */
  prepare(snippets: readonly Snippet[]): PromptContext | undefined {
    const has = (context?: PromptContext): boolean => JSON.stringify(context?.snippets) === JSON.stringify(snippets);
    const sequenceName = this.current.sequenceName === this.name ? `${this.name} twin` : this.name;
    if (has(this.current)) this.standby = undefined;
    else if (!has(this.standby)) this.standby = { sequenceName, snippets };
    return this.standby;
  }

  /** Does nothing if a later pause has prepared another. */
  promote(context: PromptContext): void {
    if (context !== this.standby) return;
    this.current = context;
    this.standby = undefined;
  }
}
