import type { Problem } from "../protocol/errors";
import type { Status } from "../protocol/messages";

export function printJson(value: unknown): void {
  console.log(JSON.stringify(value, null, 2));
}

/** Having no chat model is a choice, and a fault that both roles share is told once. */
export function chatProblemOf({ chat, completion }: Status["roles"]): Problem | null {
  return chat.problem?.code === "no-model" || chat.problem?.problem === completion.problem?.problem
    ? null
    : chat.problem;
}

export function printWarnings({ state, problem, cardProblem, roles, warnings }: Status): void {
  const survived = [state === "error" || state === "no-model" ? null : problem, cardProblem, chatProblemOf(roles)];
  const all = [...survived.flatMap((each) => (each ? `${each.problem} ${each.remedy}` : [])), ...warnings];
  for (const warning of all) console.error(`pilotlight: warning: ${warning}`);
}

export function printTable(rows: readonly (readonly string[])[]): void {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  for (const row of rows) {
    const cells = row.map((cell, column) => cell.padEnd(width(column)));
    console.log(cells.join("  ").trimEnd());
  }
}
