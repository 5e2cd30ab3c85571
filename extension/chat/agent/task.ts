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
  signal: AbortSignal;
}

/** Resolves once the model has answered with no call, or the task is stopped. */
export async function runTask({ ask, carryOut, addStep, onResult, signal }: TaskParts): Promise<void> {
  const made = new MadeCalls();
  let repeats = 0;
  for (let steps = 0; !signal.aborted; steps++) {
    if (steps === STEPS_MAX)
      throw halt(`The agent has taken ${STEPS_MAX} steps.`, "Let it continue, or say what to do.");
    const { toolCalls = [], report } = await ask();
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
    const hasEdited = EDITS.includes(call.name) && call.outcome === "done";
    const hasRun = ![...READS, ...EDITS].includes(call.name) && call.outcome !== "declined" && !this.has(call);
    // A command may have changed any file, but the same two in turn are still going round in circles.
    if (hasEdited) this.forget(() => true);
    else if (hasRun) this.forget(({ name }) => [...READS, ...EDITS].includes(name));
    if (!this.has(call)) this.calls.set(keyOf(call), call);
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
