// Ranking's constants. `npm run eval -- search` measures a change, and docs/search.md says on which projects to tune.
export const WEIGHTS = {
  /** BM25's `k1` and `b`: how soon repeats of a word stop counting, and how much a long text is marked down. */
  fileSaturation: 1.2,
  fileLength: 0.5,
  pieceSaturation: 1.2,
  pieceLength: 0.5,
  /** What a word adds by being in a definition's name or in the path, where any number of uses in the text add up to 1. */
  inNames: 0.3,
  inPath: 0.5,
  inPieceName: 0.4,
  /** The part of a hit's score that is its piece's, and not its file's. */
  piece: 0.4,
  /** A file's next piece counts so much less. */
  nextPiece: 0.7,
  /** A hit must have this part of what the question's words weigh, and this part of the best hit's score. */
  coverageMin: 0.2,
  scoreMin: 0.4,
};
