import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { createConnection } from "node:net";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import { expect, onTestFinished, test } from "vitest";
import which from "which";
import { seeded } from "../../scripts/lib/random";
import { Sandbox } from "../../scripts/lib/sandbox";
import { starterSources } from "../../scripts/lib/starter";
import { distFolder } from "../../scripts/paths";
import { cleanUser, installedModels, listModels } from "../support/clean-user";
import { expectOneMessage } from "../support/messages";
import { mockHub, Repository, sendRange, serveFolder, sha256 } from "../support/mock-hub";
import { modelPath } from "../support/models";
import { need, needStarter } from "../support/needs";
import { tinyModel } from "../support/released";
import { inBash } from "../support/shell";

const FILE = "tiny-Q8_0.gguf";
const NAME = "owner/repository:q8_0";
const PIECE = 96 << 10;
const model = readFileSync(modelPath("dense-short"));
const otherModel = readFileSync(modelPath("hybrid-short"));

async function setUp({ env = {}, certificate, files = { [FILE]: model } } = {}) {
  const repository = new Repository(files);
  const hub = await mockHub(repository.handle, certificate);
  const sandbox = new Sandbox({ "engine.threads": 1 }, { ...cleanUser().env, HF_ENDPOINT: hub.url, ...env });
  onTestFinished(() => sandbox[Symbol.asyncDispose]());
  const stored = (pattern) => globSync(pattern, { cwd: sandbox.home.models, absolute: true, expandDirectories: false });
  const pull = () => sandbox.cli("models", "pull", NAME);
  return {
    repository,
    hub,
    sandbox,
    stored,
    pull,
    start: () => spawn(process.execPath, [join(distFolder, "cli.js"), "models", "pull", NAME], { env: sandbox.env }),
    async expectInstalled(bytes = model) {
      expect(await pull()).toMatchObject({ code: 0 });
      expect(stored("**/*.gguf").map((path) => sha256(readFileSync(path)))).toEqual([sha256(bytes)]);
      expect(stored("partial/**")).toEqual([]);
    },
    async expectRefused(pattern) {
      const { code, stderr } = await pull();
      expect(stderr.trimEnd().split("\n").at(-1)).toMatch(pattern);
      expect(code).toBe(1);
      expect(stored("**/*.gguf")).toEqual([]);
    },
  };
}

const dropAfter = (limit) => (bytes, request, response) =>
  sendRange(bytes, request, response, { limit, thenDo: () => response.socket.end() });
const refuse = (status, headers) => (_bytes, _request, response) => response.writeHead(status, headers).end();
/** The first requests get these, and the rest get the last. */
const inTurn =
  (...senders) =>
  (...args) =>
    (senders.length > 1 ? senders.shift() : senders[0])(...args);

test("the name that a model was pulled by also removes it", async () => {
  const { sandbox, stored, expectInstalled } = await setUp();
  await expectInstalled();
  expect((await sandbox.cli("models", "remove", NAME)).stdout).toMatch(
    /^Deleted tiny-Q8_0\. It was the model for completion/,
  );
  expect(stored("**/*.gguf")).toEqual([]);
});

test("with no network the pull says so; with it, the starter is fetched, converted and used", async (context) => {
  needStarter(context);
  const { url, server } = await mockHub(serveFolder(await starterSources()));
  await using sandbox = new Sandbox({ "engine.threads": 1 }, { ...cleanUser().env, HF_ENDPOINT: url });

  await once(server.close(), "close");
  expectOneMessage(
    await sandbox.cli("models", "pull", "starter"),
    /Could not download .*ECONNREFUSED.*Check the network/,
  );

  await once(server.listen(new URL(url).port, "127.0.0.1"), "listening");
  const { code, stderr } = await sandbox.cli("models", "pull", "starter");
  expect(stderr).toMatch(/50% of .* s left[^]*100% of[^]*converting/);
  expect(code).toBe(0);
  expect(await installedModels(sandbox)).toMatchObject([{ name: "starter", usedFor: ["completion", "chat"] }]);
  const place = `${sandbox.writeFile("a.py", 'if __name__ == "__ma')}:1:21`;
  expect((await sandbox.cli("complete", place)).stdout).toBe('in__":\n');

  // As the first release left it, it is known by the hash of what was converted.
  rmSync(join(sandbox.home.models, "pilotlight-receipts"), { recursive: true });
  writeFileSync(join(sandbox.home.models, "store.json"), '{"version":1}');
  expect((await sandbox.cli("models", "remove", "starter")).stdout).toMatch(/^Deleted starter/);
});

