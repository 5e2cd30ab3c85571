// What the soak and its windows agree on.
import { isDeepStrictEqual } from "node:util";
import type { StoredMessage } from "../../extension/chat/history";

export const MODELS = ["dense", "hybrid", "sliding-window"] as const;
export type Model = (typeof MODELS)[number];

/** An installed model that no role has. */
export const GUEST = "guest";

/** What a killed or stopped process may cost a request. */
export const EXCUSABLE = ["engine-died", "backend-unavailable", "service-unavailable"];

const CHOICES = ["yes", "no"];
/** Its input has no free text, so that even random weights come to an end. */
export const TOOL = {
  name: "choose",
  inputSchema: {
    type: "object",
    properties: { choice: { enum: CHOICES } },
    required: ["choice"],
    additionalProperties: false,
  },
};

export function isChoice(input: unknown): boolean {
  return CHOICES.some((choice) => isDeepStrictEqual(input, { choice }));
}

export const WORKSPACE = "file:///project";
export const FILES = 6;
/** Each file is typed in on one line, and is short enough to be all in the prompt, so the prompt has no history. */
export const LINE = "total = items.append(count, 12) + user";

export const CLIENT_SETTINGS = {
  "completion.minConfidence": 0,
  "completion.projectTokens": 0,
  // A paused engine seems slow, and the reference cannot know how short a prompt that would lead to.
  "completion.shortPrompt": "never",
};
export const SHARED_SETTINGS = {
  "completion.maxTokens": 4,
  "chat.maxTokens": 128,
  "engine.backend": "cpu",
  "engine.threads": 1,
  "engine.contextTokens": 2048,
  "engine.chatContextTokens": 1024,
  "idle.unfocusedSeconds": 1,
  "cache.hostMiB": 8,
};

export interface Spot {
  file: number;
  /** How much of `LINE` is typed. */
  typed: number;
}

export function fileAt({ file, typed }: Spot): { uri: string; text: string; line: number } {
  const names = ["total", "items", "count", "user", "result", "value", "índice"];
  const name = (index: number): string => names[index % names.length] ?? "";
  const above = Array.from(
    { length: 6 + 4 * file },
    (_, line) => `${name(line + file)} = ${name(line * (file + 2))}(${line * 37 + file})\n`,
  );
  const text = `${above.join("")}${LINE.slice(0, typed)}\nprint(${name(file)})\n`;
  return { uri: `${WORKSPACE}/file${file}.py`, text, line: above.length };
}

export interface WindowOptions {
  seed: number;
  distFolder: string;
  modelPaths: Record<Model, string>;
  /** Through `pilotlight lsp`, and not straight to the socket as VS Code does. */
  usesBridge: boolean;
}

/** From now on, a window leaves the engines running. */
export type ToWindow = "spare-engines";

export interface Suggested extends Spot {
  /** Those that served just before and just after. */
  models: string[];
  suggestion: string;
}

export type FromWindow =
  | ({ type: "suggested" } & Suggested)
  /** The user has seen these saved. The last answer may yet grow. */
  | { type: "kept"; messages: Pick<StoredMessage, "role" | "text">[] }
  | { type: "answered" }
  | { type: "counted"; what: "calls" | "renames" | "predictions" }
  | { type: "refused"; code: string; problem: string }
  | { type: "wrong"; problem: string }
  | { type: "acted" };
