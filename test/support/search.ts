import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { URI } from "vscode-uri";

/** A folder on disk with these files, for the length of a test. */
export function projectWith(files) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "pilotlight-project-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const path = (name = "") => join(folder, name);
  const write = (more) => {
    for (const [name, text] of Object.entries(more)) {
      mkdirSync(dirname(path(name)), { recursive: true });
      writeFileSync(path(name), text);
    }
  };
  write(files);
  return { folder, path, write, uri: (name) => URI.file(path(name)).toString() };
}
