// Which files to read for a question. It is BM25 over the text, with more for names and paths.
import { BANDS, IN_FILE_NAME, IN_NAME, IN_PATH } from "./file-words";
import type { Question } from "./question";
import type { View } from "./view";
import { WEIGHTS } from "./weights";

export interface RankedFile {
  view: View;
  id: number;
  score: number;
  /** What its kind counts for in this question. `score` has that in it. */
  share: number;
}

export interface Ranking {
  /** The best first. */
  files: RankedFile[];
  /** How rare each word of the question is. */
  weights: Map<string, number>;
}

export function rankFiles(views: readonly View[], { words, shares }: Question, limit: number): Ranking {
  const fileCount = views.reduce((sum, { index }) => sum + index.table.count, 0);
  const meanLength = Math.max(1, views.reduce((sum, { index }) => sum + index.table.totalLength, 0) / fileCount || 1);
  const tallies = views.map((view) => ({ view, scores: new Float32Array(view.index.table.idLimit) }));
  const weights = new Map<string, number>();

  for (const word of words) {
    const postings = tallies.map(({ view, scores }) => ({
      view,
      scores,
      inText: BANDS.map(({ mark, typical }) => ({ count: typical, ids: view.filesWith(mark + word) })),
      inNames: view.filesWith(IN_NAME + word),
      inPath: view.filesWith(IN_PATH + word),
      inFileName: view.filesWith(IN_FILE_NAME + word),
    }));
    const filesWithWord = postings.reduce(
      (sum, { inText, inNames, inPath }) =>
        sum +
        Math.max(
          inPath.length,
          inNames.length,
          inText.reduce((count, { ids }) => count + ids.length, 0),
        ),
      0,
    );
    const weight = rarity(filesWithWord, fileCount);
    weights.set(word, weight);

    for (const { view, scores, inText, inNames, inPath, inFileName } of postings) {
      const add = (id: number, part: number): void => void (scores[id] = (scores[id] ?? 0) + weight * part);
      for (const { count, ids } of inText) {
        for (const id of ids)
          add(id, saturated(count, view.lengthOf(id) / meanLength, WEIGHTS.fileSaturation, WEIGHTS.fileLength));
      }
      for (const id of inNames) add(id, WEIGHTS.inNames);
      for (const id of inPath) add(id, WEIGHTS.inPath);
      for (const id of inFileName) add(id, WEIGHTS.inFileName);
    }
  }
  return { files: bestOf(tallies, shares, limit), weights };
}

/** From 0 towards 1. */
export function saturated(count: number, relativeLength: number, saturation: number, lengthEffect: number): number {
  return count / (count + saturation * (1 - lengthEffect + lengthEffect * relativeLength));
}

function rarity(filesWithWord: number, fileCount: number): number {
  const count = Math.max(1, filesWithWord);
  return Math.log(1 + (Math.max(0, fileCount - count) + 0.5) / (count + 0.5));
}

function bestOf(
  tallies: readonly { view: View; scores: Float32Array }[],
  shares: Question["shares"],
  limit: number,
): RankedFile[] {
  const byScore = (a: RankedFile, b: RankedFile): number =>
    b.score - a.score || a.view.pathOf(a.id).localeCompare(b.view.pathOf(b.id));
  let best: RankedFile[] = [];
  let floor = 0;
  for (const { view, scores } of tallies) {
    scores.forEach((sum, id) => {
      const share = shares[view.index.table.get(id)?.kind ?? "code"];
      const score = share * sum;
      if (score <= floor || !view.isInScope(id)) return;
      if (best.push({ view, id, score, share }) < 4 * limit) return;
      best = best.sort(byScore).slice(0, limit);
      floor = best.at(-1)?.score ?? 0;
    });
  }
  return best.sort(byScore).slice(0, limit);
}
