// Who may call. Both checks need only the headers, so a stranger's body is never kept.
import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { ApiError } from "./errors";

/** With any port, since the request may have come through a tunnel. */
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

/**
 * A page can reach a loopback port, even by its own site's name once that resolves to 127.0.0.1. But it cannot change
 * what the browser says of it in these headers.
 */
export function refuseWebPages(headers: IncomingHttpHeaders): void {
  if (!LOOPBACK.test(headers.host ?? "")) {
    throw new ApiError(403, "foreign_host", "The Host header names another machine. Call 127.0.0.1 or localhost.");
  }
  if (headers.origin !== undefined || (headers["sec-fetch-site"] ?? "none") !== "none") {
    throw new ApiError(403, "foreign_origin", "Web pages may not call Pilotlight. Send no Origin header.");
  }
}

export function checkKey(headers: IncomingHttpHeaders, key: string): void {
  const given = /^Bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1] ?? headers["x-api-key"];
  if (typeof given === "string" && timingSafeEqual(digestOf(given), digestOf(key))) return;
  const problem = given === undefined ? "The request has no API key." : "The API key is wrong.";
  const remedy = 'Send the key that `pilotlight serve` prints, as "Authorization: Bearer KEY".';
  throw new ApiError(401, "invalid_api_key", `${problem} ${remedy}`);
}

/** Of one length, as the comparison needs. */
function digestOf(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}
