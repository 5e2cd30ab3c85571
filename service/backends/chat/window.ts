// Which part of a conversation the model sees. It depends only on the messages so far, so each turn agrees with the last.
import type { Turn } from "../../engine/templates";
import { templateIdOf } from "./calls";
import { FRAME_TOKENS, type Piece, type SizedMessage } from "./sizing";

/** After a cut this much of the budget is in use, so that many turns pass before the next. */
const KEPT_SHARE = 0.5;

/** It starts with a question. */
export function windowOf(messages: readonly SizedMessage[], budget: number): SizedMessage[] {
  let kept: SizedMessage[] = [];
  for (const message of messages.slice(Math.max(0, messages.findIndex(isQuestion)))) {
    kept.push(message);
    if (message.role !== "user" || tokensOf(kept) <= budget) continue;
    for (let fewer = withoutOldest(kept); fewer && tokensOf(kept) > KEPT_SHARE * budget; fewer = withoutOldest(kept))
      kept = fewer;
  }
  return kept;
}

/**
 * Earlier questions go first, with all that answered them. Then go the steps taken for the latest one, each call with
 * its result. Undefined if only that question and the last step are left.
 */
export function withoutOldest(kept: readonly SizedMessage[]): SizedMessage[] | undefined {
  const nextQuestion = kept.findIndex((message, index) => index > 0 && isQuestion(message));
  if (nextQuestion > 0) return kept.slice(nextQuestion);
  const firstResults = kept.findIndex(({ results }) => results.length > 0);
  return firstResults > 0 && firstResults < kept.length - 1 ? kept.toSpliced(1, firstResults) : undefined;
}

/** Templates want the roles to alternate, so neighbours with one role become one turn. */
export function turnsOf(messages: readonly SizedMessage[]): Turn[] {
  const turns: Turn[] = [];
  for (const { message, pieces } of withoutRepeats(messages)) {
    const { role, thinking, calls, results } = message;
    for (const { callId, label, text } of results)
      turns.push({ role: "tool", content: text, tool_call_id: templateIdOf(callId), name: label });
    if (results.length > 0) continue;
    // Some templates take a question that follows a result for two questions in a row.
    if (role === "user" && turns.at(-1)?.role === "tool") turns.push({ role: "assistant", content: "(Stopped here.)" });

    const earlier = turns.at(-1)?.role === role ? turns.pop()?.content : undefined;
    const content = [earlier, ...pieces.map(({ text }) => text)].filter(Boolean).join("\n\n");
    const called = calls.map(({ id, name, input }) => ({
      id: templateIdOf(id),
      type: "function" as const,
      function: { name, arguments: JSON.stringify(input) },
    }));
    if (called.length > 0)
      turns.push({ role, content, tool_calls: called, ...(thinking && { reasoning_content: thinking }) });
    else if (content !== "") turns.push({ role, content });
  }
  return turns;
}

function isQuestion({ role, results }: SizedMessage): boolean {
  return role === "user" && results.length === 0;
}

function tokensOf(messages: readonly SizedMessage[]): number {
  return withoutRepeats(messages).reduce(
    (sum, { message, pieces }) =>
      pieces.reduce((own, { tokens }) => own + tokens, sum + FRAME_TOKENS + message.toolTokens),
    0,
  );
}

/** The open file goes with every question. While it stays the same it is only named, so the model still knows what is meant. */
function withoutRepeats(messages: readonly SizedMessage[]): { message: SizedMessage; pieces: Piece[] }[] {
  let before = new Set<string>();
  return messages.map((message) => {
    const { body, attachments } = message;
    const pieces = attachments.map((attachment) => (before.has(attachment.text) ? attachment.reminder : attachment));
    if (isQuestion(message)) before = new Set(attachments.map(({ text }) => text));
    return { message, pieces: [...pieces, body] };
  });
}
