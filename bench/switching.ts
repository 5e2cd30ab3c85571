import { TINY } from "../scripts/lib/architectures";
import type { LspClient, OpenDocument } from "../scripts/lib/lsp-client";
import { residentBytes, softwareVulkan } from "../scripts/lib/machine";
import { Sandbox } from "../scripts/lib/sandbox";
import type { BenchContext } from "./models";
import { median, printTable, ratio } from "./report";
import { readTrace, sliceOf } from "../scripts/lib/traces";

const MIB = 2 ** 20;
/** About 4 MiB of KV for a prompt, so that 200 files overflow the budget three times. */
const WIDE_KV = { ...TINY, layers: 4, width: 256, heads: 4, kvHeads: 4 };

export async function measureSwitching(context: BenchContext): Promise<void> {
  const source = sliceOf(readTrace("svelte"), 18_000, 0).startText;
  await measureBudget(context, source);

  const rows = [await timeKeys(context, source, "CPU, starter", await context.models.starter(), "cpu", {})];
  const vulkan = softwareVulkan();
  if (!vulkan) console.log("\nThere is no software Vulkan device here, so its row is missing.");
  else {
    rows.push(
      await timeKeys(
        context,
        source,
        "Software Vulkan, random weights",
        await context.models.random("dense"),
        "vulkan",
        vulkan,
      ),
    );
  }
  const header = ["Device", "Pool empty, ms", "Pool full", "After churn"];
  printTable("A keystroke as the KV pool fills, against a second service whose pool stays empty", header, rows);
}

/** Every line names the file, so no two files share a prefix. */
async function openFile(client: LspClient, source: string, number: number): Promise<OpenDocument> {
  const document = await client.open(`${number}.js`, source.replaceAll("\n", ` // ${number}\n`));
  document.cursor = document.model.offsetAt({ line: 300, character: 0 });
  await document.complete();
  return document;
}

async function measureBudget({ models, quick }: BenchContext, source: string): Promise<void> {
  const model = await models.random("dense", WIDE_KV);
  await using sandbox = new Sandbox({ "completion.model": model, "engine.backend": "cpu", "cache.hostMiB": 256 });
  const client = await sandbox.connectThroughBridge({ "completion.maxTokens": 1 });
  const rows = [];
  let peak = 0;
  for (let file = 1; file <= (quick ? 100 : 200); file++) {
    await openFile(client, source, file);
    const { hostBytes, enginePid, servicePid } = await client.status();
    peak = Math.max(peak, hostBytes.state);
    if (file % 50 === 0) rows.push([file, peak / MIB, residentBytes(enginePid) / MIB, residentBytes(servicePid) / MIB]);
  }
  printTable(
    "Many files under a 256 MiB budget (random weights)",
    ["Files", "Peak state, MiB", "Engine resident", "Service resident"],
    rows,
  );
}

async function timeKeys(
  { threads, quick }: BenchContext,
  source: string,
  title: string,
  model: string,
  backend: string,
  env: NodeJS.ProcessEnv,
): Promise<(string | number)[]> {
  const settings = {
    "completion.model": model,
    "completion.maxTokens": 1,
    // Or each service would compute while the other is timed.
    "completion.prefetch": false,
    "engine.backend": backend,
    "engine.threads": threads,
    "idle.evictSeconds": 0,
  };
  await using emptyService = new Sandbox(settings, env);
  await using fullService = new Sandbox(settings, env);
  const client = await fullService.connectThroughBridge();
  const alone = await openFile(await emptyService.connectThroughBridge(), source, 0);

  /** The same keys go to both services in turn. Each is a digit that neither is likely to have foreseen. */
  const compare = async (crowded: OpenDocument): Promise<[number, number]> => {
    const times: [number[], number[]] = [[], []];
    await crowded.complete();
    for (let key = 0; key < (quick ? 10 : 60); key++) {
      for (const [side, document] of [alone, crowded].entries()) {
        await document.type(String((key * 7) % 10));
        const { report } = await document.complete();
        if (report?.tokensGenerated) times[side]?.push(report.milliseconds);
      }
    }
    return [median(times[0]), median(times[1])];
  };

  // Three prompts fill the pool. The file that is typed in comes last, and so lies highest.
  const others = [await openFile(client, source, 1), await openFile(client, source, 2)];
  const crowded = await openFile(client, source, 0);
  const full = await compare(crowded);

  for (const number of [3, 4]) others.push(await openFile(client, source, number));
  for (let visit = 0; visit < 20; visit++) {
    const document = [crowded, ...others][(visit * 3) % 5];
    if (document !== crowded) await document?.type("value = 1; ");
    await document?.complete();
  }
  const churned = await compare(crowded);
  return [title, full[0], ...[full, churned].map(([empty, other]) => ratio(other, empty))];
}