test("a connection that keeps dropping is resumed further on each time", async () => {
  const { repository, expectInstalled } = await setUp();
  repository.send = dropAfter(PIECE);
  await expectInstalled();
  const starts = repository.downloads.map(({ range = "0" }) => Number(/\d+/.exec(range)));
  expect(starts.length).toBeGreaterThan(8);
  expect(starts.slice(1).filter((start, index) => start <= starts[index])).toEqual([]);
});

test("a server that ignores Range is read from the start, once", async () => {
  const { repository, expectInstalled } = await setUp();
  repository.send = inTurn(dropAfter(PIECE), (bytes, _request, response) => response.end(bytes));
  await expectInstalled();
  expect(repository.downloads).toHaveLength(2);
});

test("a file that changed between two pulls is not joined to the old part", async () => {
  const { repository, expectRefused, expectInstalled } = await setUp();
  repository.send = inTurn(dropAfter(PIECE), refuse(403));
  await expectRefused(/403/);
  Object.assign(repository, { files: { [FILE]: otherModel }, send: sendRange, downloads: [] });
  await expectInstalled(otherModel);
  expect(repository.downloads.map(({ range }) => range)).toEqual([undefined]);
});

test.each([
  [
    "a file that changes during a pull",
    inTurn(dropAfter(PIECE), (_, ...rest) => sendRange(otherModel, ...rest)),
    /SHA-256/,
  ],
  [
    "a wrong hash",
    (bytes, ...rest) => sendRange(Buffer.from(bytes).fill(7, 9000, 9001), ...rest),
    /SHA-256.*Try again/,
  ],
  ["bytes without end", (bytes, _request, response) => response.write(Buffer.alloc(2 * bytes.length)), /SHA-256/],
  ["401", refuse(401), /HTTP 401.*private or gated.*HF_TOKEN/],
  ["403", refuse(403), /HTTP 403.*gated, or blocked.*Accept its terms/],
  ["404", refuse(404), /HTTP 404.*not there.*Check the name/],
  ["429 with a long Retry-After", refuse(429, { "retry-after": 600 }), /HTTP 429.*Try again in 10 min/],
  ["a stall", () => {}, /stalled: nothing came for 0.5 s.*try again/],
])("%s ends in cause and remedy, installs nothing, and the next pull works", async (_, send, message) => {
  const { repository, sandbox, expectRefused, expectInstalled } = await setUp();
  if (/stalled/.test(message.source)) sandbox.env.HF_HUB_DOWNLOAD_TIMEOUT = "0.5";
  repository.send = send;
  await expectRefused(message);
  repository.send = sendRange;
  await expectInstalled();
});

test("a short Retry-After is waited out, and a stall in mid-file is resumed", async () => {
  const { repository, expectInstalled } = await setUp({ env: { HF_HUB_DOWNLOAD_TIMEOUT: "1" } });
  const arrivals = [];
  const send = inTurn(refuse(429, { "retry-after": 2 }), (...args) => sendRange(...args, { limit: PIECE }), sendRange);
  repository.send = (...args) => {
    arrivals.push(performance.now());
    send(...args);
  };
  await expectInstalled();
  expect(arrivals[1] - arrivals[0]).toBeGreaterThan(1900);
  expect(repository.downloads.at(-1).range).toBe(`bytes=${PIECE}-`);
});

