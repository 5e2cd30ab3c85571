// The real scheduler and speculator over an engine that recites a given answer, on a clock that runs as a card's would.
import { zeroCounters } from "../../service/app/status";
import { SequenceCache } from "../../service/cache/sequence-cache";
import { type Choice, type Engine, type Feed, NO_TOKEN, type StateKind, type Token } from "../../service/engine/engine";
import { GUESSES_MAX, tokensIn, TRIAL_STEP_TOKENS } from "../../service/engine/kernels";
import { Scheduler } from "../../service/scheduling/scheduler";
import { recomputes } from "../../service/scheduling/speculation/limits";
import { Speculator } from "../../service/scheduling/speculation/speculator";
import { FixedGeneration } from "./fixed-generation";

const CALL_MS = 0.1;

export function stepMsOnCard(tokens: number): number {
  return 4 * (1 + 0.15 * Math.log2(tokens) + tokens / 400);
}

export interface Recital {
  prompt: Token[];
  answer: Token[];
}

export class ScriptedCard {
  private nowMs = 0;
  private script: Token[] = [];
  private steps = 0;
  private readonly scheduler: Scheduler;

  /** A request can come before the warm-up has ended, and then nothing is known of what steps cost. */
  constructor(kind: StateKind, { isWarmedUp }: { isWarmedUp: boolean } = { isWarmedUp: true }) {
    const clock = { nowMs: (): number => this.nowMs };
    const call = (): Promise<void> => Promise.resolve(void (this.nowMs += CALL_MS));
    const calls: Partial<Engine> = { step: (feeds) => Promise.resolve(this.step(feeds)), truncate: call, share: call };
    const engine = calls as Engine;
    const counters = zeroCounters();
    const cache = new SequenceCache({
      engine,
      kind,
      counters,
      blockTokens: 128,
      blocks: 64,
      slots: 1,
      spillsEarly: () => false,
      hostBytes: () => 0,
      spareBuffers: 0,
      checkpoints: { stepTokens: Infinity, countMax: 0 },
    });
    const speculator = new Speculator({ clock, guessesMax: () => GUESSES_MAX, recomputes: recomputes(kind) });
    if (isWarmedUp)
      for (const tokens of TRIAL_STEP_TOKENS) speculator.noteTrialStep(tokens, CALL_MS + stepMsOnCard(tokens));
    const budget = { totalTokens: 512, picks: GUESSES_MAX + 1, guessesPerJob: 0 };
    this.scheduler = new Scheduler({ engine, cache, clock, counters, budget: () => budget, speculator, jobsMax: 1 });
  }

  /** Counts the steps that pick a token, the prompt's last among them. */
  async stepsFor({ prompt, answer }: Recital): Promise<number> {
    this.script = [...prompt, ...answer];
    this.steps = 0;
    const generation = new FixedGeneration(prompt, answer.length);
    await this.scheduler.run({ generation, owner: "", priority: "chat", signal: new AbortController().signal });
    if (generation.tokens.join() !== this.script.join()) throw new Error("guessing changed the answer");
    return this.steps;
  }

  private step(feeds: Feed[]): Choice[][] {
    this.nowMs += CALL_MS + stepMsOnCard(tokensIn(feeds));
    if (feeds.some(({ required }) => required.length > 0)) this.steps++;
    return feeds.map(({ position, tokens, required }) => {
      const picks: Choice[] = [];
      for (let next = tokens.length - required.length + 1; next <= tokens.length; next++) {
        const token = this.script[position + next] ?? NO_TOKEN;
        picks.push({ token, probability: 1, runnerUp: { token: NO_TOKEN, probability: 0 } });
        if (token !== tokens[next]) break;
      }
      return picks;
    });
  }
}
