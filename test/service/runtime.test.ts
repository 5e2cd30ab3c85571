import { chmodSync, cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { create } from "tar";
import { expect, test } from "vitest";
import { HALF_BILLION } from "../../scripts/lib/architectures";
import { bundledVocabulary, cutVocabulary, writeRandomModel } from "../../scripts/lib/random-model";
import { Sandbox } from "../../scripts/lib/sandbox";
import { distFolder } from "../../scripts/paths";
import { ownNodeIn } from "../../service/engine/runtime";
import { installNode, nodeArchiveFor } from "../../service/models/download/node-runtime";
import { asElectron, pathWith } from "../support/fake-programs";
import { sha256 } from "../support/mock-hub";
import { onCpu, SHORT_VOCABULARY } from "../support/models";
import { userOfRegistry } from "../support/registry";
import { inBash } from "../support/shell";

test("under Electron, a model that needs 2 GiB in one piece is refused, and a downloaded Node is then used", async () => {
  const user = await userOfRegistry((_, response) => response.end(tarball));
  await using sandbox = new Sandbox({ ...onCpu(), "engine.contextTokens": 262_144 }, asElectron());
  const shape = { ...HALF_BILLION, layers: 3, kvHeads: HALF_BILLION.heads, feedForward: 64 };
  const vocabulary = cutVocabulary(await bundledVocabulary("starcoder"), SHORT_VOCABULARY);
  const model = join(sandbox.home.folder, "wide.gguf");
  sandbox.configure({
    "completion.model": await writeRandomModel(model, { architecture: "dense", shape, vocabulary }),
  });
  const client = await sandbox.connect();
  await expect(client.wake()).rejects.toMatchObject({
    message: expect.stringMatching(/wide needs 2.6 GiB of memory in one piece.*runtime install/),
    data: { code: "runtime-unsuitable" },
  });
  sandbox.configure({ "engine.contextTokens": 512 });
  expect(await client.wake()).toMatchObject({ state: "ready", warnings: [] });

  // It is in the place of the real one, which is 50 MiB.
  const started = join(sandbox.home.folder, "started");
  writeFileSync(user.write("package/bin/node", ""), `#!/bin/sh\n: >${started}\nexec ${process.execPath} "$@"\n`);
  chmodSync(join(user.folder, "package/bin/node"), 0o755);
  const tarball = create({ cwd: user.folder, gzip: true, sync: true }, ["package"]).read();
  user.become();
  await installNode(
    sandbox.home,
    {},
    { ...nodeArchiveFor(sandbox.home), bytes: tarball.length, sha256: sha256(tarball) },
  );
  expect(user.requests[0].url).toMatch(/^\/mirror\/node-linux-\w+\/-\/node-linux-\w+-22[\d.]+tgz$/);
  await client.sleep("released");
  await client.wake();
  expect(existsSync(started)).toBe(true);

  await client.sleep("released");
  writeFileSync(ownNodeIn(sandbox.home), "");
  await expect(client.wake()).rejects.toThrow(/own Node.*does not start.*runtime install/);
  Object.assign(sandbox.env, user.env);
  expect((await sandbox.cli("runtime", "install")).stderr).toMatch(/node is in the way/);
  expect((await sandbox.cli("runtime", "remove")).stdout).toMatch(/^Nothing was deleted. Kept .*node\./);

  cpSync(join(user.folder, "package/bin/node"), ownNodeIn(sandbox.home));
  await sandbox.cli("runtime", "remove");
  expect(existsSync(join(sandbox.home.folder, "runtime"))).toBe(false);
});

test("a Node with another hash is not installed", async () => {
  await using sandbox = new Sandbox({}, (await userOfRegistry((_, response) => response.end("not it"))).env);
  expect((await sandbox.cli("runtime", "install")).stderr).toMatch(/does not match its SHA-256 hash/);
  expect(existsSync(ownNodeIn(sandbox.home))).toBe(false);
});

test.each([
  ["a snap's", "2.39", /needs GLIBC_9.99, and the runtime .* brings older libraries.*runtime install/],
  ["the system's", "2.31", /needs GLIBC_9.99, and this system's libraries are older.*Ubuntu 22.04/],
])("when %s C library is too old, the message says which", async (_, systemVersion, message) => {
  await using sandbox = new Sandbox(onCpu(), { PATH: pathWith({ getconf: `echo glibc ${systemVersion}` }) });
  const build = join(sandbox.home.folder, "dist");
  cpSync(distFolder, build, { recursive: true, filter: (path) => !/libggml-(cpu-|vulkan.so)/.test(path) });
  const library = join(build, "native", "libggml-base.so");
  writeFileSync(library, readFileSync(library, "latin1").replace(/GLIBC_2\.\d\d\0/, "GLIBC_9.99\0"), "latin1");
  expect(await inBash(sandbox, "dist/pilotlight wake")).toMatch(message);
});
