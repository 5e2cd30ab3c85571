// HTTP to one team server, and the words for each way that it fails.
import { createSecureContext } from "node:tls";
import { createParser } from "eventsource-parser";
import { EnvHttpProxyAgent, fetch, type Response } from "undici";
import * as z from "zod";
import { type ErrorCode, hasCode, PilotlightError } from "../../base/errors";
import { proxiesOf, reasonOf, rootCauseOf, trustedCertificates } from "../../base/http";
import { KEY_VARIABLE, originOf } from "../../protocol/team";
import { PromptTooLong } from "./failures";

/** Several times the stream of the longest answer. */
const REPLY_CHARACTERS_MAX = 128 << 20;
const QUOTED_CHARACTERS_MAX = 300;
/** Busy, still loading, or gone from behind its gateway. */
const DOWN_STATUSES = [408, 429, 502, 503, 504];
/** How long Ollama itself waits for a model to load. */
const LOAD_SECONDS = 300;
/** In the words or the code with which servers refuse a prompt for its length. */
const TOO_LONG = /context[ _]?(?:length|size|window)/i;
const LOOPBACK = "localhost,127.0.0.1,[::1]";

const failureSchema = z.object({ error: z.union([z.string(), z.object({ message: z.string() })]) });

export interface Endpoint {
  url: string;
  key?: string;
  /** How long the server may be silent, and the setting that says so. */
  timeout: { seconds: number; setting: string };
  /** Whether a model that is loading is waited for beyond that. */
  waitsForLoading?: boolean;
}

/** Hears how requests end, wherever they were made. */
export interface Observer {
  onAnswer: () => void;
  /** The server is up, but refused or failed a request. */
  onFailure: (failure: PilotlightError) => void;
  onOutage: (outage: PilotlightError) => void;
}

let agent: EnvHttpProxyAgent | undefined;

export class Connection {
  /** Once set, the requests that were waiting their turn fail with it, and not with a time-out each. */
  private outage?: PilotlightError;

  constructor(
    private readonly endpoint: Endpoint,
    readonly observer?: Observer,
  ) {}

  get url(): string {
    return this.endpoint.url;
  }

  async text(path: string, body?: object, signal?: AbortSignal): Promise<string> {
    let text = "";
    for await (const more of this.exchange(path, body, signal)) text += more;
    return text;
  }

  async json<T>(path: string, schema: z.ZodType<T>, body?: object, signal?: AbortSignal): Promise<T> {
    return this.parse(await this.text(path, body, signal), schema, path);
  }

  /**
   * For a question that a server may not understand, or a gateway may not let through. No answer is then no failure, and
   * the observer hears nothing. There is none either if `signal` aborts.
   */
  async probe<T>(path: string, schema: z.ZodType<T>, body?: object, signal?: AbortSignal): Promise<T | undefined> {
    try {
      return await new Connection(this.endpoint).json(path, schema, body, signal);
    } catch (error) {
      if (hasCode(error, "server-unavailable")) this.observer?.onOutage((this.outage ??= error as PilotlightError));
      if (hasCode(error, "server-failed", "server-key-refused")) return undefined;
      throw error;
    }
  }

  /**
   * For requests that may make the server load its model. The caller times out as usual, but their connections stay open,
   * or a model that takes longer than the time-out would never be loaded.
   */
  async whileLoading<T>(ask: (patient: Connection) => Promise<T>): Promise<T> {
    if (this.outage) throw this.outage;
    const { timeout, waitsForLoading } = this.endpoint;
    const patience = { ...timeout, seconds: Math.max(timeout.seconds, LOAD_SECONDS) };
    const asked = ask(new Connection({ ...this.endpoint, timeout: patience }, this.observer));
    if (waitsForLoading) return asked;
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<never>((_, reject) => {
      const what = `timed out: it has not loaded its model in ${timeout.seconds} s`;
      const remedy = `Wait for that, or raise "${timeout.setting}".`;
      timer = setTimeout(() => reject(this.down(what, remedy)), 1000 * timeout.seconds);
    });
    return Promise.race([asked, late]).finally(() => clearTimeout(timer));
  }

  /** Ends early if `signal` aborts. That, or leaving the loop, closes the connection, which stops the server's work. */
  async *events<T>(path: string, schema: z.ZodType<T>, body: object, signal: AbortSignal): AsyncGenerator<T> {
    const arrived: string[] = [];
    const parser = createParser({ onEvent: ({ data }) => arrived.push(data) });
    for await (const text of this.exchange(path, { ...body, stream: true }, signal)) {
      parser.feed(text);
      for (const data of arrived.splice(0)) {
        if (data === "[DONE]") return;
        yield this.parse(data, schema, path);
      }
    }
    if (!signal.aborted) throw this.down("broke off its answer", "Ask again. If it repeats, see its log.");
  }

