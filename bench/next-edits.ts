import { setTimeout as delay } from "node:timers/promises";
import { NextEditEditor } from "../scripts/lib/next-edit-editor";
import type { BenchContext } from "./models";
import { median, percentile, printTable } from "./report";

const FUNCTIONS = 1000;
const ROUNDS = 30;
/** Long enough for what the service does after a document's first key. A person takes longer to type a name. */
const TYPING_MS = 400;

/** Ten lines each. Every one has the same parameter, and calls the same helper. */
const PYTHON = (index: number): string[] => [
  `def step_${index}(data, bs, scale=${index}):`,
  `    """Averages the data in batches of bs."""`,
  "    total = 0",
  "    for start in range(0, len(data), bs):",
  "        batch = data[start : start + bs]",
  "        total += weigh(batch, scale) / bs",
  `    report("step ${index}", total)`,
  "    return total",
  "",
  "",
];
const TYPESCRIPT = (index: number): string[] => [
  `  step${index}(data: number[], bs: number): number {`,
  "    let total = 0;",
  "    for (let start = 0; start < data.length; start += bs) {",
  "      const batch = data.slice(start, start + bs);",
  `      total += weigh(batch, ${index}) / bs;`,
  "    }",
  `    report("step ${index}", total);`,
  "    return total;",
  "  }",
  "",
];
const bodyOf = (linesOf: (index: number) => string[]): string =>
  Array.from({ length: FUNCTIONS }, (_, index) => linesOf(index).join("\n")).join("\n");
const FILES = {
  "functions.py": `def weigh(batch, scale):\n    return sum(batch) * scale\n\n\n${bodyOf(PYTHON)}`,
  "one-class.ts": `function weigh(batch: number[], scale: number) {\n  return scale;\n}\n\nclass Steps {\n${bodyOf(TYPESCRIPT)}}\n`,
};

/** Each replaces words, from a share of the way through the file on, and says whether an offer must follow. */
const CASES: Record<string, { words: [string, string][]; from: (share: number) => number; isOffered: boolean }> = {
  "A parameter is renamed": { words: [["bs", "batch_size"]], from: (share) => share, isOffered: true },
  "A function with 1,000 uses is renamed": { words: [["weigh", "measure"]], from: () => 0, isOffered: true },
  "Two like edits": {
    words: [
      ["report", "log.info"],
      ["report", "log.info"],
    ],
    from: (share) => share,
    isOffered: true,
  },
  "An edit that nothing follows from": { words: [["return", "yield"]], from: (share) => share, isOffered: false },
};

/** The time inside the service for an offer that needs no model, in a file of 10,000 lines. */
export async function measureNextEdits({ quick }: BenchContext): Promise<void> {
  const rows: (string | number)[][] = [];
  for (const [path, text] of Object.entries(FILES)) {
    for (const [title, { words, from, isOffered }] of Object.entries(CASES)) {
      const times = { first: [] as number[], later: [] as number[] };
      for (let round = 0; round < (quick ? 2 : ROUNDS); round++) {
        using editor = new NextEditEditor(path, text);
        const start = from((round + 0.5) / ROUNDS);
        editor.cursor = start && text.indexOf("\n", text.indexOf("return", start * text.length));
        for (const [old, insert] of words) {
          const at = editor.text.indexOf(old, editor.cursor);
          editor.change({ from: at, to: at + old.length, insert });
        }
        await delay(TYPING_MS);
        for (let count = 0; count < (isOffered ? 3 : 1); count++) {
          const startMs = performance.now();
          const offer = await editor.offer();
          times[count === 0 ? "first" : "later"].push(performance.now() - startMs);
          if ((offer !== undefined) !== isOffered) throw new Error(`"${title}" went otherwise in ${path}.`);
          if (offer) editor.accept(offer);
        }
      }
      rows.push([
        path,
        title,
        median(times.first),
        percentile(times.first, 0.95),
        isOffered ? median(times.later) : NaN,
      ]);
    }
  }
  printTable(
    "An offer without a model, in 10,000 lines",
    ["File", "Case", "Median ms", "95th percentile", "After Tab, median"],
    rows,
  );
}
