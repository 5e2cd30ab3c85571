import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { basename } from "node:path";
import { formatBytes } from "../service/base/bytes";
import { root, target, vsixPath } from "./paths";

const VSIX_BYTES_MAX = 60e6;

/** A marketplace shows only pictures and links with a full address, which only the workflow knows. */
function linkOptions({
  GITHUB_SERVER_URL: server,
  GITHUB_REPOSITORY: name,
  GITHUB_SHA: commit,
}: NodeJS.ProcessEnv): string[] {
  if (!server || !name || !commit) return ["--no-rewrite-relative-links"];
  return ["--baseContentUrl", `${server}/${name}/blob/${commit}`, "--baseImagesUrl", `${server}/${name}/raw/${commit}`];
}

const vsce = require.resolve("@vscode/vsce/vsce");
const options = ["--no-dependencies", "--allow-missing-repository", ...linkOptions(process.env)];
execFileSync(process.execPath, [vsce, "package", ...options, "--target", target, "--out", vsixPath], { cwd: root });
const { size } = statSync(vsixPath);
if (size > VSIX_BYTES_MAX)
  throw new Error(`${basename(vsixPath)} is ${size} bytes, over its limit of ${VSIX_BYTES_MAX}.`);
console.log(`Packaged ${basename(vsixPath)} (${formatBytes(size)})`);
