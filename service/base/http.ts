// Every download's connection: proxies, certificates and stalls.
import { readFileSync } from "node:fs";
import tls from "node:tls";
import type { EnvHttpProxyAgent, Response } from "undici";
import { hasCode, messageOf, PilotlightError } from "./errors";
import { secondsUntilRenewal } from "./rate-limit";

const STALL_SECONDS = 30;
const CERTIFICATE_VARIABLES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];

/** The server answered with an error status. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    readonly retryAfterSeconds?: number,
  ) {
    super(`HTTP ${status}`);
  }
}

export class Network implements AsyncDisposable {
  private readonly stallSeconds: number;
  private readonly options: EnvHttpProxyAgent.Options;
  private dispatcher?: EnvHttpProxyAgent;

  constructor(
    env: NodeJS.ProcessEnv,
    private readonly signal?: AbortSignal,
  ) {
    this.stallSeconds = Number(env.HF_HUB_DOWNLOAD_TIMEOUT) > 0 ? Number(env.HF_HUB_DOWNLOAD_TIMEOUT) : STALL_SECONDS;
    const timeout = Math.ceil(1000 * this.stallSeconds);
    const secure = { ca: trustedCertificates(env), timeout };
    this.options = {
      ...proxiesOf(env),
      connect: secure,
      requestTls: secure,
      proxyTls: secure,
      proxyTunnel: false,
      headersTimeout: timeout,
      bodyTimeout: timeout,
    };
  }

  async get(url: string, headers: Record<string, string>): Promise<Response> {
    // Loading it would be a third of every command's start, and few download anything.
    const { EnvHttpProxyAgent, fetch } = await import("undici");
    this.dispatcher ??= new EnvHttpProxyAgent(this.options);
    const response = await fetch(url, { headers, dispatcher: this.dispatcher, signal: this.signal });
    if (response.ok) return response;
    await response.body?.cancel();
    const renewal = response.status === 429 ? secondsUntilRenewal(response.headers.get("ratelimit")) : undefined;
    throw new HttpError(response.status, renewal ?? secondsOf(response.headers.get("retry-after")));
  }

  /** Explains a fault of the connection to the user. `address` names the setting that chose the server. */
  explain(error: unknown, subject: string, address: string): PilotlightError {
    const hasStalled = hasCode(rootCauseOf(error), "UND_ERR_BODY_TIMEOUT", "UND_ERR_HEADERS_TIMEOUT");
    const reason = hasStalled ? `it stalled: nothing came for ${this.stallSeconds} s` : reasonOf(error);
    return new PilotlightError("download-failed", {
      problem: `Could not download ${subject} (${reason}).`,
      remedy: /certificate/i.test(reason)
        ? "If your network has its own certificate authority, name its file in NODE_EXTRA_CA_CERTS."
        : `Check the network, HTTPS_PROXY and ${address}, then try again; what has arrived is kept.`,
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.dispatcher?.destroy();
  }
}

export function proxiesOf(env: NodeJS.ProcessEnv): { httpProxy: string; httpsProxy: string; noProxy: string } {
  const proxy = (name: string): string => {
    const value = env[name.toLowerCase()] || env[name];
    // As curl does, take a proxy with no scheme for a plain one.
    return value ? httpUrlOf(name, value.includes("://") ? value : `http://${value}`) : "";
  };
  return {
    httpProxy: proxy("HTTP_PROXY"),
    httpsProxy: proxy("HTTPS_PROXY"),
    noProxy: env.no_proxy || env.NO_PROXY || "",
  };
}

/** fetch says only that it failed. */
export function rootCauseOf(error: unknown): unknown {
  return error instanceof Error && error.cause instanceof Error ? rootCauseOf(error.cause) : error;
}

/** Trying several addresses fails with a code and no message. */
export function reasonOf(error: unknown): string {
  const cause = rootCauseOf(error);
  return messageOf(cause) || String((cause as { code?: string }).code);
}

/** The headers that ask for a file's own bytes, from this one on. */
export function rangeFrom(byte: number): Record<string, string> {
  return { "accept-encoding": "identity", ...(byte > 0 && { range: `bytes=${byte}-` }) };
}

/** Retry-After is a number of seconds or a date. */
function secondsOf(retryAfter: string | null): number | undefined {
  if (!retryAfter) return undefined;
  const seconds = /^\d+$/.test(retryAfter) ? Number(retryAfter) : (Date.parse(retryAfter) - Date.now()) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.max(0, Math.ceil(seconds));
}

/** It never repeats the value, which may hold a secret. */
export function badVariable(name: string, fault: string): PilotlightError {
  return new PilotlightError("bad-setting", { problem: `${name} ${fault}.`, remedy: "Correct it, or unset it." });
}

export function httpUrlOf(name: string, value: string): string {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw badVariable(name, "is not an http:// or https:// address");
  return url.href;
}

/** Node's own, the system's where this Node can read them (as the editor does), and any that the environment names. */
export function trustedCertificates(env: NodeJS.ProcessEnv): string[] {
  const { getCACertificates } = tls as { getCACertificates?: (type: "system") => string[] };
  const named = CERTIFICATE_VARIABLES.flatMap((name) => {
    try {
      return env[name] ? readFileSync(env[name], "utf8") : [];
    } catch (error) {
      throw badVariable(name, `names a file that cannot be read (${messageOf(error)})`);
    }
  });
  return [...new Set([...tls.rootCertificates, ...(getCACertificates?.("system") ?? []), ...named])];
}
