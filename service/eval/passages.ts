import { existsSync } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { glob } from "tinyglobby";
import { URI } from "vscode-uri";
import { PilotlightError } from "../base/errors";
import { IgnoreFiles } from "../privacy/ignore-files";
import { LANGUAGES } from "../syntax/languages";
import { stableRandom } from "./statistics";

const PASSAGE_LINES = 3;
const LINE_CHARACTERS_MAX = 160;
const FILE_BYTES_MAX = 500_000;
const OPEN_FILES = 20;

export interface SourceFile {
  uri: string;
  text: string;
}

/** A few lines of a file to type again, with the files that a user might have open beside it. */
export interface Passage extends SourceFile {
  from: number;
  to: number;
  others: SourceFile[];
}

/** One passage from each file in a fixed random order, and then round again. */
export async function* passagesOf(folder: string): AsyncGenerator<Passage> {
  const extensions = LANGUAGES.filter(({ isProse }) => !isProse).flatMap((language) => language.extensions);
  const found = await glob(`**/*.{${extensions.join(",")}}`, {
    cwd: folder,
    ignore: ["**/node_modules/**"],
    followSymbolicLinks: false,
  });
  const paths = found
    .map((path) => ({ path, order: stableRandom(path) }))
    .sort((a, b) => a.order - b.order)
    .map(({ path }) => path);
  const ignoreFiles = new IgnoreFiles();
  const read = async (path: string): Promise<SourceFile | undefined> => {
    const file = join(folder, path);
    if (await ignoreFiles.matchOf(URI.file(file), URI.file(folder))) return undefined;
    if ((await stat(file)).size > FILE_BYTES_MAX) return undefined;
    return {
      uri: pathToFileURL(file).href,
      text: new TextDecoder().decode(await readFile(file)).replace(/\r\n?/g, "\n"),
    };
  };

  for (let round = 0; ; round++) {
    let count = 0;
    for (const path of paths) {
      const file = await read(path);
      const starts = file ? startsIn(file.text) : [];
      const place = starts[Math.floor(stableRandom(`${path} ${round}`) * starts.length)];
      if (!file || !place) continue;
      const isBeside = (other: string): number => Number(dirname(other) === dirname(path));
      const nearest = paths.filter((other) => other !== path).sort((a, b) => isBeside(b) - isBeside(a));
      const others = await Promise.all(nearest.slice(0, OPEN_FILES).map(read));
      count++;
      yield { ...file, ...place, others: others.filter((other) => other !== undefined) };
    }
    if (count > 0) continue;
    throw new PilotlightError("bad-argument", {
      problem: `${folder} ${existsSync(folder) ? `has no source file with ${PASSAGE_LINES} lines in a row that is not ignored` : "does not exist"}.`,
      remedy: "Name a folder of your own code.",
    });
  }
}

/** Runs of lines that are not blank, not huge and not the file's first. Each starts after its indentation. */
function startsIn(text: string): { from: number; to: number }[] {
  const line = `\\n[ \\t]*\\S[^\\n]{0,${LINE_CHARACTERS_MAX}}(?=\\n|$)`;
  return Array.from(text.matchAll(new RegExp(`(?:${line}){${PASSAGE_LINES}}`, "g")), ({ 0: lines, index }) => ({
    from: index + lines.search(/\S/),
    to: index + lines.length,
  }));
}