  /** The same for a stream with a JSON value on each line, which has no mark for its end. */
  async *lines<T>(path: string, schema: z.ZodType<T>, body: object, signal: AbortSignal): AsyncGenerator<T> {
    let rest = "";
    for await (const text of this.exchange(path, { ...body, stream: true }, signal)) {
      const lines = (rest + text).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines) if (line.trim()) yield this.parse(line, schema, path);
    }
    if (rest.trim() && !signal.aborted) yield this.parse(rest, schema, path);
  }

  /** Makes the error for a request that failed, and tells the observer. */
  failure(what: string, remedy: string, code: ErrorCode = "server-failed"): PilotlightError {
    return this.noted(new PilotlightError(code, { problem: this.sentence(what), remedy }));
  }

  /** The same for a prompt that may be sent again if it is shorter. */
  tooLong(what: string): PilotlightError {
    const remedy = 'Give the model a longer context there. If it does not tell its own, check "server.contextTokens".';
    return this.noted(new PromptTooLong({ problem: this.sentence(what), remedy }));
  }

  private noted(failure: PilotlightError): PilotlightError {
    this.observer?.onFailure(failure);
    return failure;
  }

  private sentence(what: string): string {
    return `The team server ${this.url} ${what}.`;
  }

  private async *exchange(path: string, body?: object, signal?: AbortSignal): AsyncGenerator<string> {
    if (this.outage) throw this.outage;
    const { seconds, setting } = this.endpoint.timeout;
    const closing = new AbortController();
    const silence = setTimeout(() => closing.abort(), 1000 * seconds);
    let response: Response | undefined;
    try {
      response = await this.send(path, body, AbortSignal.any([closing.signal, ...(signal ? [signal] : [])]));
      const { ok, status } = response;
      let characters = 0;
      let complaint = "";
      for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
        silence.refresh();
        if ((characters += text.length) > REPLY_CHARACTERS_MAX) throw this.unexpectedReply(path);
        if (ok) yield text;
        else complaint += text;
      }
      if (!ok) throw this.refusal(status, complaint, path);
    } catch (error) {
      if (signal?.aborted) return;
      if (error instanceof PilotlightError) throw error;
      if (closing.signal.aborted)
        throw this.down(`timed out: it sent nothing for ${seconds} s`, `If it is only slow, raise "${setting}".`);
      const reason = reasonOf(error);
      if (response) throw this.down(`broke off its answer (${reason})`, "Ask again. If it repeats, see its log.");
      throw this.down(
        `cannot be reached (${reason})`,
        /certificate/i.test(reason)
          ? "Name its certificate authority's file in NODE_EXTRA_CA_CERTS, and run `pilotlight stop`."
          : "Check its address, that it is running, and the network.",
      );
    } finally {
      clearTimeout(silence);
      closing.abort();
    }
  }

  private send(path: string, body: object | undefined, signal: AbortSignal): Promise<Response> {
    const { url, key } = this.endpoint;
    const dispatcher = (agent ??= createAgent(process.env));
    const attempt = (): Promise<Response> =>
      fetch(url.replace(/(\/v1)?\/*$/, "") + path, {
        ...(body && { method: "POST", body: JSON.stringify(body) }),
        headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) },
        // Following one would take code to an address that the user never chose.
        redirect: "manual",
        dispatcher,
        signal,
      });
    return attempt().catch((error: unknown) => {
      // The server may close an idle connection just as it is used again.
      if (hasCode(rootCauseOf(error), "UND_ERR_SOCKET", "ECONNRESET", "EPIPE")) return attempt();
      throw error;
    });
  }

  private parse<T>(text: string, schema: z.ZodType<T>, path: string): T {
    const value = jsonOf(text);
    const complaint = this.complaintIn(value);
    if (complaint) throw this.failure(`failed while answering (${complaint})`, "Ask again, or see its log.");
    const { data } = schema.safeParse(value);
    if (data === undefined) throw this.unexpectedReply(path);
    return data;
  }

  private refusal(status: number, text: string, path: string): PilotlightError {
    if (status === 401 || status === 403) {
      const { url, key } = this.endpoint;
      return this.failure(
        `${key ? "refused the API key" : "wants an API key"} (HTTP ${status})`,
        `Run "Pilotlight: Set Team Server Key" in VS Code. Elsewhere, set ${KEY_VARIABLE} to ${originOf(url)}=KEY.`,
        "server-key-refused",
      );
    }
    // An outage is logged, so it never quotes the server, which might quote the prompt.
    if (DOWN_STATUSES.includes(status)) return this.down(`is not ready (HTTP ${status})`, "Wait, or see its log.");
    if (status < 400) return this.failure(`redirects elsewhere (HTTP ${status})`, "Set the final address instead.");
    const detail = [`HTTP ${status}`, this.complaintIn(jsonOf(text))].filter(Boolean).join(": ");
    const what = `rejected ${path} (${detail})`;
    if (TOO_LONG.test(text)) return this.tooLong(what);
    return this.failure(what, 'Check the "server." settings, or see its log.');
  }

  /** The server's own words, made safe to show. */
  private complaintIn(value: unknown): string | undefined {
    const error = failureSchema.safeParse(value).data?.error;
    const words = typeof error === "object" ? error.message : error;
    const { key } = this.endpoint;
    return (key ? words?.replaceAll(key, "…") : words)?.slice(0, QUOTED_CHARACTERS_MAX).replaceAll(/\p{Cc}/gu, " ");
  }

  private unexpectedReply(path: string): PilotlightError {
    return this.failure(`did not answer ${path} as an OpenAI-compatible server does`, "Check its address.");
  }

  private down(what: string, remedy: string): PilotlightError {
    if (!this.outage) {
      this.outage = new PilotlightError("server-unavailable", { problem: this.sentence(what), remedy });
      this.observer?.onOutage(this.outage);
    }
    return this.outage;
  }
}

function createAgent(env: NodeJS.ProcessEnv): EnvHttpProxyAgent {
  const { noProxy, ...proxies } = proxiesOf(env);
  // Made once: every suggestion that ends early costs a new connection, which would read all certificates again.
  const secure = { secureContext: createSecureContext({ ca: trustedCertificates(env) }) };
  return new EnvHttpProxyAgent({
    ...proxies,
    noProxy: noProxy === "*" ? noProxy : `${LOOPBACK},${noProxy}`,
    connect: secure,
    requestTls: secure,
    proxyTls: secure,
    proxyTunnel: false,
    // The setting's own time-out applies instead.
    headersTimeout: 0,
    bodyTimeout: 0,
  });
}

function jsonOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
