/** What a model can be used for. Where several roles name one file, the first of them decides how it is loaded. */
export const ROLES = ["completion", "chat"] as const;
export type Role = (typeof ROLES)[number];

export const ROLE_TITLES: Record<Role, string> = { completion: "Completion", chat: "Chat" };

/** The status's own fields are the completion model's, so these are reported apart. */
export const OTHER_ROLES = ROLES.filter((role) => role !== "completion");

/** A record with one value for each role. */
export function byRole<Value>(valueOf: (role: Role) => Value): Record<Role, Value> {
  return Object.fromEntries(ROLES.map((role) => [role, valueOf(role)])) as Record<Role, Value>;
}
