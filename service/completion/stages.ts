import type { Snippet } from "./context/snippets";
import type { PromptLayout } from "./layouts/prompt";

/** A document's prompts with one set of snippets, and the name of the sequences that hold their state. */
export interface Stage {
  owner: string;
  snippets: readonly Snippet[];
  prompts: PromptLayout;
}

/** Keys use the active stage. New snippets are computed on the standby, and the two then change places. */
export class Stages {
  private current: Stage;
  private standby?: Stage;

  constructor(
    private readonly owner: string,
    private readonly createLayout: (snippets: readonly Snippet[]) => PromptLayout,
  ) {
    this.current = this.create(owner, []);
  }

  get active(): Stage {
    return this.current;
  }

  /** The snippets that are in use, or that an interrupted pause had begun to compute. */
  get intended(): readonly Snippet[] {
    return (this.standby ?? this.current).snippets;
  }

  /** Undefined if the active stage already has these. */
  prepare(snippets: readonly Snippet[]): Stage | undefined {
    const has = (stage?: Stage): boolean => JSON.stringify(stage?.snippets) === JSON.stringify(snippets);
    const otherOwner = this.current.owner === this.owner ? `${this.owner} twin` : this.owner;
    if (has(this.current)) this.standby = undefined;
    else if (!has(this.standby)) this.standby = this.create(otherOwner, snippets);
    return this.standby;
  }

  /** Does nothing if a later pause has prepared another. */
  promote(stage: Stage): void {
    if (stage !== this.standby) return;
    this.current = stage;
    this.standby = undefined;
  }

  /** For snippets that must go at once, even though a key will then wait. */
  dropSnippets(): void {
    this.current = this.create(this.current.owner, []);
    this.standby = undefined;
  }

  private create(owner: string, snippets: readonly Snippet[]): Stage {
    return { owner, snippets, prompts: this.createLayout(snippets) };
  }
}
