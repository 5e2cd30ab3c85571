import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { TINY } from "../../scripts/lib/architectures";
import { bundledVocabulary, cutVocabulary, describeRandomModel } from "../../scripts/lib/random-model";
import { Sandbox } from "../../scripts/lib/sandbox";
import { llamaSource } from "../../scripts/paths";
import { writeGguf } from "../../service/models/gguf/gguf-writer";
import { cleanUser, installedModels } from "../support/clean-user";
import { expectOneMessage } from "../support/messages";
import { mockHub, Repository, sha256 } from "../support/mock-hub";
import { modelPath, SHORT_VOCABULARY } from "../support/models";

const model = readFileSync(modelPath("dense-short"));
const renamed = (from, to) => Buffer.from(model.toString("latin1").replaceAll(from, to), "latin1");
const QUICK = { "engine.threads": 1, "completion.maxTokens": 4 };
const complete = (sandbox) => sandbox.cli("complete", `${sandbox.writeFile("a.py", "total = ")}:1:9`);

/** The test model in two shards, as llama.cpp's gguf-split writes them. */
async function writeShards(stem) {
  const { metadata, tensors } = describeRandomModel({
    architecture: "dense",
    shape: TINY,
    vocabulary: cutVocabulary(await bundledVocabulary("starcoder"), SHORT_VOCABULARY),
  });
  const paths = [1, 2].map((number) => `${stem}-0000${number}-of-00002.gguf`);
  for (const [index, path] of paths.entries()) {
    const split = {
      "split.no": { uint16: index },
      "split.count": { uint16: 2 },
      "split.tensors.count": { int32: tensors.length },
    };
    await writeGguf(
      path,
      { ...(index === 0 && metadata), ...split },
      index === 0 ? tensors.slice(0, 5) : tensors.slice(5),
    );
  }
  return paths;
}

function addToOllama(user, name, bytes) {
  const layers = [{ mediaType: "application/vnd.ollama.image.model", digest: `sha256:${sha256(bytes)}` }];
  user.write(
    `.ollama/models/manifests/registry.ollama.ai/library/${name}`,
    JSON.stringify({ schemaVersion: 2, layers }),
  );
  return user.write(`.ollama/models/blobs/sha256-${sha256(bytes)}`, bytes);
}

test("other programs' models are offered if they load, used in place, and only forgotten", async () => {
  const user = cleanUser();
  const repository = ".cache/huggingface/hub/models--owner--repository";
  const link = join(user.folder, repository, "snapshots/abc/cached.gguf");
  mkdirSync(dirname(link), { recursive: true });
  symlinkSync(user.write(`${repository}/blobs/${sha256(model)}`, model), link);
  user.write(".cache/llama.cpp/flat.gguf", model);
  user.write(".lmstudio/models/owner/repository/studio.gguf", model);
  const blob = addToOllama(user, "coder/1b", model);
  // Its header is in order, and only the loader finds a tensor missing.
  addToOllama(user, "coder/latest", model);
  addToOllama(user, "forked/latest", renamed("blk.1.ffn_up.", "blk.1.ffn_pu."));
  await using sandbox = new Sandbox(QUICK, user.env);

  const offered = async () =>
    (await installedModels(sandbox, "--check")).map(({ name, source }) => `${source} ${name}`);
  expect(await offered()).toEqual(["huggingface cached", "llama.cpp flat", "ollama coder:1b", "lm-studio studio"]);
  expect((await sandbox.cli("models", "list", "--all")).stdout).toMatch(/forked:latest.*unusable.*ffn_up/);

  expect((await sandbox.cli("models", "use", "coder")).code).toBe(0);
  expect((await complete(sandbox)).code).toBe(0);
  expect(await sandbox.status()).toMatchObject({ model: { path: blob }, tier: "resident" });

  expect((await sandbox.cli("models", "remove", "coder:1b")).stdout).toMatch(/^Forgot coder:1b/);
  expect(existsSync(blob)).toBe(true);
  expect(await offered()).not.toContain("ollama coder:1b");
  await expect.poll(() => sandbox.status()).toMatchObject({ state: "no-model", enginePid: null });
});

test("paths with spaces, ~ and other scripts work, for a model and for the store", async () => {
  const user = cleanUser();
  const path = user.write("мои модели/模型 [v2] (1).gguf", model);
  const hub = await mockHub(new Repository({ "ü ber.gguf": model }).handle);
  await using sandbox = new Sandbox(
    { ...QUICK, "models.directory": "~/große Ablage" },
    { ...user.env, HF_ENDPOINT: hub.url },
  );

  expect((await sandbox.cli("models", "add", "~/мои модели")).stdout).toMatch(/Added 模型 \[v2\] \(1\), in place/);
  expect((await complete(sandbox)).code).toBe(0);
  expect((await sandbox.status()).model.path).toBe(path);

  await sandbox.cli("models", "pull", "owner/repository");
  const pulled = join(user.folder, "große Ablage/hub/owner/repository/ü ber.gguf");
  sandbox.configure({ "completion.model": "~/große Ablage/hub/owner/repository/ü ber.gguf" });
  expect((await complete(sandbox)).code).toBe(0);
  expect((await sandbox.status()).model.path).toBe(pulled);
  await sandbox.cli("models", "remove", "ü ber");
  expect([existsSync(pulled), existsSync(path)]).toEqual([false, true]);
});

