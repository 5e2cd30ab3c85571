import { chmodSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { distFolder, root } from "../paths";

export async function bundle(): Promise<void> {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: {
      extension: "extension/main.ts",
      cli: "service/cli/main.ts",
      service: "service/server/main.ts",
      worker: "service/engine/worker.ts",
    },
    outdir: distFolder,
    bundle: true,
    platform: "node",
    target: "node20",
    external: ["vscode"],
    // jsonc-parser's CommonJS build hides its own imports from a bundler.
    alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
    metafile: true,
    logLevel: "warning",
  });
  chmodSync(join(distFolder, "cli.js"), 0o755);
  writeFileSync(join(distFolder, "THIRD-PARTY-NOTICES.txt"), noticesFor(Object.keys(metafile.inputs)));
}

/** Bundling drops the licence files that these packages ask to travel with their code. */
function noticesFor(inputs: string[]): string {
  const folders = inputs.flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []);
  return [...new Set([...folders, "node_modules/node-addon-api"])]
    .sort()
    .map((folder) => {
      const path = join(root, folder);
      const licence = readdirSync(path).find((name) => /^licen[cs]e/i.test(name));
      if (!licence) throw new Error(`${folder} has no licence file to ship.`);
      return `${folder.replace(/^.*node_modules\//, "")}\n\n${readFileSync(join(path, licence), "utf8").trim()}\n`;
    })
    .join(`\n${"-".repeat(80)}\n`);
}
