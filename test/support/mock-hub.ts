import { createHash } from "node:crypto";
import { once } from "node:events";
import { createReadStream } from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { basename, join } from "node:path";
import { onTestFinished } from "vitest";

export async function mockHub(handler, certificate) {
  const server = (certificate ? createSecureServer(certificate, handler) : createServer(handler)).listen(
    0,
    "127.0.0.1",
  );
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `${certificate ? "https" : "http"}://127.0.0.1:${server.address().port}`, server };
}

export const serveFolder = (folder) => (request, response) =>
  createReadStream(join(folder, basename(request.url))).pipe(response);

export const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

/** One repository, as the hub's API describes it. A test changes `files`, `listed` or `send` as it goes. */
export class Repository {
  /** Each request for a file. */
  downloads = [];
  /** Overrides what the listing says of every file. */
  listed = {};
  send = sendRange;

  constructor(files) {
    this.files = files;
  }

  handle = (request, response) => {
    const path = decodeURIComponent(new URL(request.url, "http://hub").pathname);
    if (path === "/api/models/owner/repository/tree/main") return response.end(JSON.stringify(this.listing()));
    const bytes = this.files[/^\/owner\/repository\/resolve\/main\/(.+)/.exec(path)?.[1]];
    if (!bytes) return response.writeHead(404).end();
    this.downloads.push(request.headers);
    this.send(bytes, request, response);
  };

  listing() {
    return Object.entries(this.files).map(([path, bytes]) => {
      const { size = bytes.length, oid = sha256(bytes) } = this.listed;
      return { type: "file", oid: "0".repeat(40), path, size, lfs: { oid, size, pointerSize: 130 } };
    });
  }
}

/** With `limit`, it sends so many bytes and then calls `thenDo`, with the response unfinished. */
export function sendRange(bytes, request, response, { limit, thenDo } = {}) {
  const from = Number(/\d+/.exec(request.headers.range ?? "")?.[0] ?? 0);
  if (from >= bytes.length) return response.writeHead(416).end();
  response.writeHead(from > 0 ? 206 : 200, {
    "content-length": bytes.length - from,
    ...(from > 0 && { "content-range": `bytes ${from}-${bytes.length - 1}/${bytes.length}` }),
  });
  if (limit === undefined || from + limit >= bytes.length) response.end(bytes.subarray(from));
  else response.write(bytes.subarray(from, from + limit), () => thenDo?.(response));
}
