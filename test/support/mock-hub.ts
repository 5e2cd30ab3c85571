import { once } from "node:events";
import { createReadStream } from "node:fs";
import { createServer } from "node:http";
import { basename, join } from "node:path";
import { onTestFinished } from "vitest";

export async function mockHub(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, server };
}

export const serveFolder = (folder) => (request, response) =>
  createReadStream(join(folder, basename(request.url))).pipe(response);
