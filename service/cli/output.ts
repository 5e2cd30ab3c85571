import type { Problem } from "../base/errors";
import { describeOutage, describeServerFault } from "../client/wording";
import { type Role, ROLES, type Status } from "../protocol/messages";

export function printJson(value: unknown): void {
  console.log(JSON.stringify(value, null, 2));
}

/** Having no chat model is a choice, and a fault that both roles share is told once. */
export function chatProblemOf({ chat, completion }: Status["roles"]): Problem | null {
  return chat.problem?.code === "no-model" || chat.problem?.problem === completion.problem?.problem
    ? null
    : chat.problem;
}

/** `about` are the roles that the command has to do with. */
export function printWarnings(status: Status, about: readonly Role[] = ROLES): void {
  const { state, problem, cardProblem, roles, warnings } = status;
  const survived = [
    state === "error" || state === "no-model" ? null : problem,
    cardProblem,
    about.includes("chat") ? chatProblemOf(roles) : null,
    ...about.map((role) => roles[role].server?.failure),
  ];
  const all = [...survived.flatMap((each) => (each ? `${each.problem} ${each.remedy}` : [])), ...warnings];
  const outages = about.flatMap((role) => describeOutage(roles[role]) ?? []);
  for (const warning of new Set([...all, ...outages])) console.error(`pilotlight: warning: ${warning}`);
}

export function serverRowsOf({ roles }: Status): string[][] {
  return ROLES.flatMap((role) => {
    const { server } = roles[role];
    if (!server) return [];
    const state = describeServerFault(server) ?? (server.isAnswering ? server.model : "not tried yet");
    return [["Team server", `${role} sends code to ${server.url} (${String(state)})`]];
  });
}

export function printTable(rows: readonly (readonly string[])[]): void {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  for (const row of rows) {
    const cells = row.map((cell, column) => cell.padEnd(width(column)));
    console.log(cells.join("  ").trimEnd());
  }
}
