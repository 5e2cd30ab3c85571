import { expect, test } from "vitest";
import { seeded } from "../../scripts/lib/random";
import { apply, blocksIn } from "../support/applying";
import { changedFilesIn, changesIn, recordedCommits, WAYS, withHunks } from "../support/commits";

/** If it is set, every change is tried and the outcomes are printed. If it is not empty, it names another repository. */
const REPOSITORY = process.env.PILOTLIGHT_COMMITS;
const CHANGES = (REPOSITORY ? changedFilesIn(REPOSITORY) : recordedCommits())
  .filter((_, index) => REPOSITORY !== undefined || index % 3 === 0)
  .flatMap(changesIn);

const keysOf = (lines) => lines.map((line) => line.trim().replace(/,$/, "")).filter(Boolean);
const filled = (lines) => lines.filter((line) => line.trim()).join("\n");

/** The lines that the file had, that it was meant to keep, and that are gone. */
function lostLines({ old }, hunks, text) {
  const left = keysOf(text.split("\n"));
  const kept = withHunks(
    old,
    hunks.map((hunk) => ({ ...hunk, added: [] })),
  );
  return keysOf(kept).filter((key) => (left.includes(key) ? !left.splice(left.indexOf(key), 1) : true));
}

/** A model that never errs. */
const rightRewriter =
  ({ old }, hunks) =>
  async (region) => {
    const lines = region.split("\n");
    const start = old.findIndex((_, at) => lines.every((line, index) => old[at + index] === line));
    const inside = hunks.filter(
      ({ oldAt, removed }) => oldAt >= start && oldAt + removed.length <= start + lines.length,
    );
    return withHunks(lines, inside, start).join("\n");
  };

function wrongRewriter(right, random) {
  const without = (text, count) =>
    text
      .split("\n")
      .toSpliced(random.int(0, text.split("\n").length - 1), count)
      .join("\n");
  return random.pick([
    async () => random.pick(["", "Sure! Here is the merged code.", "}"]),
    async (_, change) => change,
    async (region) => without(region, random.int(1, 5)),
    async (region, change) => without(`${region}\n${change}`, random.int(1, 3)),
    async (region, change) => region.split("\n").toSpliced(random.int(0, 20), random.int(1, 9), change).join("\n"),
    async (region) => without(await right(region), 1),
    async (region) => without(await right(region), random.int(2, 9)),
    async (region) => (await right(region)).slice(0, random.int(0, region.length)),
    async (region) => (await right(region)).replace(/\w+(?=[^\n]*\n[^\n]*$)|^\s*\w+/, "other"),
  ]);
}

function outcomeOf({ old, isNew }, hunks, { text, usedModel }) {
  if (text === undefined) return "refused";
  const [lines, wanted] = [text.split("\n"), withHunks(old, hunks)];
  if (filled(lines) === filled(wanted)) return usedModel ? "by the model" : "exact";
  // A block does not say where among the others a new definition goes.
  return isNew && !usedModel && filled(lines.toSorted()) === filled(wanted.toSorted()) ? "elsewhere" : "inexact";
}

test("blocks made from real commits lose no line that was meant to stay, whatever the model answers", async () => {
  const random = seeded(16);
  const tally = {};
  for (const change of CHANGES) {
    const before = change.old.join("\n");
    for (const [way, show] of Object.entries(WAYS)) {
      const { lines, hunks = change.hunks } = show(change, random);
      const code = lines.join("\n");
      const right = rightRewriter(change, hunks);
      const results = [await apply(change.extension, before, code, { rewriter: right })];
      while (results.length < 4 && results[0].usedModel !== false)
        results.push(await apply(change.extension, before, code, { rewriter: wrongRewriter(right, random) }));
      for (const { text = before } of results)
        expect(lostLines(change, hunks, text), `${change.path}:\n${code}`).toEqual([]);

      tally[way] ??= { exact: 0, elsewhere: 0, "by the model": 0, inexact: 0, refused: 0 };
      tally[way][outcomeOf(change, hunks, results[0])]++;
    }
  }
  if (REPOSITORY !== undefined) console.table(tally);
  // Refusing everything would lose nothing either.
  for (const { exact, elsewhere, refused } of Object.values(tally)) {
    expect(exact + elsewhere).toBeGreaterThan(CHANGES.length / 4);
    expect(refused).toBeLessThan(CHANGES.length / 5);
  }
}, 120_000);

test("a definition that is cut off is marked so, and loses no line even if its fence is closed", async () => {
  const random = seeded(17);
  for (const change of CHANGES.filter(({ lines }) => lines.length > 3)) {
    const whole = change.lines.join("\n");
    const code = whole.slice(0, random.int(1, whole.length - change.lines.at(-1).length - 1));
    expect(blocksIn(`Here:\n\`\`\`\`${change.extension}\n${code}`, false).map(({ isCutOff }) => isCutOff)).toEqual([
      true,
    ]);
    // Where indentation ends a function, half of one may be a whole one.
    if (change.extension === "py") continue;
    const before = change.old.join("\n");
    const { text = before } = await apply(change.extension, before, code, {
      rewriter: wrongRewriter(rightRewriter(change, change.hunks), random),
    });
    expect(lostLines(change, change.hunks, text), `${change.path}:\n${code}`).toEqual([]);
  }
}, 60_000);
