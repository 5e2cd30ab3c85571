// Hugging Face, or a mirror of it.
import { HubApiError, listFiles } from "@huggingface/hub";
import type { Response } from "undici";
import { PilotlightError } from "../../base/errors";
import { badVariable, httpUrlOf, Network, rangeFrom, HttpError } from "../../base/http";
import type { HubFile } from "../catalogue";
import { findHubToken, type HubToken } from "./hub-token";

/** The largest repositories of quantisations have about a thousand. */
const FILES_MAX = 20_000;
const SET_TOKEN = 'set HF_TOKEN (in VS Code, run "Pilotlight: Set Hugging Face Token")';
const GIVE_TOKEN = `run \`hf auth login\` or ${SET_TOKEN}`;

export class Hub implements AsyncDisposable {
  readonly endpoint: string;
  private readonly token?: HubToken;
  private readonly network: Network;

  constructor(
    env: NodeJS.ProcessEnv = process.env,
    private readonly signal?: AbortSignal,
  ) {
    this.endpoint = httpUrlOf("HF_ENDPOINT", env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
    const { username, password } = new URL(this.endpoint);
    if (username || password) throw badVariable("HF_ENDPOINT", "holds a password; use HF_TOKEN");
    this.token = findHubToken(env);
    this.network = new Network(env, signal);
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
    return this.request(`${this.endpoint}/${repository}/resolve/${revision}/${path}`, rangeFrom(fromByte));
  }

  /** Words a failure to get `subject` from the hub. */
  explain(error: unknown, subject: string): unknown {
    if (this.signal?.aborted) return this.signal.reason;
    if (error instanceof PilotlightError) return error;
    const status =
      error instanceof HttpError ? error.status : error instanceof HubApiError ? error.statusCode : undefined;
    if (status !== undefined) {
      const { reason, remedy } = this.meaningOf(
        status,
        error instanceof HttpError ? error.retryAfterSeconds : undefined,
      );
      const problem = `${this.endpoint} refused ${subject} (HTTP ${status}): ${reason}.`;
      return new PilotlightError("hub-refused", { problem, remedy });
    }
    return this.network.explain(error, `${subject} from ${this.endpoint}`, "HF_ENDPOINT");
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.network[Symbol.asyncDispose]();
  }

  /** `fetch` drops the token when a redirect leaves the origin. A listing's next page may be elsewhere too. */
  private async request(url: string, headers: Record<string, string>): Promise<Response> {
    const { token, network } = this;
    if (!token?.value || new URL(url).origin !== new URL(this.endpoint).origin) return network.get(url, headers);
    try {
      return await network.get(url, { ...headers, authorization: `Bearer ${token.value}` });
    } catch (error) {
      // A login that has expired must not keep the user from a public model.
      if (token.source === "login" && error instanceof HttpError && error.status === 401)
        return network.get(url, headers);
      throw error;
    }
  }

  private meaningOf(status: number, waitSeconds?: number): { reason: string; remedy: string } {
    if (status === 401) return meaningOfUnauthorised(this.token);
    if (status === 403) {
      const remedy = `Accept its terms on the hub and ${GIVE_TOKEN}, point HF_ENDPOINT at a mirror, or use another model.`;
      return { reason: "it is gated, or blocked on this network", remedy };
    }
    if (status === 404) return { reason: "it is not there", remedy: "Check the name and HF_ENDPOINT." };
    if (status === 407) return { reason: "the proxy wants a password", remedy: "Put it in the proxy's URL." };
    const when = waitSeconds
      ? `in ${waitSeconds < 120 ? `${waitSeconds} s` : `${Math.ceil(waitSeconds / 60)} min`}`
      : "later";
    if (status !== 429) return { reason: "the server has a fault", remedy: `Try again ${when}.` };
    const forMore = this.token?.value ? "" : ` The hub allows more with a token: ${GIVE_TOKEN}.`;
    return { reason: "too many requests", remedy: `Try again ${when}.${forMore}` };
  }
}

function meaningOfUnauthorised(token: HubToken | undefined): { reason: string; remedy: string } {
  if (token?.source === "variable") {
    return { reason: "it did not accept your token", remedy: `Check the name, and ${SET_TOKEN} afresh.` };
  }
  const remedy = `Check the name, or ${GIVE_TOKEN}.`;
  if (token?.value) return { reason: `it did not accept the token in ${token.path}`, remedy };
  const unusable = token ? `, and ${token.path} cannot be read as one token in UTF-8` : "";
  return { reason: `it is private or gated, or does not exist${unusable}`, remedy };
}
