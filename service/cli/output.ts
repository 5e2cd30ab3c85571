import type { Problem } from "../base/errors";
import { describeOutage, describeServerFault } from "../client/wording";
import type { Status } from "../protocol/messages";
import { OTHER_ROLES, type Role, ROLES } from "../protocol/roles";

export function printJson(value: unknown): void {
  console.log(JSON.stringify(value, null, 2));
}

/** Beside completion's. Having no model for another role is a choice, and a fault that completion shares is told once. */
export function otherRolesProblems(roles: Status["roles"], about: readonly Role[] = ROLES): Problem[] {
  return OTHER_ROLES.filter((role) => about.includes(role))
    .flatMap((role) => roles[role].problem ?? [])
    .filter(({ code, problem }) => code !== "no-model" && problem !== roles.completion.problem?.problem);
}

/** `about` are the roles that the command has to do with. */
export function printWarnings(status: Status, about: readonly Role[] = ROLES): void {
  const { state, problem, cardProblem, roles, warnings } = status;
  const survived = [
    state === "error" || state === "no-model" ? null : problem,
    cardProblem,
    ...otherRolesProblems(roles, about),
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
