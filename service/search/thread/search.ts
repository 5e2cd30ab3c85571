// The second half of a search: reads the best files as they are now, and ranks their pieces.
import { join } from "node:path";
import type { Found } from "../index-calls";
import { type Piece, piecesOf, textOf } from "./pieces";
import { wordsOfQuestion } from "./question";
import { rankFiles, saturated } from "./rank-files";
import type { View } from "./view";
import { WEIGHTS } from "./weights";
import { countWords } from "./words";

/** Beyond one for each hit, files are read only while they stay under these. */
const SPARE = { files: 15, characters: 400_000 };
/** Some of the best may turn out to be secret, or gone. */
const RANKED_FILES = 200;
const TYPICAL_PIECE_WORDS = 100;
const PIECES_OF_FILE_MAX = 3;

interface ScoredPiece {
  piece: Piece;
  score: number;
  /** What the question's words in it and in its path weigh. */
  covered: number;
}

export async function search(views: readonly View[], question: string, limit: number): Promise<Found[]> {
  const { files, weights } = rankFiles(views, wordsOfQuestion(question), RANKED_FILES);
  const coveredMin = WEIGHTS.coverageMin * [...weights.values()].reduce((sum, weight) => sum + weight, 0);
  const hits: { found: Found; score: number }[] = [];
  // One workspace folder may be inside another.
  const read = new Set<string>();
  let characters = 0;

  for (const { view, id, score: fileScore } of files) {
    if (read.size >= limit + (characters < SPARE.characters ? SPARE.files : 0)) break;
    const path = view.pathOf(id);
    const fullPath = join(view.index.root, path);
    const file = read.has(fullPath) ? undefined : await view.read(id);
    if (!file) continue;
    read.add(fullPath);
    characters += file.lines.reduce((sum, line) => sum + line.length, 0);

    const best = scoredPieces(path, file.lines, piecesOf(file.lines, file.definitions), weights)
      .filter(({ score, covered }, rank) => covered >= coveredMin && covered > 0 && (score > 0 || rank === 0))
      .slice(0, PIECES_OF_FILE_MAX);
    for (const [rank, { piece, score }] of best.entries()) {
      const mixed = WEIGHTS.piece * score + (1 - WEIGHTS.piece) * fileScore;
      hits.push({ found: view.found(path, file.lines, piece), score: mixed * WEIGHTS.nextPiece ** rank });
    }
  }
  hits.sort((a, b) => b.score - a.score);
  const scoreMin = WEIGHTS.scoreMin * (hits[0]?.score ?? 0);
  return hits
    .filter(({ score }) => score >= scoreMin)
    .slice(0, limit)
    .map(({ found }) => found);
}

/** The best first. */
function scoredPieces(path: string, lines: string[], pieces: Piece[], weights: Map<string, number>): ScoredPiece[] {
  const inPath = countWords(path);
  const scored = pieces.map((piece) => {
    const counts = countWords(textOf(lines, piece));
    const inName = countWords(piece.name ?? "");
    const length = [...counts.values()].reduce((sum, count) => sum + count, 0) / TYPICAL_PIECE_WORDS;
    let score = 0;
    let covered = 0;
    for (const [word, weight] of weights) {
      const inText = saturated(counts.get(word) ?? 0, length, WEIGHTS.pieceSaturation, WEIGHTS.pieceLength);
      score += weight * (inText + (inName.has(word) ? WEIGHTS.inPieceName : 0));
      if (counts.has(word) || inName.has(word) || inPath.has(word)) covered += weight;
    }
    return { piece, score, covered };
  });
  return scored.sort((a, b) => b.score - a.score);
}
