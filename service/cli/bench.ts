import { readFile } from "node:fs/promises";
import { PilotlightError } from "../base/errors";
import { measureSpeed } from "../eval/speed";
import { GetStatus } from "../protocol/messages";
import { printJson, printTable } from "./output";
import { withService } from "./service-client";

export async function bench({ json }: { json?: boolean }): Promise<void> {
  if (process.stderr.isTTY) {
    console.error("Timing the completion model. On a CPU this can take minutes. Leave the editor alone meanwhile.");
  }
  // This program is real code that every installation has.
  const source = await readFile(__filename, "utf8");
  const result = await withService(async (connection) => {
    if ((await connection.sendRequest(GetStatus)).server) {
      throw new PilotlightError("bad-setting", {
        problem: "This times the local model, and completion is set to a team server.",
        remedy: 'Empty "server.completionUrl" first.',
      });
    }
    const speed = await measureSpeed(connection, source);
    const { model, backend, device } = await connection.sendRequest(GetStatus);
    return { model: model?.name, backend, device, ...speed };
  });
  if (json) return printJson(result);

  const { model, device, timings, promptTokensPerSecond, generatedTokensPerSecond } = result;
  const shown = (value: number): string =>
    Number.isFinite(value) ? value.toFixed(value < 10 ? 1 : 0) : "no reading of";
  console.log(`${String(model)} on ${String(device)}\n`);
  printTable([
    ["Median", "First token, ms", "Suggestion, ms", "Prompt tokens"],
    ...timings.map((each) => [
      each.situation,
      ...[each.firstTokenMilliseconds, each.milliseconds].map(shown),
      String(each.promptTokensComputed),
    ]),
  ]);
  console.log(
    `\nIt reads ${shown(promptTokensPerSecond)} tokens a second, and writes ${shown(generatedTokensPerSecond)}.`,
  );
}
