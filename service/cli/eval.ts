import { resolve } from "node:path";
import { PilotlightError } from "../base/errors";
import { Editor } from "../eval/editor";
import { type InfillingRow, readTasks, solveTasks } from "../eval/infilling";
import { replayFolder, type ReplayRow } from "../eval/replay";
import type { Estimate } from "../eval/statistics";
import { printJson, printTable } from "./output";
import { sendServerKeys } from "./server-keys";
import { withService } from "./service-client";

/** Fewer give no interval worth printing. */
const PASSAGES = { min: 3, max: 1000 };

export async function evaluate(
  folder: string | undefined,
  options: { tasks?: string; passages: string; json?: boolean },
): Promise<void> {
  const count = Number(options.passages);
  if (!Number.isInteger(count) || count < PASSAGES.min || count > PASSAGES.max) {
    throw new PilotlightError("bad-argument", {
      problem: `--passages is "${options.passages}".`,
      remedy: `Give a whole number from ${PASSAGES.min} to ${PASSAGES.max}.`,
    });
  }
  const tasks = options.tasks === undefined ? undefined : await readTasks(options.tasks);
  const root = tasks && folder === undefined ? undefined : resolve(folder ?? ".");

  const result = await withService(async (connection) => {
    await sendServerKeys(connection);
    const editor = new Editor(connection);
    if (root) await editor.initialize({}, [root]);
    const replay = root ? await replayFolder(editor, root, count, progressOf("passage", count)) : undefined;
    const infilling = tasks && {
      tasks: tasks.length,
      rows: await solveTasks(editor, tasks, progressOf("task", tasks.length)),
    };
    const { server, model } = await editor.status();
    return { model: server?.model ?? model?.name, replay, infilling };
  });
  if (options.json) return printJson(result);

  const { model, replay, infilling } = result;
  console.log(`${String(model)}, with 95 % intervals`);
  if (replay) {
    console.log(`\nRetyping ${replay.passages} passages, ${replay.keys} keys`);
    printTable([
      ["", "Keys saved", "Wrong per 100 keys", "As set saves", "As set is wrong"],
      ...replay.rows.map(replayCells),
    ]);
  }
  if (infilling) {
    console.log(`\nFinishing ${infilling.tasks} lines`);
    printTable([["", "Cursor", "Exact", "Shown"], ...infilling.rows.map(infillingCells)]);
  }
}

function replayCells(row: ReplayRow, index: number): string[] {
  const ratios = index === 0 ? [] : [row.keysSavedRatio, row.wrongShownRatio].map((ratio) => format(ratio, 1, 2, "×"));
  return [row.variant, format(row.keysSaved, 100, 1, " %"), format(row.wrongShown, 100, 1, ""), ...ratios];
}

function infillingCells({ variant, cursor, exact, shown }: InfillingRow): string[] {
  return [variant, cursor, ...[exact, shown].map((share) => format(share, 100, 1, " %"))];
}

function format({ value, margin }: Estimate, scale: number, digits: number, unit: string): string {
  if (!Number.isFinite(value + margin)) return "too few to tell";
  return `${(value * scale).toFixed(digits)} ± ${(margin * scale).toFixed(digits)}${unit}`;
}

function progressOf(unit: string, total: number): (done: number) => void {
  return (done) => {
    if (process.stderr.isTTY) process.stderr.write(done < total ? `\r${unit} ${done} of ${total}` : "\r\x1b[K");
  };
}
