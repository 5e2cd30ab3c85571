// `npm run gpu-kit`: a folder to carry to a machine that has a GPU and nothing else.
import { copyFileSync, cpSync, existsSync, mkdirSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { build } from "esbuild";
import { create } from "tar";
import { benchmarkData, buildFolder, distFolder, llamaSource, root } from "../../scripts/paths";
import { run } from "../../scripts/run";
import { formatBytes } from "../../service/base/bytes";
import { REPETITIVE_CODE } from "../speculation";
import { TRACE_FILES } from "../../scripts/lib/traces";

const KIT_BYTES_MAX = 60 * 2 ** 20;
const LOADER = "/usr/lib/x86_64-linux-gnu/libvulkan.so.1";
/** Of the CPU's variants, the oldest and the commonest will do. */
const LEFT_OUT =
  /^((extension|validation|language-client)\.js|webview|tree-sitter-(?!python|typescript).*|libggml-cpu-(?!x64|haswell).*)$/;

run(async () => {
  const kit = join(buildFolder, "gpu-kit");
  const payload = join(buildFolder, "gpu-kit-payload");
  for (const folder of [kit, payload]) {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder);
  }

  // One folder down, like scripts/, so that scripts/paths.ts finds dist/ there too.
  const outfile = join(payload, "kit", "main.js");
  await build({ entryPoints: [join(__dirname, "main.ts")], outfile, bundle: true, platform: "node", target: "node20" });
  cpSync(distFolder, join(payload, "dist"), { recursive: true, filter: (path) => !LEFT_OUT.test(basename(path)) });
  copyFileSync(process.execPath, join(payload, "node"));
  copyFileSync(join(llamaSource, "models", "ggml-vocab-qwen2.gguf"), join(payload, "vocabulary.gguf"));
  const optional = {
    "loader/libvulkan.so.1": LOADER,
    "LICENSE-node.txt": join(dirname(process.execPath), "..", "LICENSE"),
    [REPETITIVE_CODE]: join(root, REPETITIVE_CODE),
    "LICENSE-undici.txt": join(root, "node_modules", "undici", "LICENSE"),
    ...Object.fromEntries(TRACE_FILES.map((name) => [`traces/${name}`, join(benchmarkData, name)])),
  };
  for (const [name, source] of Object.entries(optional)) {
    if (existsSync(source)) cpSync(source, join(payload, name), { dereference: true });
  }

  const file = join(kit, "payload.tar.gz");
  await create({ file, cwd: payload, gzip: { level: 9 }, portable: true }, ["."]);
  rmSync(payload, { recursive: true });
  copyFileSync(join(__dirname, "run.sh"), join(kit, "run.sh"));
  const { size } = statSync(file);
  if (size > KIT_BYTES_MAX) {
    throw new Error(`The kit is ${formatBytes(size)}, over its limit of ${formatBytes(KIT_BYTES_MAX)}.`);
  }
  console.log(`Packed ${relative(root, kit)} (${formatBytes(size)}). Copy the folder, and run its run.sh.`);
});