test("too little space is found before a byte is fetched, and a disk that fills is named", async () => {
  const { repository, sandbox, expectRefused, expectInstalled } = await setUp();
  repository.listed = { size: 2 ** 50 };
  await expectRefused(/needs .* of disk space.* is free.*models.directory/);
  expect(repository.downloads).toEqual([]);

  repository.listed = {};
  // With no listener of the program's own, the limit's signal would end it before the write could fail.
  const NODE_OPTIONS = `--require ${sandbox.writeFile("survive.cjs", 'process.on("SIGXFSZ", () => {})')}`;
  const printed = await inBash(sandbox, `ulimit -f ${PIECE / 1024}; pilotlight models pull ${NAME}`, { NODE_OPTIONS });
  expect(printed).toMatch(/file too large.*Make room/);
  await expectInstalled();
  expect(repository.downloads.at(-1).range).toBe(`bytes=${PIECE}-`);
});

test("a download that cannot be loaded is an error each time, is listed as such, and can be removed", async () => {
  const forked = Buffer.from(tinyModel.toString("latin1").replaceAll("qwen2", "nope2"), "latin1");
  const { sandbox, stored, pull } = await setUp({ files: { [FILE]: forked } });
  for (const { code, stdout, stderr } of [await pull(), await pull()]) {
    expect([code, stdout, stderr]).toEqual([1, "", expect.stringMatching(/cannot be used.*nope2.*remove tiny-Q8_0/)]);
  }
  expect((await sandbox.cli("models", "list")).stdout).toMatch(/tiny-Q8_0 .* unusable/);
  await sandbox.cli("models", "remove", "tiny-Q8_0");
  expect(stored("**/*.gguf")).toEqual([]);
});

test("two pulls at once have one writer", async () => {
  const { repository, start, expectInstalled } = await setUp();
  const asked = new Promise((resolve) => (repository.send = (...args) => resolve(args)));
  const first = start();
  const held = await asked;
  const second = start();
  expect(String(await once(second.stderr, "data"))).toMatch(/waiting for another download/);
  sendRange(...held);
  expect(await Promise.all([first, second].map(async (child) => (await once(child, "exit"))[0]))).toEqual([0, 0]);
  await expectInstalled();
  expect(repository.downloads).toHaveLength(1);
});

test("killed at any moment, a pull leaves a whole model or none, and the next one finishes", async () => {
  const { repository, sandbox, stored, start, expectInstalled } = await setUp();
  const random = seeded(1);
  // Some rounds die in mid-file, and the others while hashing, renaming or checking.
  for (let round = 0; round < 12; round++) {
    const child = start();
    const kill = () => setTimeout(() => child.kill("SIGKILL"), random.int(0, 10 * round));
    repository.send = (bytes, request, response) => {
      sendRange(bytes, request, response, { limit: round < 4 ? random.int(1, PIECE) : undefined });
      kill();
    };
    await once(child, "exit");
    for (const path of stored("**/*.gguf")) {
      expect(sha256(readFileSync(path))).toBe(sha256(model));
      rmSync(path);
    }
    // As if the ten seconds had passed after which a dead holder's lock is taken over.
    const locks = globSync("partial/*.lock", { cwd: sandbox.home.models, absolute: true, onlyDirectories: true });
    for (const lock of locks) utimesSync(lock, 0, 0);
  }
  repository.send = sendRange;
  await expectInstalled();
});

test("an interrupted pull is listed, and can be removed", async () => {
  const { repository, sandbox, stored, start } = await setUp();
  repository.send = (...args) => sendRange(...args, { limit: PIECE });
  const child = start();
  const partials = async () => (await listModels(sandbox)).filter(({ partialBytes }) => partialBytes > 0);
  await expect
    .poll(partials)
    .toMatchObject([{ name: `owner/repository:${FILE}`, partialBytes: PIECE, installed: false }]);
  expect(await installedModels(sandbox, "--all")).toEqual([]);
  child.kill("SIGINT");
  expect(await once(child, "exit")).toEqual([1, null]);

  expect((await sandbox.cli("models", "remove", `owner/repository:${FILE}`)).stdout).toMatch(/Deleted the unfinished/);
  expect([await partials(), stored("partial/**")]).toEqual([[], []]);
});

