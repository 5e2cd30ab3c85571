import { Mutex } from "async-mutex";
import type { ChatAnswer, ChatParams, Message, Progress } from "../../service/protocol/chat";
import { problemOf } from "../../service/base/errors";
import { fromResponseError } from "../../service/protocol/messages";
import type { FailedAttempt, ToPanel } from "../../service/protocol/panel";
import type { Screened } from "../../service/protocol/privacy";
import { inEditorTerms } from "../editor/editor-terms";
import { HOW_TO_WRITE_CHANGES } from "./guidance";
import { type Conversation, type History, newConversation, type StoredMessage } from "./history";

/** How much of an answer a closed window can lose. */
const SAVE_EVERY_MS = 2000;
/** As against an answer that ends because something else happens. */
const BY_THE_USER = "stopped by the user";

export type Ask = (params: ChatParams, signal: AbortSignal, onDelta: (delta: Progress) => void) => Promise<ChatAnswer>;

export interface SessionParts {
  history: History;
  ask: Ask;
  /** Takes a question through the privacy policy, which nothing is stored without. */
  screen: (message: Message) => Promise<Screened>;
  show: (message: ToPanel) => void;
  onSaveFailed: (error: unknown) => void;
}

interface Attempt {
  question: StoredMessage;
  /** The index of the question whose place it takes, with all that follows. */
  replacing?: number;
  /** The answer that broke off, if it is to go on. */
  begun?: StoredMessage;
}

/** The conversation that this window has open. Anything that changes it first stops the answer being written. */
export class Session {
  conversation: Conversation = newConversation();

  private readonly changes = new Mutex();
  private readonly saves = new Mutex();
  private stopping = new AbortController();
  /** What the page shows while an attempt has yet to earn its place in the conversation. */
  private trial?: StoredMessage[];
  private failed?: { attempt: Attempt; failedAttempt: FailedAttempt };
  /** Unlike the conversation's own, it stays when a save makes a copy. */
  private shownId = this.conversation.id;

  constructor(private readonly parts: SessionParts) {}

  get shownMessages(): readonly StoredMessage[] {
    return this.trial ?? this.conversation.messages;
  }

  open(conversation: Conversation = newConversation()): Promise<void> {
    return this.change(() => this.turnTo(conversation));
  }

  /** An edited question keeps its attachments. */
  ask(text: string, attached: Pick<StoredMessage, "attachments" | "withheld">, replacing?: number): Promise<void> {
    const old = replacing === undefined ? undefined : this.shownMessages[replacing];
    const question: StoredMessage = { role: "user", ...attached, ...old, text };
    return this.change((signal) => this.try({ question, replacing }, signal));
  }

  /** Repeats the attempt that failed, or else answers the last question again. */
  regenerate(): Promise<void> {
    return this.change(async (signal) => {
      const replacing = this.conversation.messages.findLastIndex(({ role }) => role === "user");
      const question = this.conversation.messages[replacing];
      if (this.failed) await this.try(this.failed.attempt, signal);
      else if (question && !(await this.closeIfDeleted())) await this.try({ question, replacing }, signal);
    });
  }

  /** Has the model go on with the last answer. */
  continueAnswer(): Promise<void> {
    return this.change(async (signal) => {
      const { messages } = this.conversation;
      const [question, begun] = messages.slice(-2);
      if (question?.role === "user" && begun && !(await this.closeIfDeleted()))
        await this.try({ question, replacing: messages.length - 2, begun }, signal);
    });
  }

  /** Takes in what another window has done to it, unless this one is busy. */
  async refresh(): Promise<void> {
    if (!this.changes.isLocked()) await this.changes.runExclusive(() => this.catchUp());
  }

  stop(): void {
    this.stopping.abort(BY_THE_USER);
  }

  dispose(): void {
    this.stopping.abort();
  }

  showFrom(from: number): void {
    const messages = this.shownMessages
      .slice(from)
      .map(({ attachments = [], ...message }) => ({ ...message, labels: attachments.map(({ label }) => label) }));
    const { shownId: conversation, failed } = this;
    const isAnswering = this.trial !== undefined;
    this.parts.show({
      type: "messages",
      conversation,
      from,
      messages,
      isAnswering,
      failedAttempt: failed?.failedAttempt,
    });
  }

  private change(act: (signal: AbortSignal) => void | Promise<void>): Promise<void> {
    this.stopping.abort();
    const { signal } = (this.stopping = new AbortController());
    return this.changes.runExclusive(() => act(signal));
  }

  private turnTo(conversation: Conversation): void {
    this.conversation = conversation;
    this.shownId = conversation.id;
    this.failed = undefined;
    this.showFrom(0);
  }

