import { type ErrorCode, hasCode, problemOf } from "../base/errors";
import { BODY_BYTES_MAX } from "./limits";

const TYPES: Partial<Record<number, string>> = {
  401: "authentication_error",
  403: "permission_error",
  429: "rate_limit_error",
};

/** Clients retry what is 429 or 500 and above, so whatever the user must put right is a 400. */
const STATUS: Partial<Record<ErrorCode, number>> = {
  "bad-argument": 400,
  "bad-setting": 400,
  "model-damaged": 400,
  "model-unsupported": 400,
  "over-budget": 400,
  "request-too-large": 400,
  "runtime-unsuitable": 400,
  "no-model": 404,
  "model-missing": 404,
  busy: 429,
  internal: 500,
};

/** Where OpenAI has a code for the same thing, which clients act on. */
const OPENAI_CODES: Partial<Record<ErrorCode, string>> = {
  "request-too-large": "context_length_exceeded",
  "no-model": "model_not_found",
  "model-missing": "model_not_found",
};

/** A refusal, in the shape of OpenAI's. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly param: string | null = null,
  ) {
    super(message);
  }

  get body(): { error: { message: string; type: string; param: string | null; code: string } } {
    const { status, message, param, code } = this;
    const type = TYPES[status] ?? (status < 500 ? "invalid_request_error" : "server_error");
    return { error: { message, type, param, code } };
  }
}

export function apiErrorOf(error: unknown): ApiError {
  if (error instanceof ApiError) return error;
  if (hasCode(error, "FST_ERR_CTP_BODY_TOO_LARGE")) {
    return new ApiError(413, "body_too_large", `The body has more than ${BODY_BYTES_MAX >> 20} MiB. Send less.`);
  }
  // The HTTP library's other refusals.
  if (error instanceof Error && "statusCode" in error && Number(error.statusCode) < 500) {
    return new ApiError(Number(error.statusCode), "bad_request", error.message);
  }
  const { code, problem, remedy } = problemOf(error);
  return new ApiError(STATUS[code] ?? 503, OPENAI_CODES[code] ?? code.replaceAll("-", "_"), `${problem} ${remedy}`);
}

export function invalid(param: string, why: string): ApiError {
  return new ApiError(400, "invalid_value", `"${param}" is not valid. ${why}`, param);
}
