// Project search and project rules. docs/protocol.md describes the messages, and docs/search.md what they find.
import { notification, request } from "./declare";

/** A piece of a file, with its credentials masked. */
export interface Hit {
  uri: string;
  /** Relative to its folder, with slashes. */
  path: string;
  /** Of the definition that it is, or is a part of. */
  name?: string;
  /** From 0. */
  startLine: number;
  /** Inclusive. */
  endLine: number;
  text: string;
  language: string;
}

export interface SearchResult {
  /** The best first. */
  hits: Hit[];
  /** False while there are files yet to be read. */
  isComplete: boolean;
  /** Some or all of a folder is left out, because it is past the limits or cannot be indexed. */
  isTruncated: boolean;
}

/** A project's instructions for models. */
export interface Rule {
  uri: string;
  label: string;
  text: string;
}

export interface ProjectRules {
  rules: Rule[];
  /** A sentence for each thing that was left out, masked or cut short. */
  withheld: string[];
}

/** Nothing is indexed until this or a search arrives. */
export const IndexProject = notification("pilotlight/indexProject");
export const Search = request("pilotlight/search").returning<SearchResult>();
/** Definitions whose name matches what has been typed so far. */
export const FindSymbols = request("pilotlight/findSymbols").returning<Hit[]>();
export const GetRules = request("pilotlight/projectRules").returning<ProjectRules>();

/** What to add to a chat's `guidance` or `system`. Empty if there are no rules. */
export function guidanceOf(rules: readonly Pick<Rule, "label" | "text">[]): string {
  return rules.map(({ label, text }) => `Follow this project's rules, from ${label}:\n\n${text.trim()}`).join("\n\n");
}
