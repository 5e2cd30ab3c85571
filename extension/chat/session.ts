import { Mutex } from "async-mutex";
import { problemOf } from "../../service/base/errors";
import type { Message } from "../../service/protocol/chat";
import { fromResponseError } from "../../service/protocol/messages";
import type { FailedAttempt, ToPanel } from "../../service/protocol/panel";
import type { Screened } from "../../service/protocol/privacy";
import { inEditorTerms } from "../editor/editor-terms";
import { type Ask, hasSubstance, type ToolUser, writeAnswer } from "./answering";
import { type Conversation, type History, newConversation, type StoredMessage } from "./history";

/** How much of an answer a closed window can lose. */
const SAVE_EVERY_MS = 2000;
/** The abort reason for the Stop button, as opposed to another question or a closed chat cutting the answer short. */
const BY_THE_USER = "stopped by the user";

export interface SessionParts {
  history: History;
  ask: Ask;
  agent?: ToolUser & { readonly isOn: boolean; readonly activity?: unknown };
  /** Applies the privacy policy to a question. Nothing is stored until it has passed through this. */
  screen: (message: Message) => Promise<Screened>;
  show: (message: ToPanel) => void;
  onSaveFailed: (error: unknown) => void;
}

type Attached = Pick<StoredMessage, "attachments" | "withheld">;

interface Attempt {
  question: StoredMessage;
  /** What is still being gathered for it. The question shows meanwhile. */
  attached?: Attached | Promise<Attached>;
  /** The index of the question that it replaces. All later messages go too. */
  replacing?: number;
  /** An answer that was cut off, if this attempt is to continue it. */
  partialAnswer?: StoredMessage;
}

/** The conversation that this window has open. Anything that changes it first stops the answer being written. */
export class Session {
  conversation: Conversation = newConversation();

  private readonly changes = new Mutex();
  private readonly saves = new Mutex();
  private stopping = new AbortController();
  /** The messages on show during an attempt. They replace the conversation's own only if it is kept. */
  private pending?: StoredMessage[];
  private failed?: { attempt: Attempt; shown: FailedAttempt };
  /** The id that the page knows. The conversation's own changes when a save has to make a copy. */
  private shownId = this.conversation.id;

  constructor(private readonly parts: SessionParts) {}

  get shownMessages(): readonly StoredMessage[] {
    return this.pending ?? this.conversation.messages;
  }

  open(conversation: Conversation = newConversation()): Promise<void> {
    return this.change(() => this.switchTo(conversation));
  }

  /** An edited question keeps its attachments. */
  ask(text: string, attached: Attached | Promise<Attached>, replacing?: number): Promise<void> {
    const old = replacing === undefined ? undefined : this.shownMessages[replacing];
    const question: StoredMessage = { role: "user", ...old, text };
    return this.change((signal) => this.run({ question, attached, replacing }, signal));
  }

  /** Repeats the attempt that failed, or else answers the last question again. */
  regenerate(): Promise<void> {
    return this.change(async (signal) => {
      const replacing = this.conversation.messages.findLastIndex(({ role }) => role === "user");
      const question = this.conversation.messages[replacing];
      if (this.failed) await this.run(this.failed.attempt, signal);
      else if (question && !(await this.closeIfDeleted())) await this.run({ question, replacing }, signal);
    });
  }

  /** Asks the model to continue the last answer. */
  continueAnswer(): Promise<void> {
    return this.change(async (signal) => {
      const { messages } = this.conversation;
      const [question, partialAnswer] = messages.slice(-2);
      if (question?.role === "user" && partialAnswer && !(await this.closeIfDeleted()))
        await this.run({ question, replacing: messages.length - 2, partialAnswer }, signal);
    });
  }

