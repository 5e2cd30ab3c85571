import { chmodSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { build } from "esbuild";
import { distFolder, root } from "../../scripts/paths";

/** The command, the service and the engine as another version would have them, in a folder that anyone can read. */
export async function buildVersion(version) {
  const folder = mkdtempSync(join(tmpdir(), `pilotlight-${version}-`));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  chmodSync(folder, 0o755);
  const setup = (bundler) =>
    bundler.onLoad({ filter: /base.version\.ts$/ }, () => ({ contents: `export const VERSION = "${version}";` }));
  await build({
    absWorkingDir: root,
    entryPoints: { cli: "service/cli/main.ts", service: "service/app/main.ts", worker: "service/engine/worker.ts" },
    outdir: folder,
    bundle: true,
    platform: "node",
    target: "node20",
    logLevel: "error",
    alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
    define: { "import.meta.url": "__filename" },
    plugins: [{ name: "version", setup }],
  });
  for (const name of ["native", "grammars"]) symlinkSync(join(distFolder, name), join(folder, name));
  return folder;
}
