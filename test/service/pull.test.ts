import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { starterSources } from "../../scripts/lib/starter";
import { pullModel } from "../../service/models/pull";
import { ModelStore } from "../../service/models/store";
import { createHome } from "../../service/protocol/home";
import { mockHub, serveFolder } from "../support/mock-hub";
import { needStarter } from "../support/needs";

test("with no network the pull says so; with it, the starter is fetched, converted and used", async (context) => {
  needStarter(context);
  const { url, server } = await mockHub(serveFolder(await starterSources()));
  await using sandbox = new Sandbox({ "engine.backend": "cpu", "engine.threads": 1 }, { HF_ENDPOINT: url });

  await once(server.close(), "close");
  const offline = await sandbox.cli("models", "pull", "starter");
  expect(offline.stderr).toMatch(/^pilotlight: Could not download starter .*ECONNREFUSED.*Check the network[^\n]*\n$/);
  expect(offline.code).toBe(1);

  await once(server.listen(new URL(url).port, "127.0.0.1"), "listening");
  const { code, stderr } = await sandbox.cli("models", "pull", "starter");
  expect(stderr).toMatch(/50% of[^]*100% of[^]*Converting/);
  expect(code).toBe(0);
  expect(readdirSync(sandbox.home.models).sort()).toEqual(["starter.gguf", "store.json"]);
  const listed = JSON.parse((await sandbox.cli("models", "list", "--json")).stdout);
  expect(listed.filter((model) => model.installed).map((model) => model.name)).toEqual(["starter"]);
  expect((await sandbox.cli("complete", `${sandbox.writeFile("a.py", 'if __name__ == "__ma')}:1:21`)).stdout).toBe(
    'in__":\n',
  );
});

const content = Buffer.from("GGUF and then some");
const model = {
  name: "small",
  repository: "owner/repository",
  revision: "main",
  format: "gguf",
  files: [{ name: "small.gguf", bytes: content.length, sha256: createHash("sha256").update(content).digest("hex") }],
};

test.each([
  ["other bytes", (response) => response.end("GGUF and then SOME"), /does not match its SHA-256/],
  ["more bytes, without end", (response) => response.write(Buffer.alloc(1000)), /does not match its SHA-256/],
  [
    "a refusal",
    (response) => response.writeHead(403).end(),
    /HTTP 403 for .*owner\/repository\/resolve\/main\/small.gguf/,
  ],
  ["a dropped connection", (response) => response.write("GGUF", () => response.destroy()), /Could not download/],
])("%s installs nothing, and the next pull works", async (_, misbehave, message) => {
  let behave = misbehave;
  const { url } = await mockHub((_, response) => behave(response));
  await using sandbox = new Sandbox();
  createHome(sandbox.home);
  const pull = () => pullModel(model, new ModelStore(sandbox.home), { hub: url, onProgress: () => {} });

  await expect(pull()).rejects.toThrow(message);
  expect(readdirSync(sandbox.home.models)).toEqual(["store.json"]);
  behave = (response) => response.end(content);
  expect(readFileSync(await pull())).toEqual(content);
});
