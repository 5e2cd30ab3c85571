// Which pieces of one file answer a question.
import { maskedTextOf, type Piece } from "./pieces";
import { saturated } from "./rank-files";
import { WEIGHTS } from "./weights";
import { countWords, namesIn, readName } from "./words";

const TYPICAL_PIECE_WORDS = 100;
const JUDGED_PIECES = 6;
/** A piece bears on a question if it has this part of what its words weigh: in one word, in a name, or in several. */
const COVERAGE_MIN = { inOneWord: 0.65, inName: 0.3, inSeveral: 0.15 };

export interface RankedPiece {
  piece: Piece;
  score: number;
  /** Nearly any question shares a word with some piece by chance. This one has more in common than that. */
  isConvincing: boolean;
}

export interface Sought {
  /** How rare each word of the question is. */
  weights: ReadonlyMap<string, number>;
  phrases: ReadonlySet<string>;
}

/** The best few, the best first. A file that matches by its path alone has its first piece. */
export function rankPieces(
  path: string,
  lines: readonly string[],
  pieces: readonly Piece[],
  sought: Sought,
): RankedPiece[] {
  const inPath = countWords(path);
  const matchesByPath = [...sought.weights.keys()].some((word) => inPath.has(word));
  // By the masked text, so that no piece is found by its credential.
  return likeliest(lines, pieces, sought)
    .map((piece) => judge(piece, maskedTextOf(lines, piece), inPath, sought))
    .sort((a, b) => b.score - a.score)
    .filter(({ score }, rank) => score > 0 || (rank === 0 && matchesByPath));
}

/** By a plain search for each stem, which is many times quicker than splitting every name in a long file. */
function likeliest(lines: readonly string[], pieces: readonly Piece[], { weights }: Sought): Piece[] {
  const plain = (text: string): string => text.normalize("NFKC").toLowerCase().replaceAll("_", "");
  // A stem's last letter may not be in the text: `query` gives `queri`, and `filing` gives `file`.
  const needles = Array.from(weights, ([word, weight]) => ({ needle: word.replace(/(?<=...)[ie]$/, ""), weight }));
  const guesses = pieces.map((piece) => {
    const text = plain(lines.slice(piece.from, piece.to).join("\n"));
    const name = plain(piece.name ?? "");
    let guess = 0;
    for (const { needle, weight } of needles) {
      let count = 0;
      for (let at = text.indexOf(needle); at >= 0; at = text.indexOf(needle, at + needle.length)) count++;
      guess += weight * (count / (count + WEIGHTS.pieceSaturation) + (name.includes(needle) ? WEIGHTS.inPieceName : 0));
    }
    return { piece, guess };
  });
  return guesses
    .sort((a, b) => b.guess - a.guess)
    .filter(({ guess }, rank) => rank === 0 || (guess > 0 && rank < JUDGED_PIECES))
    .map(({ piece }) => piece);
}

function judge(piece: Piece, text: string, inPath: ReadonlyMap<string, number>, sought: Sought): RankedPiece {
  const { counts, length, phraseWeight } = tally(text, sought);
  const inName = countWords(piece.name ?? "");
  let score = WEIGHTS.inPhrase * phraseWeight;
  const seen = { words: 0, weight: 0, allWeight: 0, isInName: false };
  for (const [word, weight] of sought.weights) {
    const inText = saturated(
      counts.get(word) ?? 0,
      length / TYPICAL_PIECE_WORDS,
      WEIGHTS.pieceSaturation,
      WEIGHTS.pieceLength,
    );
    score += weight * (inText + (inName.has(word) ? WEIGHTS.inPieceName : 0));
    const isInName = inName.has(word) || inPath.has(word);
    seen.allWeight += weight;
    if (!isInName && !counts.has(word)) continue;
    seen.words++;
    seen.weight += weight;
    seen.isInName ||= isInName;
  }
  const coverageMin = COVERAGE_MIN[seen.words > 1 ? "inSeveral" : seen.isInName ? "inName" : "inOneWord"];
  return { piece, score, isConvincing: seen.weight >= coverageMin * seen.allWeight };
}

/** Counts only the question's words, and weighs each of its phrases by the commoner word. */
function tally(
  text: string,
  { weights, phrases }: Sought,
): { counts: Map<string, number>; length: number; phraseWeight: number } {
  const counts = new Map<string, number>();
  const found = new Map<string, number>();
  let length = 0;
  let previous = "";
  for (const name of namesIn(text)) {
    const { words, stems } = readName(name);
    length += words.length;
    for (const word of words) if (weights.has(word)) counts.set(word, (counts.get(word) ?? 0) + 1);
    for (const stem of stems) {
      const weight = counts.has(stem) ? Math.min(weights.get(previous) ?? 0, weights.get(stem) ?? 0) : 0;
      if (weight > 0 && phrases.has(`${previous} ${stem}`)) found.set(`${previous} ${stem}`, weight);
      previous = stem;
    }
  }
  return { counts, length, phraseWeight: [...found.values()].reduce((sum, weight) => sum + weight, 0) };
}
