// The only file that opens a network connection.
import { readFileSync } from "node:fs";
import tls from "node:tls";
import { HubApiError, listFiles } from "@huggingface/hub";
import { EnvHttpProxyAgent, fetch, Headers, type Response } from "undici";
import { hasCode, messageOf, PilotlightError } from "../protocol/errors";
import type { HubFile } from "./catalogue";

const STALL_SECONDS = 30;
/** The largest repositories of quantisations have about a thousand. */
const FILES_MAX = 20_000;
const CERTIFICATE_VARIABLES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];

/** An answer that is not the file. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly retryAfterSeconds?: number,
  ) {
    super(`HTTP ${status}`);
  }
}

export class Hub implements AsyncDisposable {
  readonly endpoint: string;
  private readonly token?: string;
  private readonly stallSeconds: number;
  private readonly dispatcher: EnvHttpProxyAgent;

  constructor(
    env: NodeJS.ProcessEnv = process.env,
    private readonly signal?: AbortSignal,
  ) {
    this.endpoint = httpUrlOf("HF_ENDPOINT", env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
    this.token = tokenOf(env);
    this.stallSeconds = Number(env.HF_HUB_DOWNLOAD_TIMEOUT) > 0 ? Number(env.HF_HUB_DOWNLOAD_TIMEOUT) : STALL_SECONDS;
    const timeout = Math.ceil(1000 * this.stallSeconds);
    const secure = { ca: trustedCertificates(env), timeout };
    const proxy = (name: string): string => {
      const value = env[name.toLowerCase()] || env[name];
      // As curl does, take a proxy with no scheme for a plain one.
      return value ? httpUrlOf(name, value.includes("://") ? value : `http://${value}`) : "";
    };
    this.dispatcher = new EnvHttpProxyAgent({
      ...{
        httpProxy: proxy("HTTP_PROXY"),
        httpsProxy: proxy("HTTPS_PROXY"),
        noProxy: env.no_proxy || env.NO_PROXY || "",
      },
      ...{ connect: secure, requestTls: secure, proxyTls: secure, proxyTunnel: false },
      ...{ headersTimeout: timeout, bodyTimeout: timeout },
    });
  }

  /** A file with no hash is one that the hub keeps in git itself. */
  async listFiles(repository: string, revision: string): Promise<HubFile[]> {
    const request = (url: string): Promise<Response> => this.request(url, { accept: "application/json" });
    const options = { repo: { type: "model", name: repository } as const, revision, hubUrl: this.endpoint };
    const files: HubFile[] = [];
    let count = 0;
    for await (const entry of listFiles({ ...options, recursive: true, fetch: request as typeof globalThis.fetch })) {
      if (++count > FILES_MAX) throw new Error(`it has more than ${FILES_MAX} files`);
      if (entry.type === "file") files.push({ name: entry.path, bytes: entry.size, sha256: entry.lfs?.oid });
    }
    return files;
  }

  /** The hub's own client cannot resume, so files are fetched here. The server may ignore `fromByte`. */
  openFile(repository: string, revision: string, name: string, fromByte: number): Promise<Response> {
    const path = name.split("/").map(encodeURIComponent).join("/");
    const range: Record<string, string> = fromByte > 0 ? { range: `bytes=${fromByte}-` } : {};
    return this.request(`${this.endpoint}/${repository}/resolve/${revision}/${path}`, {
      "accept-encoding": "identity",
      ...range,
    });
  }

  /** Words a failure to get `subject` from the hub. */
  explain(error: unknown, subject: string): unknown {
    if (this.signal?.aborted) return this.signal.reason;
    if (error instanceof PilotlightError) return error;
    const status =
      error instanceof Refusal ? error.status : error instanceof HubApiError ? error.statusCode : undefined;
    if (status !== undefined) {
      const { reason, remedy } = this.meaningOf(status, error instanceof Refusal ? error.retryAfterSeconds : undefined);
      const problem = `${this.endpoint} refused ${subject} (HTTP ${status}): ${reason}.`;
      return new PilotlightError("hub-refused", { problem, remedy });
    }

    let cause = error;
    while (cause instanceof Error && cause.cause instanceof Error) cause = cause.cause;
    const hasStalled = hasCode(cause, "UND_ERR_BODY_TIMEOUT", "UND_ERR_HEADERS_TIMEOUT");
    const reason = hasStalled
      ? `it stalled: nothing came for ${this.stallSeconds} s`
      : messageOf(cause) || String((cause as { code?: string }).code);
    return new PilotlightError("download-failed", {
      problem: `Could not download ${subject} from ${this.endpoint} (${reason}).`,
      remedy: /certificate/i.test(reason)
        ? "If your network has its own certificate authority, name its file in NODE_EXTRA_CA_CERTS."
        : "Check the network, HTTPS_PROXY and HF_ENDPOINT, then try again; what has arrived is kept.",
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispatcher.destroy();
  }

  /** `fetch` drops the token when a redirect leaves the origin. A listing's next page may be elsewhere too. */
  private async request(url: string, given: Record<string, string>): Promise<Response> {
    const headers = new Headers(given);
    if (this.token && new URL(url).origin === new URL(this.endpoint).origin) {
      headers.set("authorization", `Bearer ${this.token}`);
    }
    const response = await fetch(url, { headers, dispatcher: this.dispatcher, signal: this.signal });
    if (response.ok) return response;
    await response.body?.cancel();
    throw new Refusal(response.status, secondsOf(response.headers.get("retry-after")));
  }

  private meaningOf(status: number, waitSeconds?: number): { reason: string; remedy: string } {
    const setToken = 'set HF_TOKEN (in VS Code, run "Pilotlight: Set Hugging Face Token")';
    if (status === 401) {
      return this.token
        ? { reason: "it did not accept your token", remedy: `Check the name, and ${setToken} afresh.` }
        : { reason: "it is private or gated, or does not exist", remedy: `Check the name, or ${setToken}.` };
    }
    if (status === 403) {
      const remedy = `Accept its terms on the hub and ${setToken}, point HF_ENDPOINT at a mirror, or use another model.`;
      return { reason: "it is gated, or blocked on this network", remedy };
    }
    if (status === 404) return { reason: "it is not there", remedy: "Check the name and HF_ENDPOINT." };
    if (status === 407) return { reason: "the proxy wants a password", remedy: "Put it in the proxy's URL." };
    const when = waitSeconds
      ? `in ${waitSeconds < 120 ? `${waitSeconds} s` : `${Math.ceil(waitSeconds / 60)} min`}`
      : "later";
    return { reason: status === 429 ? "too many requests" : "the server has a fault", remedy: `Try again ${when}.` };
  }
}

/** Retry-After is a number of seconds or a date. */
function secondsOf(retryAfter: string | null): number | undefined {
  if (!retryAfter) return undefined;
  const seconds = /^\d+$/.test(retryAfter) ? Number(retryAfter) : (Date.parse(retryAfter) - Date.now()) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.max(0, Math.ceil(seconds));
}

// These three never repeat the value, which may hold a secret.
function badVariable(name: string, fault: string): PilotlightError {
  return new PilotlightError("bad-setting", { problem: `${name} ${fault}.`, remedy: "Correct it, or unset it." });
}

function httpUrlOf(name: string, value: string): string {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw badVariable(name, "is not an http:// or https:// address");
  if (name === "HF_ENDPOINT" && (url.username || url.password))
    throw badVariable(name, "holds a password; use HF_TOKEN");
  return url.href;
}

function tokenOf(env: NodeJS.ProcessEnv): string | undefined {
  const token = env.HF_TOKEN?.trim();
  if (token && !/^[!-~]+$/.test(token)) throw badVariable("HF_TOKEN", "has characters that no token has");
  return token;
}

/** Node's own, the system's where this Node can read them (as the editor does), and any that the environment names. */
function trustedCertificates(env: NodeJS.ProcessEnv): string[] {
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
