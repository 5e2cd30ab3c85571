// How often accepting a suggestion leaves a bracket, a quote or a tag open.
import { readFileSync } from "node:fs";
import { globSync } from "tinyglobby";
import { TextDocument } from "vscode-languageserver-textdocument";
import type { LspClient } from "../lib/lsp-client";
import { seeded } from "../lib/random";
import { faultsIn, halfWritten, type Judged, pairsIn } from "../lib/second-opinion";
import { root } from "../paths";

/** Real code that the lock file and the llama.cpp release pin. */
export const SOURCES = {
  py: ["build/llama.cpp/gguf-py/gguf/{gguf_reader,lazy,utility}.py"],
  ts: ["node_modules/@huggingface/hub/src/lib/{cache-management,list-models,oauth-handle-redirect}.ts"],
  go: ["node_modules/flatted/golang/**/*.go"],
  html: ["node_modules/playwright-core/lib/vite/*/*.html", "build/llama.cpp/tools/ui/src/app.html"],
} satisfies Partial<Record<Judged, string[]>>;

export interface Tally {
  cursors: number;
  shown: number;
  /** Of those shown. */
  leftOpen: number;
  strayCloser: number;
}

interface Spot {
  path: string;
  text: string;
  cursor: number;
}

export async function countOpenPairs(
  client: LspClient,
  { language, patterns, count }: { language: Judged; patterns: string[]; count: number },
): Promise<Tally> {
  const tally = { cursors: 0, shown: 0, leftOpen: 0, strayCloser: 0 };
  for (const { path, text, cursor } of spotsIn(patterns, language, count)) {
    const document = await client.open(path, text);
    document.cursor = cursor;
    const [item] = (await document.complete()).items;
    await document.close();
    tally.cursors++;
    if (!item?.range || typeof item.insertText !== "string") continue;

    const accepted = TextDocument.applyEdits(document.model, [{ range: item.range, newText: item.insertText }]);
    const was = faultsIn(text, language);
    const now = faultsIn(accepted, language);
    tally.shown++;
    if (now.open > was.open) tally.leftOpen++;
    if (now.stray > was.stray) tally.strayCloser++;
    if (now.open > was.open || now.stray > was.stray) {
      const lineStart = text.lastIndexOf("\n", cursor - 1) + 1;
      const line = `${text.slice(lineStart, cursor)}▮${text.slice(cursor).split("\n", 1).join("")}`;
      console.error(`${path}: ${JSON.stringify(line.trim())} got ${JSON.stringify(item.insertText)}`);
    }
  }
  return tally;
}

/** On lines that hold a delimiter, and in the files' order, so that neighbours share their prompts. */
function spotsIn(patterns: string[], language: Judged, count: number): Spot[] {
  const random = seeded(1);
  const files = globSync(patterns, { cwd: root, absolute: true })
    .sort()
    .map((file, index) => {
      const text = readFileSync(file, "utf8");
      return {
        path: `file${index}.${language}`,
        text,
        pairs: pairsIn(text, language),
        faults: faultsIn(text, language),
      };
    });
  const openers = files.flatMap((file) =>
    file.pairs.flatMap(({ opener }) => (opener ? { file, at: opener.from } : [])),
  );
  if (openers.length === 0) throw new Error(`No file matches ${patterns.join(" or ")}. Run "npm run build" first.`);

  const spots = new Map<string, Spot>();
  for (let tries = 0; spots.size < count && tries < 100 * count; tries++) {
    const { file, at } = random.pick(openers);
    const lineStart = file.text.lastIndexOf("\n", at) + 1;
    const [line = ""] = file.text.slice(lineStart).split("\n", 1);
    const cursor = lineStart + random.int(line.search(/\S/), line.length - 1);
    const text = halfWritten(file.text, file.pairs, cursor);
    // So that whatever is open afterwards is the suggestion's doing.
    const { open, stray } = faultsIn(text, language);
    if (open <= file.faults.open && stray <= file.faults.stray) {
      spots.set(`${file.path} ${cursor}`, { path: file.path, text, cursor });
    }
  }
  return [...spots.values()].sort((a, b) => a.path.localeCompare(b.path) || a.cursor - b.cursor);
}
