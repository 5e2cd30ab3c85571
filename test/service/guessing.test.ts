import { afterEach, expect, test, vi } from "vitest";
import { EchoingGeneration, withMistakes } from "../../scripts/lib/echoing-generation";
import { seeded } from "../../scripts/lib/random";
import { zeroCounters } from "../../service/app/status";
import { createLoadedModel } from "../../service/backends/local/loaded-model";
import { Sequence } from "../../service/cache/sequence";
import { RestartableEngine } from "../../service/engine/restartable-engine";
import { StepCosts } from "../../service/scheduling/speculation/step-costs";
import { systemClock } from "../../service/base/clock";
import { Speculator } from "../../service/scheduling/speculation/speculator";
import { CACHE_SETTINGS, never } from "../support/fake-engine";
import { modelPath, withShortVocabulary } from "../support/models";
import { coldLogits, logitDistance, startEngine } from "../support/real-engine";

const TOLERANCE = 0.03;
const KINDS = ["dense", "sliding-window", "hybrid", "recurrent"];

afterEach(() => vi.restoreAllMocks());

test.each(KINDS)("wrong guesses leave no trace in the state of a %s model", async (kind) => {
  // Whatever this machine's speed, every step is free, so every repeat is tried.
  vi.spyOn(StepCosts.prototype, "of").mockReturnValue(1);
  vi.spyOn(StepCosts.prototype, "noteTakeBack").mockReturnValue();
  vi.spyOn(Speculator.prototype, "addCredit").mockReturnValue();
  const guessed = vi.spyOn(Sequence.prototype, "afterGuessing");

  const path = modelPath(withShortVocabulary(kind));
  const [warm, cold] = [await startEngine(path), await startEngine(path)];
  const settings = { cache: CACHE_SETTINGS, speculates: true };
  const model = createLoadedModel(new RestartableEngine(warm), settings, {
    counters: zeroCounters(),
    clock: systemClock,
  });
  const run = async (owner, prompt, count, earlierOutputs) => {
    const generation = new EchoingGeneration(prompt, count, earlierOutputs);
    // In a run, so small a model would have finished before it could be stopped for a guess.
    generation.propose = () => ({ guesses: [], required: [""] });
    const usage = await model.scheduler.run({ generation, owner, priority: "chat", signal: never });
    return { tokens: generation.tokens, usage };
  };

  // Together they go round the window's cells more than once.
  const random = seeded(1);
  const texts = Array.from({ length: 3 }, () => Array.from({ length: 150 }, () => random.int(300, 4000)));
  for (let turn = 0; turn < 9; turn++) {
    const owner = turn % texts.length;
    const prompt = texts[owner];
    const plain = await run(String(owner), prompt, 80);
    guessed.mockClear();
    const { tokens } = await run(String(owner), prompt, 80, [withMistakes(plain.tokens.slice(-88), 15 + turn)]);
    expect(guessed.mock.calls.length).toBeGreaterThan(1);
    texts[owner] = tokens;

    // What was set aside must survive steps that serve several sequences, and the way to the host and back.
    if (turn % 2 === 0) await model.moveToHost();
    const others = await Promise.all(texts.map((text, each) => run(String(each), text, 2)));
    texts.splice(0, texts.length, ...others.map((each) => each.tokens));
    const { usage } = await run(String(owner), texts[owner], 1);
    expect(usage.promptTokensComputed).toBe(1);
    expect(others[owner].usage.promptTokensReused).toBeGreaterThan(prompt.length);
    expect(logitDistance(await warm.engine.lastLogits(), await coldLogits(cold, texts[owner]))).toBeLessThan(TOLERANCE);
  }
});
