import { chmodSync, cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build, type BuildOptions, type Plugin } from "esbuild";
import { shellScriptFor } from "../../service/client/shell-script";
import { LANGUAGES } from "../../service/syntax/languages";
import { distFolder, grammarSource, root, target } from "../paths";
import { noticesFor } from "./notices";

/** The hub's client imports a chunker for uploads, which we never make. This lets the bundler leave it out. */
const withoutUploads: Plugin = {
  name: "without-uploads",
  setup: (bundler) =>
    bundler.onResolve({ filter: /^@huggingface\/xetchunk-wasm$/ }, () => ({ external: true, sideEffects: false })),
};

/**
 * Libraries that get a file of their own. V8 parses and holds all of a file, though only a team server needs the first,
 * and activation does not wait for the second. The third must be one copy for both the second and the extension. Only
 * `pilotlight serve` needs the last two.
 */
const APART = {
  undici: "undici",
  "language-client": "vscode-languageclient/node",
  lsp: "vscode-languageserver-protocol/node",
  fastify: "fastify",
  ajv: "ajv/dist/2020",
};

/** Those, and the extension's validation. */
const librariesApart: Plugin = {
  name: "libraries-apart",
  setup: (bundler) => {
    bundler.onResolve({ filter: /^\.\/validation$/ }, ({ importer }) =>
      importer.startsWith(join(root, "extension")) ? { path: "./validation.js", external: true } : undefined,
    );
    for (const [file, library] of Object.entries(APART)) {
      const filter = new RegExp(`^${library.replace("/node", "(/node)?")}$`);
      bundler.onResolve({ filter }, ({ kind }) =>
        kind === "entry-point" ? undefined : { path: `./${file}.js`, external: true },
      );
    }
  },
};

/** So that a file of ours is loaded by `require` even when it is loaded late. Tree-sitter's loader would not survive it. */
const LATE_BY_REQUIRE = { "dynamic-import": false };

/** Its loader looks for it beside the bundle. */
const SQLITE = "node-sqlite3-wasm.wasm";

const FOR_NODE = {
  absWorkingDir: root,
  outdir: distFolder,
  bundle: true,
  platform: "node",
  target: "node20",
  external: ["vscode"],
  // jsonc-parser's CommonJS build hides its own imports from a bundler.
  alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
  // For a dependency's createRequire, which takes a path as well.
  define: { "import.meta.url": "__filename" },
  plugins: [withoutUploads, librariesApart],
  metafile: true,
  logLevel: "warning",
} satisfies BuildOptions;

export async function bundle(): Promise<void> {
  // Less text starts sooner and takes less memory.
  const editorSide = await build({
    ...FOR_NODE,
    entryPoints: { extension: "extension/main.ts", validation: "extension/chat/validation.ts", ...APART },
    minify: true,
    supported: LATE_BY_REQUIRE,
  });
  // These keep their names, for the stack traces in the log.
  const programs = await build({
    ...FOR_NODE,
    entryPoints: {
      service: "service/app/main.ts",
      worker: "service/engine/worker.ts",
      indexer: "service/search/thread/main.ts",
    },
    minifyWhitespace: true,
    minifySyntax: true,
  });
  // Left as it is, since `pilotlight bench` takes it as its sample of code.
  const command = await build({ ...FOR_NODE, entryPoints: { cli: "service/cli/main.ts" }, supported: LATE_BY_REQUIRE });
  const page = await build({
    absWorkingDir: root,
    entryPoints: ["webview/main.tsx", "webview/main.css"],
    outdir: join(distFolder, "webview"),
    bundle: true,
    minify: true,
    loader: { ".ttf": "dataurl" },
    metafile: true,
    logLevel: "warning",
  });
  copyGrammars();
  cpSync(join(root, "node_modules/node-sqlite3-wasm/dist", SQLITE), join(distFolder, SQLITE));
  chmodSync(join(distFolder, "cli.js"), 0o755);
  writeFileSync(join(distFolder, "pilotlight"), commandScript(), { mode: 0o755 });
  const shipped = [editorSide, programs, command, page]
    .flatMap(({ metafile }) => Object.values(metafile.outputs))
    .flatMap(({ inputs }) => Object.entries(inputs))
    .flatMap(([input, { bytesInOutput }]) => (bytesInOutput > 0 ? input : []));
  writeFileSync(join(distFolder, "THIRD-PARTY-NOTICES.txt"), noticesFor(shipped));
}

/** What npm installs as the command. On Windows it wraps this by the program that the first line names. */
function commandScript(): string {
  if (target.startsWith("win32")) return '#!/usr/bin/env node\nrequire("./cli.js");\n';
  const findSelf = 'pilotlight_script=$(command -p readlink -f "$0")';
  return `#!/bin/sh\n${findSelf}\n${shellScriptFor({ command: 'node "${pilotlight_script%/*}/cli.js"' })}`;
}

function copyGrammars(): void {
  const grammars = new Set(LANGUAGES.flatMap(({ grammar }) => (grammar ? `tree-sitter-${grammar}.wasm` : [])));
  for (const name of ["tree-sitter.wasm", ...grammars]) cpSync(grammarSource(name), join(distFolder, "grammars", name));
}
