// The agent's loop: ask the model, carry out its calls, and ask again with their results.
import { PilotlightError } from "../../../service/base/errors";
import type { CallResult, StepCall } from "../../../service/protocol/agent-steps";
import type { ChatAnswer, ToolCall } from "../../../service/protocol/chat";

const STEPS_MAX = 40;
/** A small model that is told once often recovers. One that repeats itself again seldom does. */
const REPEATS_MAX = 1;
const READS = ["list", "search", "read"];
const EDITS = ["replace", "create"];

const NOT_RUN: CallResult = { outcome: "skipped", result: "This call was stopped before it finished." };
const REPEATED: CallResult = {
  outcome: "failed",
  result:
    "You have made exactly this call already, and nothing has changed since. Do something else, or give your answer.",
};

export interface TaskParts {
  /** The model's next answer, given the steps so far. */
  ask: () => Promise<ChatAnswer>;
  carryOut: (call: ToolCall) => Promise<CallResult>;
  /** Takes the words of an answer that ended in calls. Its results are filled in afterwards. */
  addStep: (calls: StepCall[]) => Promise<void>;
  onResult: () => Promise<void>;
  /** The calls of a task that is being continued. */
  earlier: StepCall[];
  signal: AbortSignal;
}

/** Resolves once the model has answered with no call, or the task is stopped. */
export async function runTask({ ask, carryOut, addStep, onResult, earlier, signal }: TaskParts): Promise<void> {
  const made = new MadeCalls();
  for (const call of earlier) if (call.outcome === "declined") made.add(call);
  let repeats = 0;
  for (let steps = 0; !signal.aborted; steps++) {
    if (steps === STEPS_MAX)
      throw halt(`The agent has taken ${STEPS_MAX} steps.`, "Let it continue, or say what to do.");
    const { toolCalls = [], hasBadCall, report } = await ask();
    if (hasBadCall)
      throw halt("The model wrote a call that is not valid.", "Let it try again, or choose a larger model.");
    if (toolCalls.length === 0) return;
    made.noteLeftOut(report?.messagesLeftOut ?? 0);

    const calls: StepCall[] = toolCalls.map(({ id, name, input }) => ({ id, name, input, ...NOT_RUN }));
    await addStep(calls);
    for (const call of calls) {
      if (signal.aborted as boolean) return;
      const isRepeat = made.has(call);
      Object.assign(call, isRepeat ? REPEATED : await carryOut({ type: "toolCall", ...call }));
      made.add(call);
      await onResult();
      if (isRepeat && ++repeats > REPEATS_MAX)
        throw halt(
          "The agent was stopped, because it keeps repeating a call.",
          "Say what to do instead, or choose a larger model.",
        );
    }
  }
}

/** The calls whose result would be the same again. */
class MadeCalls {
  private readonly calls = new Map<string, StepCall>();
  private leftOut?: number;

  has(call: StepCall): boolean {
    return this.calls.has(keyOf(call));
  }

  add(call: StepCall): void {
    if (this.has(call) || call.outcome === "skipped") return;
    const isEdit = EDITS.includes(call.name);
    const mayHaveChangedFiles = isEdit
      ? call.outcome === "done"
      : !READS.includes(call.name) && call.outcome !== "declined";
    if (mayHaveChangedFiles) this.forget(() => true);
    // An edit that fails is told to read its file again.
    else if (isEdit && call.outcome === "failed") this.forget(({ name }) => name === "read");
    this.calls.set(keyOf(call), call);
  }

  /** A result that no longer fits the context may be asked for again. */
  noteLeftOut(messages: number): void {
    if (messages !== (this.leftOut ?? messages)) this.forget(({ name }) => READS.includes(name));
    this.leftOut = messages;
  }

  /** What the user has declined stays so. */
  private forget(isStale: (call: StepCall) => boolean): void {
    for (const [key, call] of this.calls) if (call.outcome !== "declined" && isStale(call)) this.calls.delete(key);
  }
}

function keyOf({ name, input }: StepCall): string {
  return JSON.stringify([name, Object.entries(input).sort(([a], [b]) => a.localeCompare(b))]);
}

function halt(problem: string, remedy: string): PilotlightError {
  return new PilotlightError("bad-argument", { problem, remedy });
}
