// No request of the protocol has so long a prompt, so this drives the real scheduler and engine directly.
import { setTimeout as delay } from "node:timers/promises";
import { schedulerOn, startBareEngine } from "../scripts/lib/bare-engine";
import { FixedGeneration } from "../scripts/lib/fixed-generation";
import { seeded } from "../scripts/lib/random";
import type { EngineControl, Feed, Token } from "../service/engine/engine";
import type { BenchContext } from "./models";
import { median, percentile, printTable, ratio } from "./report";
import { SUGGESTION_TOKENS } from "./typists";

/** From an answer to the next key: a fast typist who never pauses. */
const KEY_GAP_MS = { min: 50, max: 150 };
const IDLE_KEYS = 40;

interface Key {
  firstTokenMs: number;
  wholeMs: number;
  stepsWaited: number;
}

export async function measureContention({ models, threads, quick }: BenchContext): Promise<void> {
  const longTokens = quick ? 1000 : 8000;
  await using running = await startBareEngine(await models.starter(), { threads, contextTokens: 10_240 });
  let onStepEnd: (feeds: Feed[]) => void = () => undefined;
  const engine = Object.create(running.engine, {
    // One step to a call, so that each can be seen. On a CPU the starter is too slow for more in any case.
    step: { value: (feeds: Feed[]) => running.engine.step(feeds).finally(() => onStepEnd(feeds)) },
  }) as EngineControl;
  const scheduler = schedulerOn({ ...running, engine }, { speculates: false });

  const random = seeded(1);
  const tokens = (count: number): Token[] => Array.from({ length: count }, () => random.int(1000, 40_000));
  const { signal } = new AbortController();
  const typed = tokens(1024);
  const press = async (): Promise<Key> => {
    await delay(random.int(KEY_GAP_MS.min, KEY_GAP_MS.max));
    const generation = new FixedGeneration([...typed, ...tokens(1)], SUGGESTION_TOKENS);
    const start = performance.now();
    const key = { firstTokenMs: 0, wholeMs: 0, stepsWaited: 0 };
    onStepEnd = (feeds) => {
      // The editor came first, so it has the first slot.
      if (!feeds.some((feed) => feed.sequence === 0)) key.stepsWaited += Number(key.firstTokenMs === 0);
      else key.firstTokenMs ||= performance.now() - start;
    };
    await scheduler.run({ generation, owner: "editor", priority: "completion", signal });
    return { ...key, wholeMs: performance.now() - start };
  };

  await press();
  const idle: Key[] = [];
  for (let key = 0; key < IDLE_KEYS; key++) idle.push(await press());

  const long = new FixedGeneration(tokens(longTokens), 1);
  const start = performance.now();
  const finished = scheduler.run({ generation: long, owner: "chat", priority: "chat", signal });
  const busy: Key[] = [];
  while (!long.finished) busy.push(await press());
  await finished;
  const seconds = Math.round((performance.now() - start) / 1000);

  const rows = (["firstTokenMs", "wholeMs"] as const).map((field) => {
    const [quiet, crowded] = [idle, busy].map((keys) => keys.map((key) => key[field])) as [number[], number[]];
    const name = field === "wholeMs" ? `${SUGGESTION_TOKENS} tokens` : "First token";
    return [name, median(quiet), median(crowded), ratio(median(crowded), median(quiet)), percentile(crowded, 0.95)];
  });
  const title = `Keys while another client's ${longTokens}-token prompt is computed (starter)`;
  printTable(title, ["Time to", "Idle, median ms", "Busy, median ms", "Ratio", "Busy, 95th percentile"], rows);
  const waited = Math.max(...busy.map((key) => key.stepsWaited));
  console.log(
    `\nThe prompt finished after ${seconds} s and ${busy.length} keys. No key waited more than ${waited} step.`,
  );
}