  private async closeIfDeleted(): Promise<boolean> {
    const { id, revision } = this.conversation;
    const isDeleted = revision > 0 && (await this.parts.history.read(id)) === "absent";
    if (isDeleted) this.turnTo(newConversation());
    return isDeleted;
  }

  /** So that using two windows in turn keeps one conversation. */
  private async catchUp(): Promise<void> {
    const { id, revision, messages } = this.conversation;
    const saved = await this.parts.history.read(id);
    if (saved === "absent" && revision > 0) return this.turnTo(newConversation());
    if (typeof saved === "string" || saved.revision === revision) return;
    // If the other has edited, or our last save failed, ours has messages of its own and must become a copy.
    if (messages.some(({ text }, index) => saved.messages[index]?.text.startsWith(text) !== true)) return;
    this.conversation = saved;
    this.showFrom(0);
  }

  /** The conversation gives up an answer only for another. */
  private async try(attempt: Attempt, signal: AbortSignal): Promise<void> {
    await (attempt.replacing === undefined ? this.catchUp() : this.closeIfDeleted());
    const { messages } = this.conversation;
    const from = Math.min(attempt.replacing ?? Infinity, messages.length);
    const wouldLoseAnswer = messages.slice(from).some(({ role, text }) => role === "assistant" && text !== "");
    const { text = "", thinking = "" } = attempt.begun ?? {};
    const answer: StoredMessage = { role: "assistant", text, thinking, ending: "stopped" };
    const trial = (this.trial = [...messages.slice(0, from), attempt.question, answer]);
    const adopt = (): Promise<void> => {
      this.conversation.messages = trial;
      return this.save();
    };
    this.failed = undefined;
    this.showFrom(from);

    try {
      trial[from] = await this.screened(attempt.question);
      this.showFrom(from);
      if (!wouldLoseAnswer) await adopt();
      await this.write(answer, trial.slice(0, -1), signal);
    } catch (error) {
      const { problem, remedy } = problemOf(fromResponseError(error));
      answer.problem = { problem, remedy: inEditorTerms(remedy) };
    }

    const isWanted = answer.ending !== "stopped" || signal.reason === BY_THE_USER;
    if (this.conversation.messages === trial || (!answer.problem && answer.text !== "" && isWanted)) await adopt();
    else if (answer.problem || attempt.question.text !== messages[from]?.text) {
      const asked = attempt.question.text;
      const words = answer.problem ?? { problem: "The answer was stopped.", remedy: "The chat is as it was." };
      this.failed = {
        attempt,
        failedAttempt: { ...words, question: asked === messages[from]?.text ? undefined : asked },
      };
    }
    this.trial = undefined;
    if (!(await this.closeIfDeleted())) this.showFrom(from);
  }

  private async screened({ role, text, attachments, withheld: earlier = [] }: StoredMessage): Promise<StoredMessage> {
    const { message, withheld } = await this.parts.screen({ role, text, attachments });
    const all = [...new Set([...earlier, ...withheld])];
    return all.length > 0 ? { ...message, withheld: all } : message;
  }

  private async write(answer: StoredMessage, before: StoredMessage[], signal: AbortSignal): Promise<void> {
    const { ask, show } = this.parts;
    const begun = { ...answer };
    const messages = before
      .filter((_, index) => !wasRefused(before, index))
      .map(({ role, text, attachments }) => ({ role, text, attachments }));
    const onDelta = (delta: Progress): void => {
      answer.text += delta.text;
      answer.thinking = `${answer.thinking ?? ""}${delta.thinking}`;
      show({ type: "delta", ...delta });
    };
    const timer = setInterval(() => this.conversation.messages.includes(answer) && void this.save(), SAVE_EVERY_MS);
    try {
      const params = {
        id: this.conversation.id,
        messages,
        guidance: HOW_TO_WRITE_CHANGES,
        answerStart: begun.text || undefined,
      };
      const rest = await ask(params, signal, onDelta);
      Object.assign(answer, rest, { text: begun.text + rest.text, thinking: (begun.thinking ?? "") + rest.thinking });
    } finally {
      clearInterval(timer);
    }
  }

  private async save(): Promise<void> {
    const { conversation, stopping } = this;
    const saving = this.saves.runExclusive(() => this.parts.history.save(conversation));
    if ((await saving.catch(this.parts.onSaveFailed)) === "deleted" && this.stopping === stopping) stopping.abort();
  }
}

/** A question that failed outright, such as one that was too long, must not spoil those after it. */
function wasRefused(messages: StoredMessage[], index: number): boolean {
  const answer = messages[messages[index]?.role === "user" ? index + 1 : index];
  return answer?.problem !== undefined && answer.text === "";
}
