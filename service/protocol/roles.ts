/** What a model can be used for. Where several roles name one file, the first of them decides how it is loaded. */
export const ROLES = ["completion", "chat"] as const;
export type Role = (typeof ROLES)[number];

/** A record with one value for each role. */
export function byRole<Value>(valueOf: (role: Role) => Value): Record<Role, Value> {
  return Object.fromEntries(ROLES.map((role) => [role, valueOf(role)])) as Record<Role, Value>;
}