test.each(["../../../x-Q8_0.gguf", "/tmp/x-Q8_0.gguf", "a\\..\\..\\x-Q8_0.gguf", "C:x-Q8_0.gguf"])(
  "the file name %s is refused",
  async (name) => {
    const { repository, expectRefused } = await setUp({ files: { [name]: model } });
    await expectRefused(/could point outside the model store/);
    expect(repository.downloads).toEqual([]);
  },
);

test("the token goes to the hub, and not along a redirect", async () => {
  const { repository, expectInstalled } = await setUp({ env: { HF_TOKEN: "hf_secret" } });
  const seen = [];
  const storage = await mockHub((request, response) => {
    seen.push(request.headers.authorization);
    sendRange(model, request, response);
  });
  repository.send = refuse(302, { location: `${storage.url}/blob` });
  await expectInstalled();
  expect([repository.downloads[0].authorization, seen]).toEqual(["Bearer hf_secret", [undefined]]);
});

test("a download goes through a proxy, trusting a private authority only when told to", async (context) => {
  need(context, which.sync("openssl", { nothrow: true }), "needs openssl");
  const { folder } = cleanUser();
  const openssl = (words) => execFileSync("openssl", words.split(" "), { cwd: folder, stdio: "ignore" });
  const request = "req -x509 -newkey rsa:2048 -nodes -days 1";
  openssl(`${request} -subj /CN=authority -keyout ca.key -out ca.pem`);
  openssl(
    `${request} -subj /CN=hub.test -addext subjectAltName=DNS:hub.test -CA ca.pem -CAkey ca.key -keyout key -out cert`,
  );
  const certificate = { key: readFileSync(join(folder, "key")), cert: readFileSync(join(folder, "cert")) };

  // The name resolves nowhere, so only the proxy can reach it.
  const proxy = await mockHub((_, response) => response.writeHead(405).end());
  const env = { HF_ENDPOINT: "https://hub.test", HTTPS_PROXY: proxy.url };
  const { hub, sandbox, expectRefused, expectInstalled } = await setUp({ certificate, env });
  proxy.server.on("connect", (_, socket) => {
    const upstream = createConnection(hub.server.address().port, "127.0.0.1").on("error", () => socket.destroy());
    socket.on("error", () => upstream.destroy()).write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(upstream).pipe(socket);
  });

  await expectRefused(/certificate.*NODE_EXTRA_CA_CERTS/);
  sandbox.env.SSL_CERT_FILE = join(folder, "ca.pem");
  await expectInstalled();
});

test("a repository's quantisations are listed with their fit, and a vague request names them", async () => {
  const files = {
    [FILE]: model,
    "tiny-Q4_K_M.gguf": otherModel,
    "mmproj-F16.gguf": model,
    "README.md": Buffer.from("#"),
  };
  const { repository, sandbox } = await setUp({ files });
  const offers = async () => JSON.parse((await sandbox.cli("models", "files", "owner/repository", "--json")).stdout);
  expect((await offers()).map(({ quantisation, fit }) => `${quantisation} ${fit}`).sort()).toEqual([
    "Q4_K_M cpu",
    "Q8_0 cpu",
  ]);
  expectOneMessage(await sandbox.cli("models", "pull", "owner/repository"), /could mean 2 files.*tiny-Q4_K_M.gguf/);
  expectOneMessage(await sandbox.cli("models", "pull", "owner/other"), /HTTP 404/);
  repository.listed = { size: 2 ** 44 };
  expect(await offers()).toMatchObject([{ fit: "no" }, { fit: "no" }]);
});
