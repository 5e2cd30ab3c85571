// Bundling and linking drop the licence files that others' code asks to travel with it.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { llamaSource, root } from "../paths";

/** @vscode/tree-sitter-wasm compiles most of these and ships only its own licence. Each is from the LICENSE of its package. */
const TREE_SITTER = `tree-sitter: Copyright (c) 2018-2024 Max Brunsfeld
tree-sitter-bash, tree-sitter-typescript: Copyright (c) 2017 Max Brunsfeld
tree-sitter-c-sharp: Copyright (c) 2014-2023 Max Brunsfeld, Damien Guard, Amaan Qureshi, and contributors
tree-sitter-cpp, tree-sitter-go, tree-sitter-html, tree-sitter-javascript, tree-sitter-json: Copyright (c) 2014 Max Brunsfeld
tree-sitter-css: Copyright (c) 2018 Max Brunsfeld
tree-sitter-java: Copyright (c) 2017 Ayman Nadeem
tree-sitter-php: Copyright (c) 2017 Josh Vera, GitHub; Copyright (c) 2019 Max Brunsfeld, Amaan Qureshi, Christian Frøystad, Caleb White
tree-sitter-python: Copyright (c) 2016 Max Brunsfeld
tree-sitter-ruby: Copyright (c) 2016 Rob Rix
tree-sitter-rust: Copyright (c) 2017 Maxim Sokolov
tree-sitter-yaml: Copyright (c) 2024 tree-sitter-grammars contributors; Copyright (c) 2019-2021 Ika`;

/** From the comments of ggml's CPU back end. */
const WITHIN_GGML = `tinyBLAS: Copyright 2024 Mozilla Foundation
YaRN: Copyright (c) 2023 Jeffrey Quesnelle and Bowen Peng`;

/** `inputs` are the files that went into the bundles. */
export function noticesFor(inputs: string[]): string {
  const llama = readFileSync(join(llamaSource, "LICENSE"), "utf8");
  const mitTerms = llama.slice(llama.indexOf("Permission is hereby granted"));
  const folders = inputs.flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []);
  return [
    `llama.cpp and ggml\n\n${llama}`,
    `Parts of ggml\n\n${WITHIN_GGML}\n\n${mitTerms}`,
    `nlohmann/json, in llama.cpp\n\n${readFileSync(join(llamaSource, "licenses", "LICENSE-jsonhpp"), "utf8")}`,
    `cpp-httplib, in llama.cpp\n\n${readFileSync(join(llamaSource, "vendor", "cpp-httplib", "LICENSE"), "utf8")}`,
    `tree-sitter and its grammars\n\n${TREE_SITTER}\n\n${mitTerms}`,
    ...[...new Set([...folders, "node_modules/node-addon-api"])].sort().map((each) => noticeOf(each, mitTerms)),
  ]
    .map((notice) => `${notice.trim()}\n`)
    .join(`\n${"-".repeat(80)}\n`);
}

function noticeOf(folder: string, mitTerms: string): string {
  const path = join(root, folder);
  const files = readdirSync(path).filter((name) => /^(licen[cs]e|notice)/i.test(name));
  const texts = files.map((name) => readFileSync(join(path, name), "utf8").trim());
  if (files.length === 0) {
    // Some packages only name their licence.
    const { license, author } = JSON.parse(readFileSync(join(path, "package.json"), "utf8")) as Record<string, unknown>;
    if (license !== "MIT" || typeof author !== "string") throw new Error(`${folder} has no licence file to ship.`);
    texts.push(`Copyright (c) ${author}`, mitTerms);
  }
  return [folder.replace(/^.*node_modules\//, ""), ...texts].join("\n\n");
}
