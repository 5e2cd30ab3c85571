import type { PromptLayout } from "../layouts/prompt";
import type { Snippet } from "./snippets";

/** A document's prompts with one set of snippets, and the name of the sequences that hold their state. */
export interface PromptContext {
  sequenceName: string;
  snippets: readonly Snippet[];
  prompts: PromptLayout;
}

/** Double buffering for project context. Keys use the active one. New snippets are computed on the standby, and the two then change places. */
export class PromptContexts {
  private current: PromptContext;
  private standby?: PromptContext;

  constructor(
    private readonly owner: string,
    private readonly createLayout: (snippets: readonly Snippet[]) => PromptLayout,
  ) {
    this.current = this.create(owner, []);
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
    const otherName = this.current.sequenceName === this.owner ? `${this.owner} twin` : this.owner;
    if (has(this.current)) this.standby = undefined;
    else if (!has(this.standby)) this.standby = this.create(otherName, snippets);
    return this.standby;
  }

  /** Does nothing if a later pause has prepared another. */
  promote(context: PromptContext): void {
    if (context !== this.standby) return;
    this.current = context;
    this.standby = undefined;
  }

  /** For snippets that must go at once, even though a key will then wait. */
  dropSnippets(): void {
    this.current = this.create(this.current.sequenceName, []);
    this.standby = undefined;
  }

  private create(sequenceName: string, snippets: readonly Snippet[]): PromptContext {
    return { sequenceName, snippets, prompts: this.createLayout(snippets) };
  }
}
