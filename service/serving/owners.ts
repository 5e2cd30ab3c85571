import { createHash } from "node:crypto";
import { Retention } from "../backends/retention";
import type { Clock } from "../base/clock";
import type { ServedPrompt } from "../protocol/serving";

/** Several agents may each pause for minutes, while a tool runs or the user reads. */
const CONVERSATIONS_KEPT = 16;
const OPENING_LENGTH = 200;

/**
 * Names each request's cached state. OpenAI's API has no name for a conversation, but one keeps its opening as it
 * grows. A wrong guess costs only time, since the cache compares the tokens.
 */
export class Owners {
  private readonly inUse = new Set<string>();
  private readonly ended: Retention;

  constructor(clock: Clock, forget: (owners: string[]) => void) {
    this.ended = new Retention(clock, CONVERSATIONS_KEPT, forget);
  }

  /** Requests that overlap get different names, or they would run one at a time. */
  take(prompt: ServedPrompt): { name: string } & Disposable {
    const hash = createHash("sha256")
      .update(JSON.stringify(openingOf(prompt)))
      .digest("base64url");
    let copy = 0;
    while (this.inUse.has(`served ${hash} ${copy}`)) copy++;
    const name = `served ${hash} ${copy}`;
    this.inUse.add(name);
    this.ended.remove(name);
    return {
      name,
      [Symbol.dispose]: () => {
        if (this.inUse.delete(name)) this.ended.add(name);
      },
    };
  }
}

function openingOf(prompt: ServedPrompt): unknown {
  switch (prompt.kind) {
    case "conversation":
      return prompt.turns.slice(0, prompt.turns.findIndex(({ role }) => role === "user") + 1);
    case "text":
      return prompt.text.slice(0, OPENING_LENGTH);
    case "tokens":
      return prompt.tokens.slice(0, OPENING_LENGTH);
    case "gap":
      return prompt.prefix.slice(0, OPENING_LENGTH);
  }
}
