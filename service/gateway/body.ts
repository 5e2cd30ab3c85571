import type { IncomingMessage } from "node:http";
import type * as z from "zod";
import { messageOf } from "../base/errors";
import { ApiError, invalid } from "./errors";
import { BODY_DEPTH_MAX } from "./limits";

const SILENCE_MS = 1000;

/**
 * Many clients read nothing until they have sent everything, and would see only a broken pipe if they were refused
 * before. It resolves when the body has ended, or has stopped coming.
 */
export function discardRest(request: IncomingMessage): Promise<void> {
  if (request.complete) return Promise.resolve();
  return new Promise((resolve) => request.setTimeout(SILENCE_MS, resolve).once("close", resolve).resume());
}

export function jsonIn(body: Buffer): unknown {
  let value: unknown;
  try {
    value = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(body));
  } catch (error) {
    throw new ApiError(400, "invalid_json", `The body is not JSON in UTF-8 (${messageOf(error)}).`);
  }
  if (isDeeperThan(BODY_DEPTH_MAX, value)) throw invalid("body", `It is nested more than ${BODY_DEPTH_MAX} deep.`);
  return value;
}

/** Fields that the schema does not name are dropped. */
export function parseBody<Schema extends z.ZodType>(schema: Schema, body: unknown): z.output<Schema> {
  const { data, error } = schema.safeParse(body);
  const [issue] = error?.issues ?? [];
  if (issue) throw invalid(issue.path.join(".") || "body", `${issue.message}.`);
  return data as z.output<Schema>;
}

function isDeeperThan(depth: number, value: unknown): boolean {
  return value instanceof Object && (depth === 0 || Object.values(value).some((item) => isDeeperThan(depth - 1, item)));
}
