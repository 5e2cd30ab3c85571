// What the .vsix and npm's tarball hold. The .vsix is the one that `npm run package` made.
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { listFiles, PackageManager } from "@vscode/vsce";
import spawn from "cross-spawn";
import { expect, onTestFinished, test } from "vitest";
import { openPromise as openZip } from "yauzl";
import manifest from "../../package.json";
import { root, vsixPath } from "../../scripts/paths";
import { addressesIn } from "../support/markdown";

async function readFromVsix(name) {
  const zip = await openZip(vsixPath);
  for await (const entry of zip.eachEntry())
    if (entry.fileName === `extension/${name}`) return await text(await zip.openReadStreamPromise(entry));
  throw new Error(`The .vsix has no ${name}.`);
}

test("the extension's page is the one for users, not the README", async () => {
  expect(await readFromVsix("readme.md")).toContain("## First steps");
});

test.each(["readme.md", "changelog.md"])("%s has no picture or link that VS Code would drop", async (name) => {
  const addresses = addressesIn(await readFromVsix(name));
  expect(addresses.filter((address) => !address.startsWith("https://"))).toEqual([]);
});

test("a stray file gets into neither package, and the build into both though git ignores it", async () => {
  const shipped = ["CHANGELOG.md", "LICENSE", "README.md", "dist/native/a.node", "media/a.png", "syntaxes/a.json"];
  const strays = ["notes.txt", ".env", "scratch/README.md", "scratch/dist/a.js", "docs/a.md", "service/a.ts"];
  const cwd = mkdtempSync(join(tmpdir(), "pilotlight-packing-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const file of [...shipped, ...strays]) {
    mkdirSync(dirname(join(cwd, file)), { recursive: true });
    writeFileSync(join(cwd, file), "");
  }
  for (const file of [".gitignore", ".npmignore", ".vscodeignore"]) copyFileSync(join(root, file), join(cwd, file));
  // Some versions of npm run `prepare` even with --ignore-scripts.
  writeFileSync(join(cwd, "package.json"), JSON.stringify({ ...manifest, scripts: {} }));

  const expected = [...shipped, "package.json"].sort();
  const inVsix = await listFiles({ cwd, packageManager: PackageManager.None });
  expect(inVsix.sort()).toEqual(expected);
  const [tarball] = JSON.parse(spawn.sync("npm", ["pack", "--dry-run", "--json"], { cwd, encoding: "utf8" }).stdout);
  expect(tarball.files.map(({ path }) => path).sort()).toEqual(expected);
});
