// Ranking's constants. docs/search.md says how to measure a change, and on which projects to tune.
export const WEIGHTS = {
  /** BM25's `k1` and `b`: how soon repeats of a word stop counting, and how much a long text is marked down. */
  fileSaturation: 3,
  fileLength: 0.15,
  pieceSaturation: 1.2,
  pieceLength: 0.5,

  /** What a word adds by where it is. Any number of uses in the text add up to less than 1. */
  inNames: 0.15,
  inPath: 0.5,
  inFileName: 0.5,
  inPieceName: 0.4,
  /** Right after the word that it follows in the question. */
  inPhrase: 0.6,

  /** What a file counts for beside code, unless the question asks for its kind. */
  test: 0.7,
  prose: 0.6,
  changes: 0.3,

  /** The part of a hit's score that is its piece's, and not its file's. */
  piece: 0.4,
  /** What a file's next piece counts for, beside the one before. */
  nextPiece: 0.6,
  /** A hit has at least this part of the best one's score. */
  scoreMin: 0.3,
};
