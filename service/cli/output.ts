import { describeOutage, describeServerFault, ownProblemOf } from "../client/wording";
import type { Status } from "../protocol/messages";
import { nameOf, type Role, ROLES } from "../protocol/roles";

export function printJson(value: unknown): void {
  console.log(JSON.stringify(value, null, 2));
}

export function printWarning(warning: string): void {
  console.error(`pilotlight: warning: ${warning}`);
}

/** `about` are the roles that the command has to do with. */
export function printWarnings(status: Status, about: readonly Role[] = ROLES): void {
  const { state, problem, cardProblem, roles, warnings } = status;
  const survived = [
    state === "error" || state === "no-model" ? null : problem,
    cardProblem,
    ...about.map((role) => ownProblemOf(role, roles)),
    ...about.map((role) => roles[role].server?.failure),
  ];
  const all = [...survived.flatMap((each) => (each ? `${each.problem} ${each.remedy}` : [])), ...warnings];
  const outages = about.flatMap((role) => describeOutage(roles[role]) ?? []);
  for (const warning of new Set([...all, ...outages])) printWarning(warning);
}

export function serverRowsOf({ roles }: Status): string[][] {
  return ROLES.flatMap((role) => {
    const { server } = roles[role];
    if (!server) return [];
    const state = describeServerFault(server) ?? (server.isAnswering ? server.model : "not tried yet");
    return [["Team server", `${nameOf(role)} sends code to ${server.url} (${String(state)})`]];
  });
}

export function printTable(rows: readonly (readonly string[])[]): void {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  for (const row of rows) {
    const cells = row.map((cell, column) => cell.padEnd(width(column)));
    console.log(cells.join("  ").trimEnd());
  }
}
