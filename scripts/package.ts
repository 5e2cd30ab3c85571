// Packs the .vsix from a finished build. .vscodeignore lists what goes in.
import { execFileSync } from "node:child_process";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { formatBytes } from "../service/base/bytes";
import { extensionPage, PAGE_SOURCE, publishedAt } from "./extension-page";
import { root, target, vsixPath } from "./paths";

const VSIX_BYTES_MAX = 60e6;
/** vsce takes this as a pattern, so it is relative and has forward slashes. */
const PAGE = "build/extension-page.md";

const pageSource = readFileSync(join(root, PAGE_SOURCE), "utf8");
writeFileSync(join(root, PAGE), extensionPage(pageSource, publishedAt(process.env)));

const vsce = require.resolve("@vscode/vsce/vsce");
const options = ["--no-dependencies", "--allow-missing-repository", "--readme-path", PAGE];
execFileSync(process.execPath, [vsce, "package", ...options, "--target", target, "--out", vsixPath], { cwd: root });
const { size } = statSync(vsixPath);
if (size > VSIX_BYTES_MAX)
  throw new Error(`${basename(vsixPath)} is ${size} bytes, over its limit of ${VSIX_BYTES_MAX}.`);
console.log(`Packaged ${basename(vsixPath)} (${formatBytes(size)})`);
