import { FixedGeneration } from "../scripts/lib/fixed-generation";
import { zeroCounters } from "../service/app/status";
import { systemClock } from "../service/base/clock";
import { SequenceCache } from "../service/cache/sequence-cache";
import type { Choice, Engine, Feed } from "../service/engine/engine";
import { PRIORITIES } from "../service/scheduling/job";
import { Scheduler } from "../service/scheduling/scheduler";
import { median, printTable, ratio } from "./report";

const PROMPT_TOKENS = 1024;
const CHOICE: Choice = { token: 1, probability: 1, runnerUp: { token: 2, probability: 0 } };
const STEPS = 2000;

/** All that the service does between two steps, with every sequence generating and an engine that does nothing. */
export async function timePlanning(): Promise<void> {
  await msBetweenSteps(32); // warms the JIT
  const few = await msBetweenSteps(32);
  const many = await msBetweenSteps(320);
  const rows = [
    [32, few, "1×"],
    [320, many, ratio(many, few)],
  ];
  printTable("Committing one step and planning the next", ["Sequences", "Median ms", "Against 32"], rows);
}

async function msBetweenSteps(sequences: number): Promise<number> {
  const gaps: number[] = [];
  let lastStepEnd = 0;
  const step = (feeds: Feed[]): Promise<Choice[][]> => {
    if (feeds.length === sequences) gaps.push(performance.now() - lastStepEnd);
    const picks = feeds.map(({ required }) => required.map(() => CHOICE));
    lastStepEnd = performance.now();
    return Promise.resolve(picks);
  };
  const engine = { step, truncate: () => Promise.resolve() } as Partial<Engine> as Engine;
  const counters = zeroCounters();
  const cache = new SequenceCache({
    engine,
    counters,
    kind: "dense",
    blockTokens: 128,
    blocks: 32 * sequences,
    slots: sequences,
    spillsEarly: () => false,
    hostBytes: () => 0,
    spareBuffers: 0,
    checkpoints: { stepTokens: 256, countMax: 0 },
  });
  const budget = { totalTokens: PROMPT_TOKENS * sequences, picks: sequences, guessesPerJob: 0 };
  const scheduler = new Scheduler({
    engine,
    cache,
    counters,
    budget: () => budget,
    clock: systemClock,
    jobsMax: sequences,
  });

  const { signal } = new AbortController();
  await Promise.all(
    Array.from({ length: sequences }, (_, index) => {
      const generation = new FixedGeneration(Array<number>(PROMPT_TOKENS).fill(index + 2), STEPS);
      const priority = PRIORITIES[index % PRIORITIES.length] ?? "completion";
      return scheduler.run({ generation, owner: String(index), priority, signal });
    }),
  );
  return median(gaps);
}
