import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { create } from "tar";
import { describe, expect, test, vi } from "vitest";
import { ZipFile } from "yazl";
import { Sandbox } from "../../scripts/lib/sandbox";
import { distFolder } from "../../scripts/paths";
import { cudaLibraryIn } from "../../service/engine/compute-backends";
import { installCuda } from "../../service/models/download/cuda";
import { HAS_CUDA_DOWNLOAD } from "../../service/models/download/cuda-support";
import { nvidiaSmi, pathWith } from "../support/fake-programs";
import { faultyLlama } from "../support/faulty-llama";
import { sendRange, sha256 } from "../support/mock-hub";
import { needSoftwareVulkan } from "../support/needs";
import { userOfRegistry } from "../support/registry";

const TARBALL = "/mirror/@scope/cuda/-/cuda-1.tgz";
const WITH_CARD = () => ({ PATH: pathWith(nvidiaSmi("580.65.06")) });

/** A back end and a wheel of the same layout as the real ones. */
async function smallArchives(user) {
  user.write("package/bins/libggml-cuda.so", "the back end");
  user.write("package/bins/other.node", "unwanted");
  const zip = new ZipFile();
  for (const name of ["libcudart.so.13", "unwanted.a"]) zip.addBuffer(Buffer.from(name), `nvidia/lib/${name}`);
  zip.end();
  const [tarball, wheel] = [
    create({ cwd: user.folder, gzip: true, sync: true }, ["package"]).read(),
    await buffer(zip.outputStream),
  ];
  const pinned = (name, content) => ({ name, content, bytes: content.length, sha256: sha256(content) });
  return [
    {
      ...pinned("cuda-1.tgz", tarball),
      package: { registry: "npm", name: "@scope/cuda", version: "1" },
      entries: { "package/bins/libggml-cuda.so": "libggml-cuda.untried.so" },
    },
    {
      ...pinned("runtime-1.whl", wheel),
      package: { registry: "pip", name: "runtime", version: "1" },
      entries: { "nvidia/lib/libcudart.so.13": "libcudart.so.13" },
    },
  ];
}

