import { readFile } from "node:fs/promises";
import { gunzipSync } from "node:zlib";
import * as z from "zod";
import { messageOf, PilotlightError } from "../base/errors";
import type { Editor } from "./editor";
import { stableRandom, type Estimate, estimate, sumOf } from "./statistics";
import { AS_SET, NO_CONFIDENCE, NO_HEALING, otherLayouts, SHORT_PROMPT } from "./variants";

const taskSchema = z.object({
  task_id: z.string(),
  prompt: z.string(),
  suffix: z.string(),
  canonical_solution: z.string(),
});
type Task = z.infer<typeof taskSchema>;

const CURSORS = ["line start", "random"] as const;

interface Attempt {
  problem: string;
  variant: string;
  cursor: (typeof CURSORS)[number];
  isShown: boolean;
  isExact: boolean;
}

export interface InfillingRow extends Pick<Attempt, "variant" | "cursor"> {
  /** As shares of the tasks. */
  exact: Estimate;
  shown: Estimate;
}

/** HumanEval's single-line infilling tasks, as gzipped JSON lines. */
export async function readTasks(path: string): Promise<Task[]> {
  try {
    const lines = new TextDecoder()
      .decode(gunzipSync(await readFile(path)))
      .trim()
      .split("\n");
    return lines.map((line) => taskSchema.parse(JSON.parse(line)));
  } catch (error) {
    throw new PilotlightError("bad-argument", {
      problem: `Cannot read tasks from ${path} (${error instanceof z.ZodError ? "a line is not a task" : messageOf(error)}).`,
      remedy: "Name a HumanEval single-line infilling file, as .jsonl.gz.",
    });
  }
}

/** A task is solved if the suggestion finishes its line exactly. No model-written code is run. */
export async function solveTasks(
  editor: Editor,
  tasks: Task[],
  onProgress: (done: number) => void,
): Promise<InfillingRow[]> {
  const attempts: Attempt[] = [];
  const variants = [NO_CONFIDENCE, AS_SET, NO_HEALING, SHORT_PROMPT];
  for (const [index, task] of tasks.entries()) {
    const line = task.canonical_solution.trimEnd();
    const start = line.search(/\S/);
    const columns = {
      "line start": start,
      random: start + 1 + Math.floor(stableRandom(task.task_id) * (line.length - start - 1)),
    };
    for (const cursor of CURSORS) {
      for (const variant of variants) {
        await editor.configure(variant.settings);
        await using tab = await editor.openTab(
          "untitled:task.py",
          task.prompt + line.slice(0, columns[cursor]),
          `\n${task.suffix}`,
        );
        const { accepted, report } = await tab.ask();
        const isExact = accepted?.slice(task.prompt.length).split("\n")[0] === line;
        const problem = task.task_id.replace(/\/L\d+$/, "");
        attempts.push({ problem, variant: variant.name, cursor, isShown: accepted !== undefined, isExact });
        // The first answer says which layout is in use. The loop then reaches the variants that are added here.
        if (attempts.length === 1) variants.push(...otherLayouts(report?.layout));
      }
    }
    onProgress(index + 1);
  }

  const problems = [...new Set(attempts.map(({ problem }) => problem))];
  return CURSORS.flatMap((cursor) =>
    variants.map(({ name: variant }) => {
      const own = attempts.filter((attempt) => attempt.variant === variant && attempt.cursor === cursor);
      const groups = problems.map((problem) => own.filter((attempt) => attempt.problem === problem));
      const share = (field: "isExact" | "isShown"): Estimate =>
        estimate(groups, (some) => sumOf(some.flat(), (attempt) => Number(attempt[field])) / some.flat().length);
      return { variant, cursor, exact: share("isExact"), shown: share("isShown") };
    }),
  );
}
