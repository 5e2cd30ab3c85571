import { PilotlightError } from "../protocol/errors";
import { toResponseError } from "../protocol/messages";

/** Turns a handler's failure into an error that carries cause and remedy to the client. */
export async function explained<T>(answer: () => T | Promise<T>): Promise<T> {
  try {
    return await answer();
  } catch (error) {
    if (!(error instanceof PilotlightError)) console.error(error);
    throw toResponseError(error);
  }
}

export function badRequest(problem: string, remedy: string): PilotlightError {
  return new PilotlightError("bad-argument", { problem, remedy });
}

export function textOf(value: unknown, field: string): string {
  if (typeof value !== "string") throw badRequest(`"${field}" is not a string.`, "Send it as one.");
  return value;
}
