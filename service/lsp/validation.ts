import { PilotlightError } from "../base/errors";
import { type Method, PARAMS, type ParsedParams } from "../protocol/schemas";

/** Checks a message's parameters against its schema. Fields that the schema does not name are dropped. */
export function parseParams<Name extends string>(
  method: Name,
  given: unknown,
): { params?: ParsedParams<Name>; error?: PilotlightError } {
  if (!Object.hasOwn(PARAMS, method)) return {};
  // Clients write "no parameters" in all of these ways.
  const isEmpty = given === undefined || given === null || (Array.isArray(given) && given.length === 0);
  const { data, error } = PARAMS[method as Method].safeParse(isEmpty ? {} : given);
  const issue = error?.issues[0];
  if (!issue) return { params: data as ParsedParams<Name> };
  return {
    error: new PilotlightError("bad-argument", {
      problem: `"${issue.path.join(".") || "params"}" is not valid (${issue.message}).`,
      remedy: "Send what docs/protocol.md describes.",
    }),
  };
}
