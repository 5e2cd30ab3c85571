/** What a model can be used for. Where several roles name one file, the first of them decides how it is loaded. */
export const ROLES = ["completion", "chat", "nextEdit"] as const;
export type Role = (typeof ROLES)[number];

export const ROLE_TITLES: Record<Role, string> = { completion: "Completion", chat: "Chat", nextEdit: "Next-edit" };

/** As it stands before "model" within a sentence. */
export function nameOf(role: Role): string {
  return ROLE_TITLES[role].toLowerCase();
}

/** What it serves, for a sentence such as "in use for completion and chat". */
export function usesOf(roles: readonly Role[], separator: string = " and "): string {
  return roles.map((role) => (role === "nextEdit" ? "next edits" : role)).join(separator);
}

/** Nobody asks for its answers. So it has a model only by the user's choice, and never takes room from another. */
export function isOptional(role: Role): boolean {
  return role === "nextEdit";
}

/** The status's own fields are the completion model's, so these are reported apart. */
export const OTHER_ROLES = ROLES.filter((role) => role !== "completion");

/** A record with one value for each role. */
export function byRole<Value>(valueOf: (role: Role) => Value): Record<Role, Value> {
  return Object.fromEntries(ROLES.map((role) => [role, valueOf(role)])) as Record<Role, Value>;
}