  /** Loads another window's changes to the conversation, unless an answer is being written here. */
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
    const isAnswering = this.pending !== undefined;
    this.parts.show({
      type: "messages",
      conversation,
      from,
      messages,
      isAnswering,
      failedAttempt: failed?.shown,
    });
  }

  private change(act: (signal: AbortSignal) => void | Promise<void>): Promise<void> {
    this.stopping.abort();
    this.stopping = new AbortController();
    const { signal } = this.stopping;
    return this.changes.runExclusive(() => act(signal));
  }

  private switchTo(conversation: Conversation): void {
    this.conversation = conversation;
    this.shownId = conversation.id;
    this.failed = undefined;
    this.showFrom(0);
  }

  private async closeIfDeleted(): Promise<boolean> {
    const { id, revision } = this.conversation;
    const isDeleted = revision > 0 && (await this.parts.history.read(id)) === "absent";
    if (isDeleted) this.switchTo(newConversation());
    return isDeleted;
  }

  /** Loads what another window has added, so that using two windows in turn keeps one conversation. */
  private async catchUp(): Promise<void> {
    const { id, revision, messages } = this.conversation;
    const saved = await this.parts.history.read(id);
    if (saved === "absent" && revision > 0) return this.switchTo(newConversation());
    if (typeof saved === "string" || saved.revision === revision) return;
    // If the other window edited a question, or our last save failed, we hold messages that the file lacks.
    // Keep them: the next save makes a copy.
    if (messages.some((message, index) => !leadsTo(message, saved.messages[index]))) return;
    this.conversation = saved;
    this.showFrom(0);
  }

  /** Asks the question. An existing answer is replaced only by a new one, never by a failure. */
  private async run(attempt: Attempt, signal: AbortSignal): Promise<void> {
    await (attempt.replacing === undefined ? this.catchUp() : this.closeIfDeleted());
    const { messages } = this.conversation;
    const from = Math.min(attempt.replacing ?? Infinity, messages.length);
    const wouldLoseAnswer = messages.slice(from).some((each) => each.role === "assistant" && hasSubstance(each));
    const { text = "", thinking = "", steps } = attempt.partialAnswer ?? {};
    const answer: StoredMessage = { role: "assistant", text, thinking, ...(steps && { steps }), ending: "stopped" };
    const pending = [...messages.slice(0, from), attempt.question, answer];
    this.pending = pending;
    const keep = (): Promise<void> => {
      this.conversation.messages = pending;
      return this.save();
    };
    this.failed = undefined;
    this.showFrom(from);

    const { ask, agent, show } = this.parts;
    const saving = setInterval(() => {
      if (this.conversation.messages === pending && !agent?.activity) void this.save();
    }, SAVE_EVERY_MS);
    try {
      pending[from] = await this.screened({ ...(await attempt.attached), ...attempt.question });
      this.showFrom(from);
      if (!wouldLoseAnswer) await keep();
      await writeAnswer({
        id: this.conversation.id,
        before: pending.slice(0, -1),
        answer,
        ask,
        agent: agent?.isOn || steps ? agent : undefined,
        onDelta: (delta) => show({ type: "delta", ...delta }),
        // What an agent has done cannot be taken back, so from its first step on the new answer is the one that is kept.
        onSteps: () => {
          this.showFrom(from + 1);
          return keep();
        },
        signal,
      });
    } catch (error) {
      const { problem, remedy } = problemOf(fromResponseError(error));
      answer.problem = { problem, remedy: inEditorTerms(remedy) };
    }
    clearInterval(saving);

    const isAlreadyKept = this.conversation.messages === pending;
    const wasInterrupted = answer.ending === "stopped" && signal.reason !== BY_THE_USER;
    const isUsable = !answer.problem && answer.text !== "" && !wasInterrupted;
    const isNewQuestion = attempt.question.text !== messages[from]?.text;
    if (isAlreadyKept || isUsable) {
      await keep();
    } else if (answer.problem || isNewQuestion) {
      const words = answer.problem ?? { problem: "The answer was stopped.", remedy: "The chat is as it was." };
      const question = isNewQuestion ? attempt.question.text : undefined;
      this.failed = { attempt, shown: { ...words, question } };
    }
    this.pending = undefined;
    if (!(await this.closeIfDeleted())) this.showFrom(from);
  }

  private async screened({ role, text, attachments, withheld: earlier = [] }: StoredMessage): Promise<StoredMessage> {
    const { message, withheld } = await this.parts.screen({ role, text, attachments });
    const all = [...new Set([...earlier, ...withheld])];
    return all.length > 0 ? { ...message, withheld: all } : message;
  }

  private async save(): Promise<void> {
    const { conversation, stopping } = this;
    const saving = this.saves.runExclusive(() => this.parts.history.save(conversation));
    const outcome = await saving.catch(this.parts.onSaveFailed);
    // Another window has deleted the chat, so stop the answer that was being written for it.
    if (outcome === "deleted" && this.stopping === stopping) stopping.abort();
  }
}

/** Whether `later` may be the same message with more written. */
function leadsTo({ text, steps = [] }: StoredMessage, later?: StoredMessage): boolean {
  const sameStep = later?.steps?.[steps.length] ?? later;
  return (later?.steps?.length ?? 0) >= steps.length && sameStep?.text.startsWith(text) === true;
}
