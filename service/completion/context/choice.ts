import type { RankedSnippet, Snippet } from "./snippets";

/** A change costs a whole prompt of background work, so the new set must be this much better. */
const WORTH_CHANGING = 1.5;
const SCORE_MIN = 0.2;
/** How far down the ranking to look for one that still fits. */
const SNIPPETS_TRIED = 24;
/** For the marker or comment that names a snippet's file. */
const HEADING_TOKENS = 3;

/** The best snippets that fit. Those already in use keep their order and come first, so that their state is reused. */
export async function chooseSnippets(
  inUse: readonly Snippet[],
  ranked: readonly RankedSnippet[],
  budgetTokens: number,
  countTokens: (text: string) => Promise<number>,
): Promise<readonly Snippet[]> {
  const best: RankedSnippet[] = [];
  let left = budgetTokens;
  for (const snippet of ranked.slice(0, SNIPPETS_TRIED)) {
    if (snippet.score < SCORE_MIN || best.some(({ text }) => text === snippet.text)) continue;
    const tokens = await costOf(snippet, countTokens);
    if (tokens > left) continue;
    best.push(snippet);
    left -= tokens;
  }

  // One that was edited or closed is no longer on offer.
  const current = inUse.flatMap((snippet) => ranked.find((other) => isSame(snippet, other)) ?? []);
  if (current.length === inUse.length && totalOf(best) <= WORTH_CHANGING * totalOf(current)) return inUse;
  const kept = inUse.filter((snippet) => best.some((other) => isSame(snippet, other)));
  const added = best.filter((snippet) => !kept.some((other) => isSame(snippet, other)));
  // A model attends most to what is nearest the cursor.
  return [...kept, ...added.reverse().map(({ score: _, ...snippet }) => snippet)];
}

/** For snippets that a client has chosen, and put in the order of their worth. */
export async function lastThatFit(
  snippets: readonly Snippet[],
  budgetTokens: number,
  countTokens: (text: string) => Promise<number>,
): Promise<readonly Snippet[]> {
  const kept: Snippet[] = [];
  let left = budgetTokens;
  for (const snippet of snippets.toReversed().slice(0, SNIPPETS_TRIED)) {
    const tokens = await costOf(snippet, countTokens);
    if (tokens > left) continue;
    kept.unshift(snippet);
    left -= tokens;
  }
  return kept;
}

async function costOf({ path, text }: Snippet, countTokens: (text: string) => Promise<number>): Promise<number> {
  return HEADING_TOKENS + (await countTokens(`${path}\n${text}`));
}

function isSame(a: Snippet, b: Snippet): boolean {
  return a.path === b.path && a.text === b.text;
}

function totalOf(snippets: readonly RankedSnippet[]): number {
  return snippets.reduce((sum, { score }) => sum + score, 0);
}
