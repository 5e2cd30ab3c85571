// What clients know of a team server. docs/team-server.md describes it.
import type { Problem } from "../base/errors";
import { notification } from "./declare";

export const KEY_VARIABLE = "PILOTLIGHT_SERVER_KEY";
/** Until a server tells its own. Most gateways never do. */
export const ASSUMED_CONTEXT_TOKENS = 4096;

export interface ServerStatus {
  url: string;
  /** These two are null until the server has told them. */
  model: string | null;
  contextTokens: number | null;
  /** Why it counts as down. */
  problem: Problem | null;
  /** Why it refused or failed the last request though it is up, as with a wrong key. */
  failure: Problem | null;
  /** Whether it has answered the last request. False before the first, which nothing but the user's own work sends. */
  isAnswering: boolean;
}

/** By origin, so that a key cannot follow a changed setting to another server. */
export type ServerKeys = Readonly<Record<string, string>>;

/** Replaces this client's keys. No other client's requests use them. */
export const SetServerKeys = notification("pilotlight/serverKeys");

export function originOf(url: string): string {
  return new URL(url).origin;
}