describe.runIf(HAS_CUDA_DOWNLOAD)("CUDA", () => {
  test.each([
    ["580.65.06", "8.9", null],
    ["590.48.01", "9.0", null],
    ["580.65.06", "9.0", /580.65.06.*needs 590/],
    ["580.65.06", "7.5", /needs 590/],
    ["595.71.05", "6.1", /capability 6.1.*7.5 or later/],
    ["550.120", "8.9", /550.120.*580 or later/],
    ["470.57.02", "", /470.57.02.*580 or later/],
    ["has failed", "8.9", /No NVIDIA driver/],
  ])(
    "with driver %s and compute capability %j, what stands in its way is %s",
    async (version, capability, obstacle) => {
      const user = await userOfRegistry((_, response) => response.writeHead(404).end());
      await using sandbox = new Sandbox({}, { ...user.env, PATH: pathWith(nvidiaSmi(version, capability)) });
      expect(JSON.parse((await sandbox.cli("cuda", "status", "--json")).stdout)).toMatchObject({
        isOffered: !obstacle,
        obstacle: obstacle && expect.stringMatching(obstacle),
      });
      if (!obstacle) return;
      expect(await sandbox.cli("cuda", "install")).toMatchObject({ code: 1, stderr: expect.stringMatching(obstacle) });
      expect(user.requests).toEqual([]);
    },
  );

  test.each([
    ["", "Tesla P40", false],
    ["nvidia rtx 4070", "NVIDIA RTX 4070", true],
    ["0000:0a:00.0", "NVIDIA RTX 4070", true],
  ])("with two cards and engine.device at %j, the %s is judged", async (device, card, isOffered) => {
    const rows = [
      "NVIDIA RTX 4070, 580.65, 12282, 00000000:0A:00.0, 8.9",
      "Tesla P40, 580.65, 24576, 00000000:01:00.0, 6.1",
    ];
    const PATH = pathWith({ "nvidia-smi": rows.map((row) => `echo "${row}"`).join("\n") });
    await using sandbox = new Sandbox({ "engine.device": device }, { PATH });
    expect(JSON.parse((await sandbox.cli("cuda", "status", "--json")).stdout)).toMatchObject({ card, isOffered });
  });

  test("comes with NVIDIA's libraries from the user's registries, and is installed only once it has computed", async () => {
    const user = await userOfRegistry((request, response) => {
      if (request.url === "/simple/runtime/") return response.end('<a href="../../files/runtime-1.whl#sha256=0">');
      const { content } = archives.find(({ name }) => request.url.endsWith(name));
      sendRange(
        content,
        request,
        response,
        request.url === TARBALL ? { limit: 150, thenDo: () => response.destroy() } : {},
      );
    });
    const archives = await smallArchives(user);
    user.become();
    await using sandbox = new Sandbox();
    const path = cudaLibraryIn(sandbox.home);

    await expect(installCuda(sandbox.home, { tryOut: vi.fn().mockRejectedValue("no kernel") }, archives)).rejects.toBe(
      "no kernel",
    );
    expect(existsSync(path)).toBe(false);
    expect(
      await installCuda(sandbox.home, { tryOut: async (library) => readFileSync(library, "utf8") }, archives),
    ).toBe("the back end");
    expect(user.requests.map(({ url, range, authorization }) => [url, range, authorization])).toEqual([
      [TARBALL, undefined, undefined],
      [TARBALL, "bytes=150-", undefined],
      ["/simple/runtime/", undefined, undefined],
      ["/files/runtime-1.whl", undefined, undefined],
    ]);
    const folder = dirname(dirname(path));
    const contents = () => readdirSync(folder, { recursive: true }).sort();
    expect(contents().filter((name) => !name.includes("receipts"))).toEqual(
      ["", "/libcudart.so.13", "/libggml-cuda.so"].map((name) => `3.22.3${name}`),
    );
    expect((await sandbox.cli("doctor")).stdout).toMatch(/Back end cuda .*libggml-cuda.so: file too short/);
    mkdirSync(`${dirname(path)}.partial`);
    const own = ["3.22.3.partial/cuda-1.tgz", "3.22.3/libcublas.so.13", "notes.txt"];
    for (const name of own) writeFileSync(join(folder, name), "mine");
    expect((await sandbox.cli("cuda", "remove")).stdout).toMatch(/^Deleted CUDA support. Kept .*notes.txt/);
    expect(contents()).toEqual(["3.22.3", "3.22.3.partial", ...own]);

    // A back end that the user built is not replaced either.
    writeFileSync(path, "mine");
    const files = archives.map(({ name, content }) => user.write(name, content));
    const tryOut = async (library) => (library === path ? Promise.reject("no kernel") : "a card");
    await expect(installCuda(sandbox.home, { files, tryOut }, archives)).rejects.toThrow(`${path} is in the way`);
    await sandbox.cli("cuda", "remove");
    expect([path, join(folder, own[0])].map((each) => readFileSync(each, "utf8"))).toEqual(["mine", "mine"]);
  });

  // With no card here, the Vulkan back end takes the place of the downloaded one.
  test("its trial really computes, and one that was installed earlier and works needs no download", async (context) => {
    const user = await userOfRegistry((_, response) => response.writeHead(404).end());
    await using sandbox = new Sandbox({}, { ...user.env, ...WITH_CARD(), ...needSoftwareVulkan(context) });
    mkdirSync(dirname(cudaLibraryIn(sandbox.home)), { recursive: true });
    copyFileSync(join(distFolder, "native/vulkan/libggml-vulkan.so"), cudaLibraryIn(sandbox.home));
    expect((await sandbox.cli("cuda", "install")).stdout).toMatch(/installed, and computed on llvmpipe/);
    expect(user.requests).toEqual([]);

    Object.assign(sandbox.env, faultyLlama(sandbox).env);
    sandbox.writeFile("abort-compute", "");
    expect((await sandbox.cli("doctor")).stdout).toMatch(/Back end cuda .*cannot compute on the llvmpipe/);
  });

  test.each([
    ["another file", (_, response) => response.end("not it"), /does not match its SHA-256 hash.*npm's registry/],
    ["a refusal", (_, response) => response.writeHead(401).end(), /HTTP 401.*npm pack .*--file/],
  ])("is not installed from %s", async (_, handler, message) => {
    await using sandbox = new Sandbox({}, { ...(await userOfRegistry(handler)).env, ...WITH_CARD() });
    expect(await sandbox.cli("cuda", "install")).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
    expect(existsSync(cudaLibraryIn(sandbox.home))).toBe(false);
  });

  test("is not installed from a file with another hash", async () => {
    await using sandbox = new Sandbox();
    const { code, stderr } = await sandbox.cli("cuda", "install", "--file", sandbox.writeFile("cuda.tgz", "not it"));
    expect([code, stderr]).toEqual([1, expect.stringContaining("does not match the pinned SHA-256 hash")]);
  });
});
