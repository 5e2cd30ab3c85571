import { once } from "node:events";
import { createServer } from "node:http";
import { MockTeamServer } from "./mock-team-server";

let mock;

/** A llama-server with no requests yet. It keeps its address and vocabulary, so that a service can outlast a test. */
export async function teamServer() {
  if (!mock) {
    mock = Object.assign(new MockTeamServer(), { naming: "byte-level" });
    const server = createServer(mock.handle).listen(0, "127.0.0.1").unref();
    await once(server, "listening");
    mock.url = `http://127.0.0.1:${server.address().port}`;
  }
  const { requests, script } = new MockTeamServer();
  return Object.assign(mock, {
    requests,
    script,
    scriptFor: undefined,
    key: undefined,
    intercept: undefined,
    endWith: undefined,
  });
}

export const usingServer = ({ url }) => ({ "server.completionUrl": url, "server.chatUrl": url });