test("a split model downloads, is listed once, and gives what the whole one gives", async () => {
  const user = cleanUser();
  const shards = await writeShards(join(user.folder, "split"));
  const files = Object.fromEntries(shards.map((path) => [`Q8_0/${basename(path)}`, readFileSync(path)]));
  const hub = await mockHub(new Repository(files).handle);
  await using sandbox = new Sandbox(QUICK, { ...user.env, HF_ENDPOINT: hub.url });

  await sandbox.cli("models", "pull", "owner/repository");
  expect(await installedModels(sandbox)).toMatchObject([{ name: "split", usedFor: ["completion"] }]);
  const { stdout } = await complete(sandbox);
  expect(stdout.trim()).not.toBe("");
  sandbox.configure({ "completion.model": modelPath("dense-short") });
  expect((await complete(sandbox)).stdout).toBe(stdout);
});

test("what is not a language model is refused by name, and changes no setting", async () => {
  const user = cleanUser();
  const headerOnly = async (name, metadata) => {
    await writeGguf(join(user.folder, name), metadata, []);
    return join(user.folder, name);
  };
  const [first, second] = await writeShards(join(user.folder, "half"));
  rmSync(second);
  const refusals = [
    [join(llamaSource, "models/ggml-vocab-bert-bge.gguf"), /is an embedding model/],
    [await headerOnly("e.gguf", { "general.architecture": "qwen3", "qwen3.pooling_type": 3 }), /is an embedding model/],
    [
      await headerOnly("l.gguf", {
        "general.architecture": "qwen2",
        "general.type": "adapter",
        "adapter.type": "lora",
      }),
      /is a LoRA adapter/,
    ],
    [await headerOnly("p.gguf", { "general.architecture": "clip" }), /is a vision projector/],
    [first, /shard half-00002-of-00002.gguf is missing/],
    [user.write("new.gguf", renamed("qwen2", "nope2")), /unknown model architecture.*nope2/],
  ];
  await using sandbox = new Sandbox(QUICK, user.env);
  const before = readFileSync(sandbox.home.settings, "utf8");
  for (const [path, pattern] of refusals) {
    for (const command of ["add", "use"]) expectOneMessage(await sandbox.cli("models", command, path), pattern);
  }
  expect([readFileSync(sandbox.home.settings, "utf8"), await installedModels(sandbox)]).toEqual([before, []]);
});

test("a file that has moved stays listed with the reason, and a newer release's library is left alone", async () => {
  const user = cleanUser();
  const path = user.write("mine.gguf", model);
  await using sandbox = new Sandbox(QUICK, user.env);
  await sandbox.cli("models", "add", path);
  renameSync(path, `${path}.away`);
  expect(await installedModels(sandbox)).toMatchObject([{ name: "mine", problem: { code: "model-missing" } }]);

  writeFileSync(sandbox.home.library, '{"version":2}');
  expectOneMessage(await sandbox.cli("models", "add", modelPath("dense-short")), /library.json .*newer Pilotlight/);
  expect(readFileSync(sandbox.home.library, "utf8")).toBe('{"version":2}');
});

test("with the model on disk, no command attempts a connection", async () => {
  const user = cleanUser();
  const attempts = user.write("attempts", "");
  const watcher = user.write(
    "watch.cjs",
    `const { Socket } = require("node:net");
     const { connect } = Socket.prototype;
     Socket.prototype.connect = function (...args) {
       if (!args.flat()[0].path) require("node:fs").appendFileSync(${JSON.stringify(attempts)}, "attempt\\n");
       return connect.apply(this, args);
     };`,
  );
  const hub = await mockHub(new Repository({ "one.gguf": model }).handle);
  await using sandbox = new Sandbox(QUICK, {
    ...user.env,
    HF_ENDPOINT: hub.url,
    NODE_OPTIONS: `--require "${watcher}"`,
  });
  await sandbox.cli("models", "pull", "owner/repository:one");
  expect(readFileSync(attempts, "utf8")).toMatch(/attempt/);

  writeFileSync(attempts, "");
  const commands = ["list", "recommend", "show", "use one", "load", "unload", "folder", "pull owner/repository:one"];
  for (const command of [...commands.map((each) => `models ${each}`), "doctor", "wake", "sleep", "status"]) {
    expect(await sandbox.cli(...command.split(" ")), command).toMatchObject({ code: 0 });
  }
  expect((await complete(sandbox)).code).toBe(0);
  expect(readFileSync(attempts, "utf8")).toBe("");
});
