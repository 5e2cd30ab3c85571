import { execFileSync } from "node:child_process";
import { basename } from "node:path";
import { root, target, vsixPath } from "./paths";

const vsce = require.resolve("@vscode/vsce/vsce");
const options = ["--no-dependencies", "--allow-missing-repository", "--no-rewrite-relative-links"];
execFileSync(process.execPath, [vsce, "package", ...options, "--target", target, "--out", vsixPath], { cwd: root });
console.log(`Packaged ${basename(vsixPath)}`);
