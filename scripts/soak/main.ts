// npm run soak -- [--minutes 20] [--seed 1]
import { Command, InvalidArgumentError } from "commander";
import { soak } from "./soak";

const FAILURES_SHOWN = 20;

function positive(text: string): number {
  if (Number(text) > 0 && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError("Give a number above 0.");
}

async function main(): Promise<void> {
  const { minutes, seed } = new Command("npm run soak --")
    .option("--minutes <NUMBER>", "how long faults go on", positive, 20)
    .option("--seed <NUMBER>", "chooses the faults and what the windows do", (text) => Math.ceil(positive(text)), 1)
    .parse()
    .opts<{ minutes: number; seed: number }>();
  if (process.platform !== "linux") throw new Error("The soak reads /proc, so it runs only on Linux.");
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => process.exit(1));

  console.log(`Soaking for ${minutes} min with seed ${seed}.`);
  const { failures, faults, counts, trends, longestSilenceMs } = await soak({ minutes, seed, log: console.log });
  const kinds = Object.entries(faults).map(([name, count]) => `${count} ${name}`);
  console.log(`Faults: ${counts.faults} (${kinds.join(", ")})`);
  console.log(
    `Suggestions: ${counts.suggestions}, of which ${counts.differentSuggestions} different and ${counts.ties} ties`,
  );
  console.log(`Chat: ${counts.answers} whole answers, ${counts.savedChats} saves checked`);
  console.log(`Tool calls: ${counts.calls}. Next edits: ${counts.renames} renames, ${counts.predictions} by the model`);
  console.log(`Served: ${counts.served} answers, of which ${counts.servedCalls} tool calls`);
  console.log(
    `Requests that a fault failed: ${counts.refusals + counts.servedRefusals}. Longest wait: ${(longestSilenceMs / 1000).toFixed(1)} s`,
  );
  for (const { kind, mib, descriptors } of trends) {
    console.log(
      `The ${kind}: ${mib.map((each) => each.toFixed(1)).join(" to ")} MiB, ${descriptors.join(" to ")} descriptors`,
    );
  }
  for (const failure of failures.slice(0, FAILURES_SHOWN)) console.error(failure);
  console.log(failures.length > 0 ? `FAILED, in ${failures.length} ways.` : "Passed.");
  process.exitCode = failures.length > 0 ? 1 : 0;
}

void main();
