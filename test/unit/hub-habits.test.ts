// The hub, its login and other programs' folders, as their own clients use them.
import { mkdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { parse } from "shell-quote";
import { describe, expect, test, vi } from "vitest";
import { secondsUntilRenewal } from "../../service/base/rate-limit";
import { Hub } from "../../service/models/download/hub";
import { listRepository } from "../../service/models/download/plan";
import { mockHub, Repository, sendRange, sha256 } from "../support/mock-hub";
import { userOfCommands, variant } from "../support/model-commands";

const LOGIN = ".cache/huggingface/token";

async function setUp(names = ["tiny-Q8_0.gguf"], env = {}) {
  const repository = new Repository(Object.fromEntries(names.map((name, index) => [name, variant(index)])));
  const user = userOfCommands((await mockHub(repository.handle)).url);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  return {
    user,
    repository,
    sent: () => repository.downloads.map(({ authorization }) => authorization),
    pulled: async (selector) => basename((await user.pull(`owner/repository:${selector}`)).path),
  };
}

const refuse = (status, headers) => (_bytes, _request, response) => response.writeHead(status, headers).end();

describe("the token", () => {
  test.each([
    ["the login's file", {}, LOGIN, "Bearer hf_file"],
    ["HF_HOME with a tilde", { HF_HOME: "~/hf" }, "hf/token", "Bearer hf_file"],
    ["XDG_CACHE_HOME", { XDG_CACHE_HOME: "~/xdg" }, "xdg/huggingface/token", "Bearer hf_file"],
    ["HF_TOKEN_PATH with a variable", { HF_TOKEN_PATH: "${HOME}/key", HF_HOME: "~/hf" }, "key", "Bearer hf_file"],
    ["HF_TOKEN before the file", { HF_TOKEN: "hf_own" }, LOGIN, "Bearer hf_own"],
    ["the older variable", { HF_TOKEN: "", HUGGING_FACE_HUB_TOKEN: "hf_old" }, LOGIN, "Bearer hf_old"],
    ["no file, if the user says so", { HF_HUB_DISABLE_IMPLICIT_TOKEN: "1" }, LOGIN, undefined],
  ])("comes from %s", async (_, env, file, authorization) => {
    const { user, sent } = await setUp(undefined, env);
    user.write(file, "\ufeffhf_file\r\n");
    await user.pull("owner/repository");
    expect(sent()).toEqual([authorization]);
  });

  test("of the login does not follow a redirect to another host", async () => {
    const { user, repository, sent } = await setUp();
    user.write(LOGIN, "hf_file");
    const storage = new Repository(repository.files);
    const { url } = await mockHub(storage.handle);
    repository.send = (_bytes, request, response) => response.writeHead(302, { location: url + request.url }).end();
    await user.pull("owner/repository");
    expect([sent(), storage.downloads.map(({ authorization }) => authorization)]).toEqual([
      ["Bearer hf_file"],
      [undefined],
    ]);
  });

  test.each([
    ["has expired", "hf_secret", /did not accept the token in .*token\. .*hf auth login/],
    ["has two lines", "hf_secret\nhf_secret", /token cannot be read as one token/],
    ["is UTF-16", Buffer.from("\ufeffhf_secret", "utf16le"), /token cannot be read as one token in UTF-8/],
  ])("of a login that %s is named for a gated model, and is no obstacle to a public one", async (_, text, message) => {
    const { user, repository } = await setUp();
    user.write(LOGIN, text);
    repository.send = refuse(401);
    const { error } = await user.pull("owner/repository");
    expect(error.message).toMatch(message);
    expect(error.message).not.toContain("secret");

    repository.send = (...args) => (args[1].headers.authorization ? refuse(401) : sendRange)(...args);
    expect((await user.pull("owner/repository")).message).toMatch(/^Installed/);
  });
});

describe("a rate limit", () => {
  test.each([
    ['"api";r=0;t=55', 55],
    ['"resolvers"; t=7; r=0', 7],
    ['"api";r=10;t=280', undefined],
    ['"minute";r=0;t=20, "day";r=3;t=9000, "hour";r=0;t=90', 90],
    ["soon", undefined],
  ])("of %s ends after %s s", (header, seconds) => expect(secondsUntilRenewal(header)).toBe(seconds));

  test("is waited out, for as long as the hub's window lasts", async () => {
    const { url } = await mockHub((_, response) => response.writeHead(429, { ratelimit: '"api";r=0;t=299' }).end());
    const stop = new AbortController();
    await using hub = new Hub({ HF_ENDPOINT: url, HF_TOKEN: "hf_own" }, stop.signal);
    const onWait = (seconds) => stop.abort(new Error(`waiting for ${seconds} s`));
    await expect(listRepository(hub, "owner/repository", { signal: stop.signal, onWait })).rejects.toThrow(
      "waiting for 299 s",
    );
  });

  test("that lasts longer ends the pull, with the time and the way to a higher limit", async () => {
    const { user, repository } = await setUp();
    repository.send = refuse(429, { ratelimit: '"resolvers";r=0;t=900' });
    expect((await user.pull("owner/repository")).error.remedy).toMatch(/^Try again in 15 min\. .*hf auth login/);
    expect(repository.downloads).toHaveLength(1);
  });
});

describe("a quantisation", () => {
  test("means the model and not its sidecars, which only their own names fetch", async () => {
    const { user, pulled } = await setUp(["MTP/mtp-tiny-Q8_0.gguf", "eagle3-tiny-Q8_0.gguf", "tiny-MTP-Q8_0.gguf"]);
    expect(await pulled("mtp-tiny-Q8_0")).toBe("mtp-tiny-Q8_0.gguf");
    expect(await pulled("Q8_0")).toBe("tiny-MTP-Q8_0.gguf");
    expect((await user.pull("owner/repository")).path).toMatch(/tiny-MTP-Q8_0.gguf$/);
  });

  test("may leave out UD-, to pull, choose and remove", async () => {
    const { user, repository, pulled } = await setUp(["tiny-Q4_K_M.gguf", "tiny-UD-Q4_K_XL.gguf"]);
    expect([await pulled("Q4_K_XL"), await pulled("q4_k_xl")]).toEqual(Array(2).fill("tiny-UD-Q4_K_XL.gguf"));
    expect(repository.downloads).toHaveLength(1);
    expect((await user.use("owner/repository:Q4_K_XL")).message).toMatch(/^tiny-UD-Q4_K_XL is/);
    expect((await user.remove("owner/repository:Q4_K_XL")).message).toMatch(/^Deleted tiny-UD-Q4_K_XL/);
  });

  test("means the file of exactly that name, though the UD- one is here", async () => {
    const { user, pulled } = await setUp(["tiny-UD-Q4_K_M.gguf", "tiny-Q4_K_M.gguf"]);
    expect([await pulled("UD-Q4_K_M"), await pulled("Q4_K_M")]).toEqual(["tiny-UD-Q4_K_M.gguf", "tiny-Q4_K_M.gguf"]);
    expect((await user.remove("owner/repository:Q4_K_M")).message).toMatch(/^Deleted tiny-Q4_K_M/);
  });

  test("removes the finished file of that name before an unfinished UD- one", async () => {
    const { user, repository, pulled } = await setUp(["tiny-UD-Q4_K_M.gguf", "tiny-Q4_K_M.gguf"]);
    await pulled("Q4_K_M");
    repository.send = (bytes, request, response) => {
      repository.send = refuse(403);
      sendRange(bytes, request, response, { limit: 1000, thenDo: () => response.socket.end() });
    };
    await user.pull("owner/repository:UD-Q4_K_M");
    expect((await user.remove("owner/repository:Q4_K_M")).message).toMatch(/^Deleted tiny-Q4_K_M/);
    expect((await user.remove("owner/repository:Q4_K_M")).message).toMatch(/^Deleted the unfinished .*UD-Q4_K_M/);
  });
});

test("models are found by a tilde in HF_HOME and quotes in OLLAMA_MODELS, and sidecars are not offered", async () => {
  const { user } = await setUp(undefined, { HF_HOME: "~/hf" });
  vi.stubEnv("OLLAMA_MODELS", ` "${join(user.folder, "my models")}" `);
  for (const name of ["cached", "mtp-cached"]) user.write(`hf/hub/models--a--b/snapshots/1/${name}.gguf`, variant(1));
  const layers = [{ mediaType: "application/vnd.ollama.image.model", digest: `sha256:${sha256(variant(2))}` }];
  user.write("my models/manifests/registry.ollama.ai/library/coder/1b", JSON.stringify({ layers }));
  user.write(`my models/blobs/sha256-${sha256(variant(2))}`, variant(2));
  expect((await user.list()).filter(({ installed }) => installed).map(({ name }) => name)).toEqual([
    "cached",
    "coder:1b",
  ]);
});

describe("safetensors", () => {
  /** After the one that installs the script's needs. */
  const commandsOf = ({ error }) =>
    [...error.remedy.matchAll(/`(.*?)`/g)].slice(1).map(([, command]) => parse(command));
  const converting = (folder, output) => [
    ["python", "convert_hf_to_gguf.py", folder, "--outtype", "q8_0", "--outfile", output],
    ["pilotlight", "models", "add", output],
  ];

  test.each(["owner/repository", "owner/repository:Q8_0"])("in %s are answered with the commands", async (name) => {
    const { user, repository } = await setUp(["config.json", "model-00001-of-00002.safetensors"]);
    expect(commandsOf(await user.pull(name))).toEqual([
      ["hf", "download", "owner/repository", "--local-dir", "models/repository"],
      ...converting("models/repository", "repository-Q8_0.gguf"),
    ]);
    expect(repository.downloads).toEqual([]);
  });

  test("on disk are too, given as a folder, a file, or a folder above", async () => {
    const { user } = await setUp();
    const folder = dirname(user.write("runs/Ada's $tuned/config.json", "{}"));
    const file = user.write("runs/Ada's $tuned/model.safetensors", "weights");
    user.write("runs/Ada's $tuned/checkpoint-1/model.safetensors", "weights");
    for (const outcome of [user.add(folder), user.add(file), user.add(dirname(folder)), user.use(folder)]) {
      expect(commandsOf(await outcome)).toEqual(converting(folder, "Ada_s_tuned-Q8_0.gguf"));
    }
  });

  test("in the hub's cache are named for their repository", async () => {
    const { user } = await setUp();
    const folder = dirname(user.write("models--owner--tiny/snapshots/c0ffee/config.json", "{}"));
    user.write("models--owner--tiny/snapshots/c0ffee/model.safetensors", "weights");
    expect(commandsOf(await user.add("~/models--owner--tiny"))).toEqual(converting(folder, "tiny-Q8_0.gguf"));
  });

  test("that the script cannot convert get no command, nor does a folder with none", async () => {
    const { user } = await setUp(["adapter_config.json", "adapter_model.safetensors"]);
    expect((await user.pull("owner/repository")).error.remedy).toMatch(/^It is a LoRA adapter/);
    expect((await user.add(user.write("alone/model.safetensors", "weights"))).error.remedy).toMatch(/config.json/);
    mkdirSync(join(user.folder, "empty"));
    expect((await user.add("~/empty")).error.problem).toMatch(/has no model/);
  });
});
