import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { URI } from "vscode-uri";
import { excerptAt } from "../service/completion/excerpt";
import { maskedExcerpt } from "../service/completion/masking";
import { Policy } from "../service/privacy/policy";
import { Document } from "../service/workspace/document";
import type { BenchContext } from "./models";
import { mean, median, percentile, printTable } from "./report";
import { applyPatch, readTrace, sliceOf } from "../scripts/lib/traces";

const QUOTED_FILES = 3;
const SETTINGS = { "privacy.secretFiles": ["vault/", "*.private.*"] };
const FIRST_KEY = 9032;
const KEYS = 400;

/** All that the privacy policy does for a key: it judges the file and those that the prompt quotes, and masks the text. */
export async function measurePrivacy({ quick }: BenchContext): Promise<void> {
  const project = mkdtempSync(join(tmpdir(), "pilotlight-project-"));
  try {
    execFileSync("git", ["init", "--quiet", project]);
    const folder = join(project, "packages", "app", "src");
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(project, ".gitignore"), Array.from({ length: 100 }, (_, rule) => `*.kind${rule}\n`).join(""));
    writeFileSync(join(project, ".pilotlightignore"), "private/\n");
    const uris = Array.from({ length: 1 + QUOTED_FILES }, (_, file) => URI.file(join(folder, `${file}.ts`)));
    for (const { fsPath } of uris) writeFileSync(fsPath, "");

    const times = await timeKeys(new Policy(() => URI.file(project)), uris.map(String), quick ? 5 : KEYS);
    printTable(
      "The privacy policy's share of a key, at a real typist's pace",
      ["Keys", "Median ms", "Mean", "95th percentile"],
      [[times.length, median(times), mean(times), percentile(times, 0.95)]],
    );
  } finally {
    rmSync(project, { recursive: true });
  }
}

async function timeKeys(policy: Policy, uris: string[], keys: number): Promise<number[]> {
  const trace = sliceOf(readTrace("svelte"), FIRST_KEY, keys);
  // That trace is timed only to the second.
  const pace = readTrace("prose");
  let text = trace.startText;
  const times = [];
  for (const [index, key] of trace.keys.entries()) {
    let cursor = 0;
    for (const patch of key) {
      text = applyPatch(text, patch);
      cursor = patch[0] + patch[2].length;
    }
    const document = Document.create("", "", text);
    const { number, from } = document.text.lineAt(cursor);
    const excerpt = excerptAt(document, { line: number - 1, character: cursor - from });
    await delay(pace.pauseBefore.get(pace.keys[FIRST_KEY + index] ?? []));

    const start = performance.now();
    await Promise.all(uris.map((uri) => policy.exclusionOf({ uri, holdsPrivateKey: false }, SETTINGS)));
    maskedExcerpt(excerpt);
    times.push(performance.now() - start);
  }
  return times;
}
