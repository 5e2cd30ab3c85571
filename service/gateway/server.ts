// The HTTP side of `pilotlight serve`. It is one more client of the service, in a process of its own.
import { STATUS_CODES } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { fastify, type FastifyInstance, type FastifyReply } from "fastify";
import { hasCode, messageOf, PilotlightError } from "../base/errors";
import { checkKey, refuseWebPages } from "./access";
import { discardRest, jsonIn } from "./body";
import { ApiError, apiErrorOf } from "./errors";
import { Exchange } from "./exchange";
import { infill } from "./infill";
import { ANSWERS_MAX, BODY_BYTES_MAX, CONNECTIONS_MAX, INFILLS_MAX, REQUEST_MS_MAX } from "./limits";
import type { ModelNames, NamedModel } from "./model-names";
import { chatCompletions } from "./openai/chat";
import { completions } from "./openai/completions";
import { Places } from "./places";
import type { Route } from "./route";
import type { ServiceLink } from "./service-link";

const HOST = "127.0.0.1";
const HEALTH_PATHS = ["/health", "/v1/health"];
const RETRY_AFTER_SECONDS = 1;

export interface GatewayOptions {
  /** 0 takes a free one. */
  port: number;
  /** Without one, every program on this machine may call. */
  key: string | undefined;
  /** Where a quote with a relative path is looked for. */
  folders: string[];
  link: ServiceLink;
  models: ModelNames;
  requestMsMax?: number;
}

export interface Gateway extends AsyncDisposable {
  /** It ends in /v1. */
  url: string;
}

export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const app = createApp(options);
  addRoutes(app, options);
  await app.listen({ host: HOST, port: options.port }).catch((error: unknown) => {
    throw new PilotlightError(hasCode(error, "EADDRINUSE") ? "busy" : "bad-argument", {
      problem: `Port ${options.port} ${hasCode(error, "EADDRINUSE") ? "is in use" : `cannot be opened (${messageOf(error)})`}.`,
      remedy: "Choose another with --port, where 0 takes a free one.",
    });
  });
  const { port } = app.server.address() as AddressInfo;
  return { url: `http://${HOST}:${port}/v1`, [Symbol.asyncDispose]: () => app.close() };
}

function createApp({ key, requestMsMax = REQUEST_MS_MAX }: GatewayOptions): FastifyInstance {
  const app = fastify({
    bodyLimit: BODY_BYTES_MAX,
    requestTimeout: requestMsMax,
    http: { headersTimeout: requestMsMax, connectionsCheckingInterval: requestMsMax / 10 },
    forceCloseConnections: true,
    // A base address that ends in a slash gives these.
    routerOptions: { ignoreDuplicateSlashes: true, ignoreTrailingSlash: true },
    clientErrorHandler: refuseConnection,
    frameworkErrors: (error, _request, reply) => void refuse(reply, error),
  });
  app.server.maxConnections = CONNECTIONS_MAX;

  app.addHook("onRequest", ({ headers, routeOptions }, _reply, done) => {
    refuseWebPages(headers);
    if (key !== undefined && !HEALTH_PATHS.includes(routeOptions.url ?? "")) checkKey(headers, key);
    done();
  });
  // `curl -d` calls its body a form, and llama-server takes that too.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", { parseAs: "buffer" }, (_request, body, done) => {
    try {
      done(null, jsonIn(body as Buffer));
    } catch (error) {
      done(error as ApiError);
    }
  });
  app.setErrorHandler(async (error, { raw }, reply) => {
    if (apiErrorOf(error).status === 413) await discardRest(raw);
    return refuse(reply, error);
  });
  app.setNotFoundHandler(({ method, url }, reply) => {
    const routes = "GET /v1/models, POST /v1/chat/completions, POST /v1/completions and POST /infill";
    return refuse(reply, new ApiError(404, "unknown_url", `There is no ${method} ${url}. Pilotlight has ${routes}.`));
  });
  return app;
}

function addRoutes(app: FastifyInstance, { folders, link, models }: GatewayOptions): void {
  const post = (path: string, route: Route, places: Places): void =>
    void app.post(path, async ({ body }, reply) => {
      const exchange = new Exchange(reply);
      await exchange.answer(() => route(body, { exchange, folders, link, models, places }));
      return reply;
    });
  const [answers, infills] = [new Places(ANSWERS_MAX), new Places(INFILLS_MAX)];

  for (const path of HEALTH_PATHS) app.get(path, () => ({ status: "ok" }));
  post("/v1/completions", completions, answers);
  // People give a client the address with and without /v1.
  for (const base of ["/v1", ""]) {
    app.get(`${base}/models`, () => ({ object: "list", data: models.list().map(listingOf) }));
    app.get<{ Params: { "*": string } }>(`${base}/models/*`, ({ params }) =>
      listingOf(models.find(params["*"], "chat")),
    );
    post(`${base}/chat/completions`, chatCompletions, answers);
    post(`${base}/infill`, infill, infills);
  }
}

function listingOf({ id, contextTokens }: NamedModel): object {
  return { id, object: "model", created: 0, owned_by: "pilotlight", meta: { n_ctx: contextTokens } };
}

function refuse(reply: FastifyReply, error: unknown): FastifyReply {
  const { status, body } = apiErrorOf(error);
  if (status === 401) void reply.header("www-authenticate", "Bearer");
  if (status === 429 || status === 503) void reply.header("retry-after", RETRY_AFTER_SECONDS);
  return reply.code(status).send(body);
}

/** For what never became a request. */
function refuseConnection(error: Error, socket: Socket): void {
  const { status, body } = hasCode(error, "ERR_HTTP_REQUEST_TIMEOUT")
    ? new ApiError(408, "request_timeout", "The request took too long to arrive. Send it all at once.")
    : new ApiError(400, "bad_request", `The request is not plain HTTP (${messageOf(error)}).`);
  const json = JSON.stringify(body);
  const headers = `Content-Type: application/json\r\nContent-Length: ${Buffer.byteLength(json)}\r\nConnection: close`;
  if (socket.writable) socket.write(`HTTP/1.1 ${status} ${String(STATUS_CODES[status])}\r\n${headers}\r\n\r\n${json}`);
  socket.destroy();
}
