// The messages between the extension and the chat page. The extension holds the state, and the page shows it.
import type { Problem } from "../base/errors";
import type { Activity, Step } from "./agent-steps";
import type { ChatReport, Ending, Progress } from "./chat";

export interface ShownMessage {
  role: "user" | "assistant";
  text: string;
  /** Its attachments. Their text stays in the extension. */
  labels: string[];
  steps?: Step[];
  thinking?: string;
  /** The tool that the model is writing a call of. */
  calling?: string;
  ending?: Ending;
  report?: ChatReport;
  problem?: Pick<Problem, "problem" | "remedy">;
  /** Why an answer that is being written has come to a halt. */
  paused?: string;
  withheld?: string[];
}

/** An attempt that failed, and left the conversation as it was. */
export interface FailedAttempt extends Pick<Problem, "problem" | "remedy"> {
  /** The question that was asked, unless the conversation already shows it. */
  question?: string;
}

/** Something that will go with the next question. */
export interface Chip {
  id: string;
  label: string;
  /** Shown in place of a long label. */
  shortLabel?: string;
  icon: string;
  characters: number;
  /** It goes with every question, in the system prompt, and cannot be removed. */
  isPermanent?: boolean;
  /** Set if the privacy policy or an error keeps it from being sent: the reason. */
  withheld?: string;
  /** What will be masked in it, or left out. */
  note?: string;
}

/** A file, folder or symbol that an @ may mean. */
export interface Mention {
  id: string;
  /** What is written after the @. */
  name: string;
  icon: string;
  /** A symbol's file and lines. */
  place?: string;
}

export interface PanelStatus {
  model: string | null;
  /** The team server that questions go to, why it counts as down, and why it failed the last one. */
  server?: { host: string; outage?: string; failure?: string; fallsBack: boolean };
  /** The address of a team server that gets no search results until the user has said whether it may. */
  needsConsent?: string;
  isLoading: boolean;
  /** Where the model is. `sleepTitle` labels the button that frees its memory, and is absent if it holds none. */
  footer: { text: string; details: string; sleepTitle?: string };
  contextTokens: number | null;
  thinking: boolean;
  isAgent?: boolean;
  /** If there is no chat model: the name, size and licence of the recommended one. */
  offer?: string;
}

export type ToPanel =
  /** Replaces the messages from `from` on. */
  | {
      type: "messages";
      conversation: string;
      from: number;
      messages: ShownMessage[];
      isAnswering: boolean;
      failedAttempt?: FailedAttempt;
    }
  | ({ type: "delta" } & Progress)
  | { type: "activity"; activity?: Activity }
  | { type: "chips"; chips: Chip[] }
  | { type: "status"; status: PanelStatus }
  /** By highlight.js's name for a kind of token. */
  | { type: "colours"; theme: string; colours: Record<string, string> }
  | { type: "mentions"; mentions: Mention[] }
  /** Puts the cursor in the question box. `isLate` if the request had to wait for the page to load. */
  | { type: "focus"; isLate: boolean };

export type CodeAction = "apply" | "insert" | "terminal";

export interface CodeBlock {
  code: string;
  /** As written after the opening fence. */
  language: string;
  /** The file that the answer names for it. */
  path?: string;
}

export type FromPanel =
  | { type: "ready" | "stop" | "regenerate" | "continue" | "intent" }
  | { type: "chooseModel" | "getModel" | "freeGpu" | "resume" | "toggleThinking" | "toggleAgent" | "attach" }
  | { type: "decide"; callId: string; isAllowed: boolean }
  | { type: "findMentions"; query: string }
  /** The question as far as it has been typed. */
  | { type: "draft"; text: string }
  | { type: "allowSearch"; server: string; isAllowed: boolean }
  /** With `replacing`, it takes the place of that message and all after it. */
  | { type: "ask"; text: string; replacing?: number }
  | { type: "mention" | "detach" | "previewChip"; id: string }
  | { type: "previewAttachment"; message: number; attachment: number }
  | { type: "copy"; text: string }
  /** `message` is the index of the answer. */
  | { type: "code"; action: CodeAction; message: number; blocks: CodeBlock[] }
  | { type: "openFile"; message: number; path: string; line?: number }
  | { type: "theme"; id: string };
