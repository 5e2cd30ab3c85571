import { statSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname } from "node:path";
import { dropFromFileCache } from "../scripts/lib/machine";
import { seeded } from "../scripts/lib/random";
import { Sandbox } from "../scripts/lib/sandbox";
import type { SleepTier } from "../service/protocol/tiers";
import { LlamaServer } from "./llama-server";
import { settingsFor, type SpeedContext } from "./models";
import { median, printTable, ratio } from "./report";
import { readTrace, sliceOf } from "../scripts/lib/traces";

interface Way {
  name: string;
  fallAsleep: () => Promise<unknown>;
  pressKey: () => Promise<unknown>;
}

async function copyFile(path: string, memory: Buffer): Promise<void> {
  const file = await open(path);
  await file.read(memory).finally(() => file.close());
}

/** llama-server as shipped, and with its slot restored by hand. */
async function waysOfServer(server: LlamaServer, promptTokens: number): Promise<Way[]> {
  const random = seeded(2);
  // It gets a prompt that grows at its end, as ours does, so a restored slot leaves it one token to compute.
  const prompt = Array.from({ length: promptTokens }, () => random.int(1000, 40_000));
  const slot = (action: string): Promise<unknown> => server.post(`/slots/0?action=${action}`, { filename: "slot" });
  const complete = (): Promise<unknown> =>
    server.post("/completion", { prompt: [...prompt, random.int(1000, 40_000)], n_predict: 1, top_k: 1 });
  await complete();
  await slot("save");
  const fallAsleep = (): Promise<void> => server.untilAsleep();
  return [
    { name: "llama-server, as shipped", fallAsleep, pressKey: complete },
    { name: "llama-server, slot restored by hand", fallAsleep, pressKey: () => slot("restore").then(complete) },
  ];
}

/** From a key pressed while asleep to the first token. */
export async function timeWaking(context: SpeedContext): Promise<void> {
  const { models, backend, threads, quick, hasBaseline } = context;
  const model = await models.halfBillion();
  await using sandbox = new Sandbox({
    ...settingsFor(model, context),
    "completion.maxTokens": 1,
    "completion.prefetch": false,
    "idle.evictSeconds": 0,
  });
  const client = await sandbox.connectThroughBridge();
  const document = await client.open("App.svelte", sliceOf(readTrace("svelte"), 18_000, 0).startText);
  document.cursor = document.model.offsetAt({ line: 300, character: 0 });
  const { report } = await document.complete();
  const promptTokens = (report?.promptTokensComputed ?? 0) + (report?.promptTokensReused ?? 0);

  const random = seeded(1);
  const pressKey = async (): Promise<void> => {
    await document.type(String(random.int(0, 9)));
    const answer = await document.complete();
    if (!answer.report?.tokensGenerated) throw new Error("The key was answered without the model.");
  };
  const ours = (tier: SleepTier): Way => ({
    name: `Pilotlight, ${tier}`,
    pressKey,
    async fallAsleep() {
      await pressKey();
      await client.wake(); // returns once the work that follows waking is done
      await client.sleep(tier);
    },
  });

  const flags = ["--sleep-idle-seconds", "1", "--slot-save-path", dirname(model)];
  await using server = hasBaseline ? await LlamaServer.start(model, threads, flags) : undefined;
  const memory = Buffer.alloc(statSync(model).size, 1);
  const ways = [
    ...(server ? await waysOfServer(server, promptTokens) : []),
    ours("evicted"),
    ours("released"),
    {
      name: "A plain copy of the model's file into memory",
      fallAsleep: () => Promise.resolve(),
      pressKey: () => copyFile(model, memory),
    },
  ];
  const rows = [];
  for (const cache of ["warm", "cold"]) {
    const times = ways.map((): number[] => []);
    for (let round = 0; round < (quick ? 1 : 5); round++) {
      for (const [index, way] of ways.entries()) {
        // A sleeping side must not hold the file's pages for the other.
        await client.sleep("released");
        await server?.untilAsleep();
        await way.fallAsleep();
        if (cache === "cold") dropFromFileCache(model);
        const start = performance.now();
        await way.pressKey();
        times[index]?.push(performance.now() - start);
      }
    }
    const medians = times.map(median);
    const baselines = server ? medians.slice(0, 2) : [];
    rows.push(
      ...medians.map((ms, index) => [
        cache,
        String(ways[index]?.name),
        ms,
        ...baselines.map((each) => ratio(each, ms)),
      ]),
    );
  }
  const title = `Waking to the first token (0.5B shape, random weights, ${promptTokens}-token prompt, ${backend})`;
  const against = server ? ["Against as shipped", "Against by hand"] : [];
  printTable(title, ["File cache", "From", "Median ms", ...against], rows);
}
