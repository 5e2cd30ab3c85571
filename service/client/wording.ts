// Words for the service's answers, shared by the editor and the command line.
import { formatBytes } from "../base/bytes";
import type { Problem } from "../base/errors";
import type { ChatAnswer, ChatReport } from "../protocol/chat";
import type { Holder, RoleStatus, Status } from "../protocol/messages";
import type { PullProgress } from "../protocol/models";
import type { Role } from "../protocol/roles";
import type { ServerStatus } from "../protocol/team";

export function describeProgress({ phase, bytes, totalBytes, secondsLeft }: PullProgress): string {
  if (phase === "wait") return `the hub asks for a pause of ${String(secondsLeft)} s`;
  if (phase === "verify") return "checking its hash";
  if (phase === "convert") return "converting to GGUF";
  const left =
    secondsLeft === null
      ? ""
      : `, ${secondsLeft < 90 ? `${secondsLeft} s` : `${Math.round(secondsLeft / 60)} min`} left`;
  const amount = `${Math.floor((100 * bytes) / totalBytes)}% of ${formatBytes(totalBytes)}${left}`;
  return phase === "join" ? `waiting for another download of it, at ${amount}` : amount;
}

export function describeHolders(holders: readonly Holder[]): string {
  return [...new Set(holders.map(describeHolder))].join(", and ");
}

function describeHolder({ kind, name, until }: Holder): string {
  if (until === undefined) return kind === "user" ? "until you resume" : `to ${name}`;
  const end = new Date(until);
  const dateStyle = end.toDateString() === new Date().toDateString() ? undefined : "medium";
  return `until ${end.toLocaleString(undefined, { dateStyle, timeStyle: "short" })}`;
}

export function hostOf(url: string): string {
  return new URL(url).host;
}

/** In a word or two. */
export function describeServerFault({ problem, failure }: ServerStatus): string | undefined {
  if (problem) return "down";
  if (!failure) return undefined;
  return failure.code === "server-key-refused" ? "key refused" : "failing";
}

/**
 * A role's problem, if it is worth telling beside completion's. Having no model for another role is a choice, and a
 * fault that completion shares is told once.
 */
export function ownProblemOf(role: Role, roles: Status["roles"]): Problem | undefined {
  const { problem } = roles[role];
  const isOwn = problem && problem.code !== "no-model" && problem.problem !== roles.completion.problem?.problem;
  return isOwn ? problem : undefined;
}

/** What is wrong with a role's team server, and who answers meanwhile. */
export function describeOutage({ server, model }: RoleStatus): string | undefined {
  if (!server?.problem) return undefined;
  const { problem, remedy } = server.problem;
  return `${problem} ${remedy}${model ? ` Meanwhile ${model.name} answers on this machine.` : ""}`;
}

export function describeReport({
  promptTokensReused,
  promptTokensComputed,
  tokensPerSecond,
  server,
}: ChatReport): string {
  const speed = tokensPerSecond > 0 ? ` · ${tokensPerSecond.toFixed(tokensPerSecond < 10 ? 1 : 0)} tokens/s` : "";
  return `${promptTokensReused} tokens reused · ${promptTokensComputed} computed${speed}${server ? ` · ${hostOf(server)}` : ""}`;
}

export function describeOmissions({ ending, report, withheld = [] }: Partial<ChatAnswer>): string[] {
  const { messagesLeftOut = 0, shortened = [] } = report ?? {};
  return [
    ...withheld,
    messagesLeftOut > 0 && `To fit the context, the first ${messagesLeftOut} messages were left out.`,
    shortened.length > 0 && `Only part of ${shortened.join(" and ")} fitted the context.`,
    ending === "limit" && 'The answer reached "chat.maxTokens", or the end of the context.',
  ].filter((omission) => typeof omission === "string");
}
