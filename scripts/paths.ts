import { homedir } from "node:os";
import { join, resolve } from "node:path";
import manifest from "../package.json";

export const root = resolve(__dirname, "..");
export const buildFolder = join(root, "build");
export const distFolder = join(root, "dist");
export const llamaSource = join(buildFolder, "llama.cpp");

export const host = `${process.platform}-${process.arch}`;
export const target = process.env.PILOTLIGHT_TARGET || host;
export const vsixPath = join(root, `${manifest.name}-${target}-${manifest.version}.vsix`);

/** What is slow to get and the same for every checkout: test models, the test workbench and the baseline. */
export const developerCache = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "pilotlight-dev");
export const benchmarkData = resolve(root, process.env.PILOTLIGHT_BENCH_DATA ?? "../shared/data");

/** The grammars that VS Code's own package lacks. */
const GRAMMAR_PACKAGES: Partial<Record<string, string>> = {
  "tree-sitter-html.wasm": "tree-sitter-html",
  "tree-sitter-json.wasm": "tree-sitter-json",
  "tree-sitter-yaml.wasm": "@tree-sitter-grammars/tree-sitter-yaml",
};

export function grammarSource(name: string): string {
  return join(root, "node_modules", GRAMMAR_PACKAGES[name] ?? "@vscode/tree-sitter-wasm/wasm", name);
}
