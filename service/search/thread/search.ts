// A search ranks files by the index, then reads the best as they are now and ranks their pieces.
import { join } from "node:path";
import type { Found } from "../index-calls";
import { piecesOf } from "./pieces";
import { readQuestion } from "./question";
import { rankFiles } from "./rank-files";
import { rankPieces } from "./rank-pieces";
import type { View } from "./view";
import { WEIGHTS } from "./weights";

/** Beyond one for each hit, files are read only while they stay under these. */
const SPARE = { files: 15, characters: 400_000 };
/** Some of the best may turn out to be secret, or gone. */
const RANKED_FILES = 200;
const PIECES_OF_FILE_MAX = 3;

export async function search(views: readonly View[], text: string, limit: number): Promise<Found[]> {
  const question = readQuestion(text);
  const { files, weights } = rankFiles(views, question, RANKED_FILES);
  const sought = { weights, phrases: question.phrases };
  const hits: { found: Found; score: number; isConvincing: boolean }[] = [];
  // One workspace folder may be inside another.
  const read = new Set<string>();
  let characters = 0;

  for (const { view, id, score: fileScore, share } of files) {
    if (read.size >= limit + (characters < SPARE.characters ? SPARE.files : 0)) break;
    const path = view.pathOf(id);
    const fullPath = join(view.index.root, path);
    const file = read.has(fullPath) ? undefined : await view.read(id);
    if (!file) continue;
    read.add(fullPath);
    const { lines, definitions } = file;
    characters += lines.reduce((sum, line) => sum + line.length, 0);

    const best = rankPieces(path, lines, piecesOf(lines, definitions), sought).slice(0, PIECES_OF_FILE_MAX);
    for (const [rank, { piece, score, isConvincing }] of best.entries()) {
      const mixed = WEIGHTS.piece * share * score + (1 - WEIGHTS.piece) * fileScore;
      hits.push({ found: view.found(path, lines, piece), score: mixed * WEIGHTS.nextPiece ** rank, isConvincing });
    }
  }

  hits.sort((a, b) => b.score - a.score);
  const scoreMin = WEIGHTS.scoreMin * (hits[0]?.score ?? 0);
  const best = hits.filter(({ score }) => score >= scoreMin).slice(0, limit);
  return best.some(({ isConvincing }) => isConvincing) ? best.map(({ found }) => found) : [];
}
