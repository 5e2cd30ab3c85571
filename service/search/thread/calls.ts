import type { Findings, Found, IndexCalls, Query } from "../index-calls";
import type { Indexes } from "./indexes";
import { search } from "./search";
import { findSymbols } from "./symbols";
import { View } from "./view";

/** Enough to take in a few saved files before an answer. */
const CATCH_UP_MS = 30;

export function callsOn(indexes: Indexes): IndexCalls {
  const answering =
    (find: (views: View[], text: string, limit: number) => Promise<Found[]>) =>
    async ({ text, limit, scopes, secretFiles }: Query): Promise<Findings> => {
      const roots = scopes.map(({ root }) => root);
      await indexes.catchUp(
        roots.filter((root) => indexes.get(root)?.isBuilt),
        CATCH_UP_MS,
      );
      const findings = await indexes.whileStill(async () => {
        const views: View[] = [];
        for (const scope of scopes) {
          const index = indexes.get(scope.root);
          if (index) views.push(await View.of(index, scope, secretFiles, indexes.parsers));
        }
        return {
          found: await find(views, text, limit),
          isComplete: views.every(({ index }) => index.isComplete),
          isTruncated: views.some(({ index }) => index.isTruncated),
        };
      });
      indexes.sweepIfDue(roots);
      return findings;
    };
  return {
    keep: (roots) => indexes.keep(roots),
    catchUp: (roots, waitMs) => indexes.catchUp(roots, waitMs),
    search: answering(search),
    findSymbols: answering(findSymbols),
  };
}
