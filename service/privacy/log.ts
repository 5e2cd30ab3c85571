import { inspect } from "node:util";
import { maskCredentials } from "./credentials";

/** The one way into the service's log. An error may quote anything, such as a setting's value or an address. */
export function log(what: unknown): void {
  console.log(`${new Date().toISOString()} ${maskCredentials(typeof what === "string" ? what : inspect(what))}`);
}
