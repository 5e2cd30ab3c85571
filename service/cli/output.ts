import type { Status } from "../protocol/messages";

export function printJson(value: unknown): void {
  console.log(JSON.stringify(value, null, 2));
}

export function printWarnings({ state, problem, cardProblem, warnings }: Status): void {
  const survived = [state === "error" || state === "no-model" ? null : problem, cardProblem];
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
