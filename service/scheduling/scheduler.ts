import type { Clock } from "../base/clock";
import { PilotlightError } from "../base/errors";
import type { SequenceCache } from "../cache/sequence-cache";
import type { Engine, Feed, Token } from "../engine/engine";
import { type Kernels, tokensIn } from "../engine/kernels";
import type { Counters } from "../protocol/messages";
import { admitWaiting } from "./admission";
import { commit, count, type RunningJob } from "./commit";
import type { Generation, Usage } from "./generation";
import { IsolatedGeneration } from "./isolated-generation";
import { inOrder, isKey, type Job, rankOf, type Submission } from "./job";
import { canStartRun, JobRun, type RunFeed } from "./job-run";
import { Pacer } from "./pacer";
import { type PlannedFeed, isDecoding, planStep, type StepBudget } from "./plan";
import type { RightOfWay } from "./right-of-way";
import type { Speculation, Speculator } from "./speculation/speculator";

export interface SchedulerOptions {
  engine: Pick<Engine, "step">;
  cache: SequenceCache;
  clock: Pick<Clock, "nowMs">;
  counters: Counters;
  /** It changes when the engine moves between the card and the CPU. */
  budget: () => Omit<StepBudget, "prefillTokens">;
  /** Names where the engine runs now. Each place has its own pace. */
  placement?: () => string;
  speculator?: Speculator;
  rightOfWay?: RightOfWay;
  /** Which kernels the present engine process has compiled. Undefined on the CPU. */
  kernels?: () => Kernels | undefined;
  /** The limit on waiting and running jobs together. */
  jobsMax: number;
}

interface IdleTask {
  run: () => Promise<void>;
  reject: (error: unknown) => void;
}

/** Runs every request on one engine, a batch at a time: admit, plan, execute, commit. */
export class Scheduler {
  /** Set once a step or a move of state has failed. What the engine holds is then unknown, so nothing more is run. */
  fault?: { error: unknown };

  /** In order of arrival. */
  private jobs: Job[] = [];
  private readonly pacers = new Map<string | undefined, Pacer>();
  private readonly idleTasks: IdleTask[] = [];
  private isLooping = false;
  private runUnderWay?: JobRun;
  /** Set while every job stands still for a key on another model. */
  private resume?: () => void;
  /** Whether the queue has changed since the loop last put it in order. */
  private hasNews = false;

  constructor(private readonly options: SchedulerOptions) {}

  /** What each token of a long prompt takes. Undefined until that has been measured. */
  get msPerPromptToken(): number | undefined {
    return this.pacer.msPerPromptToken;
  }

  /** How many of `tokens` a job of this owner's would not have to compute. */
  cachedLength(owner: string, tokens: readonly Token[]): number {
    return this.options.cache.cachedLength(owner, tokens);
  }

  /** Settles once: when the generation has finished, or within a step of its cancellation. Its state stays cached. */
  async run(submission: Submission): Promise<Usage> {
    const { clock, cache, jobsMax, rightOfWay } = this.options;
    const { generation, owner, priority, isAwaited, isExpected, stepMs, signal } = submission;
    const usage: Usage = { promptTokensComputed: 0, promptTokensReused: 0, tokensGenerated: 0 };
    if (this.fault) throw this.fault.error;
    if (isKey(priority)) this.pacer.noteKey(clock.nowMs());
    if (generation.finished) {
      count({ usage, priority }, "promptTokensReused", generation.tokens.length, this.options.counters);
      return usage;
    }

    if (generation.lengthMax > cache.capacityTokens) {
      throw new PilotlightError("request-too-large", {
        problem: `The request needs ${generation.lengthMax} tokens of KV cache, and there are ${cache.capacityTokens}.`,
        remedy: 'Shorten it, or raise "engine.contextTokens".',
      });
    }
    if (this.jobs.length >= jobsMax) {
      throw new PilotlightError("busy", { problem: `${jobsMax} requests are already waiting.`, remedy: "Try again." });
    }
    using _claim = rightOfWay?.claim(priority);
    return await new Promise((resolve, reject) => {
      this.jobs.push({
        // Spelled out: objects made by spreading each get a shape of their own, which slows every step.
        generation: new IsolatedGeneration(generation),
        owner,
        priority,
        isAwaited,
        isExpected,
        stepMs,
        signal,
        usage,
        resolve,
        reject,
        entry: undefined,
        hasStarted: false,
        agreedLength: generation.settledLength,
        lastProgressMs: clock.nowMs(),
      });
      this.reconsider();
      if (!this.isLooping) void this.loop();
    });
  }

  /**
   * Runs `task` once there is no job, with the engine and the cache to itself. It should end when `isWanted` turns
   * true.
   */
  async whenIdle<T>(task: (isWanted: () => boolean) => Promise<T>): Promise<T> {
    if (this.fault) throw this.fault.error;
    return new Promise((resolve, reject) => {
      this.idleTasks.push({ run: async () => resolve(await task(() => this.jobs.length > 0)), reject });
      if (!this.isLooping) void this.loop();
    });
  }

  private get pacer(): Pacer {
    const placement = this.options.placement?.();
    const pacer = this.pacers.get(placement) ?? new Pacer();
    this.pacers.set(placement, pacer);
    return pacer;
  }

  /** Has the loop plan afresh, after the step that is under way. */
  private reconsider(): void {
    this.hasNews = true;
    this.runUnderWay?.interrupt();
    this.resume?.();
  }

  private mustWait({ priority }: Job): boolean {
    return this.options.rightOfWay?.mustWait(priority) ?? false;
  }

  private async loop(): Promise<void> {
    const { cache, clock, rightOfWay } = this.options;
    using _watch = rightOfWay?.onChange(() => {
      if (this.resume || this.jobs.some((job) => this.mustWait(job))) this.reconsider();
    });
    this.isLooping = true;
    try {
      while (this.retireEnded() > 0 || this.idleTasks.length > 0) {
        if (this.jobs.length === 0) {
          await this.idleTasks[0]?.run();
          this.idleTasks.shift();
          continue;
        }
        const nowMs = clock.nowMs();
        const queue = inOrder(this.jobs, nowMs);
        this.hasNews = false;
        let ready = queue.filter((job) => !this.mustWait(job));
        if (ready.length === 0) {
          await new Promise<void>((resolve) => (this.resume = resolve));
          this.resume = undefined;
          continue;
        }
        await admitWaiting(ready, queue, cache, nowMs);
        // They need what a job that stands still is holding, so that must go on.
        if (!ready.some(({ entry }) => entry?.use === "running"))
          await admitWaiting((ready = queue), queue, cache, nowMs);
        await this.step(ready, nowMs);
      }
    } catch (error) {
      this.fault = { error };
      for (const { reject } of [...this.jobs.splice(0), ...this.idleTasks.splice(0)]) reject(error);
    }
    this.isLooping = false;
  }

  /** Answers finished and cancelled jobs. Returns how many are left. */
  private retireEnded(): number {
    this.jobs = this.jobs.filter((job) => {
      if (!job.generation.finished && !job.signal.aborted) return true;
      if (job.entry) this.options.cache.release(job.entry);
      if (job.generation.failure) job.reject(job.generation.failure.error);
      else job.resolve(job.usage);
      return false;
    });
    return this.jobs.length;
  }

  private async step(ready: readonly Job[], nowMs: number): Promise<void> {
    const { clock, budget, speculator } = this.options;
    const runnables: RunningJob[] = [];
    for (const job of ready) {
      if (job.entry?.use !== "running") continue;
      const { generation } = job;
      const state = job.entry.sequence;
      const position = state.resumePosition(generation.tokens, job.agreedLength);
      if (generation.generated > 0) job.agreedLength = position;
      // A generation may start over, with another prompt.
      if (position < state.tokens.length) await state.rewind(position);
      const stopAt = state.checkpointDue(generation.branchPoints);
      runnables.push({ job, state, generation, sequence: state.id, position, stopAt, draft: undefined });
    }

    // Only a job that runs alone speculates. Its guesses would slow every other job in the step.
    const alone = runnables.length === 1 ? runnables[0] : undefined;
    const speculation = alone && isDecoding(alone) ? await speculator?.begin(alone) : undefined;
    if (alone) alone.draft = speculation?.draft;

    const planned = planStep(runnables, { ...budget(), prefillTokens: this.prefillBudget(runnables, nowMs) });
    const starts = planned.filter(canStartRun);
    const mayRun = !this.hasNews && starts.length === runnables.length;
    // Programs read an answer a run at a time, which spares several processes a wake for each token.
    const isForPrograms = runnables.every(({ job }) => job.priority === "served" && job.generation.generated > 0);
    if (mayRun && isForPrograms) await this.executeRun(starts, { reports: false }, speculation);
    else if (mayRun && ready.length === 1 && this.pacer.isFastEnoughToRun)
      await this.executeRun(starts, { reports: true }, speculation);
    else await this.executeStep(planned, speculation);

    for (const { runnable } of planned) {
      runnable.job.lastProgressMs = clock.nowMs();
      if (runnable.state.tokens.length === runnable.stopAt) {
        await runnable.state.takeCheckpoint(runnable.generation.branchPoints);
      }
    }
  }

  private async executeStep(planned: PlannedFeed<RunningJob>[], speculation?: Speculation): Promise<void> {
    const { engine, clock, counters } = this.options;
    const feeds = planned.map(({ feed }) => feed);
    const guessing = planned.filter(({ feed }) => feed.required.length > 1);
    const startMs = clock.nowMs();
    for (const { runnable } of guessing) await runnable.state.beforeGuessing();
    const picks = await engine.step(feeds);
    const stepMs = clock.nowMs() - startMs;

    for (const [index, { runnable, feed }] of planned.entries()) commit(runnable, feed, picks[index] ?? [], counters);
    const committedMs = clock.nowMs();
    for (const { runnable, feed } of guessing) {
      await runnable.state.afterGuessing(runnable.generation.tokens, feed.position);
    }

    if (this.mayHaveCompiled(feeds)) return;
    const prefilled = tokensIn(planned.filter(({ isPrefill }) => isPrefill).map(({ feed }) => feed));
    if (!speculation?.draft.length) this.pacer.noteStep(prefilled, stepMs);
    speculation?.conclude(picks[0] ?? [], stepMs, clock.nowMs() - committedMs);
  }

  /** With no prompt to compute and nothing to guess, the engine goes on by itself. */
  private async executeRun(
    planned: RunFeed[],
    { reports }: { reports: boolean },
    speculation?: Speculation,
  ): Promise<void> {
    const { engine, clock, counters, speculator } = this.options;
    const feeds = planned.map(({ feed }) => feed);
    const wouldGuess = (generation: Generation): boolean => speculator?.wouldGuess(generation) ?? false;
    using run = (this.runUnderWay = new JobRun(planned, { counters, reports, wouldGuess }));
    const startMs = clock.nowMs();
    const picks = await engine.step(feeds, run).finally(() => (this.runUnderWay = undefined));
    const [firstPicks = []] = picks;
    const stepMs = (clock.nowMs() - startMs) / firstPicks.length;
    run.commit(picks);

    const laterStep = feeds.map((feed) => ({ ...feed, tokens: feed.tokens.slice(-1) }));
    const steps = firstPicks.map((_, index) => (index === 0 ? feeds : laterStep));
    if (steps.filter((step) => this.mayHaveCompiled(step)).length > 0) return;
    this.pacer.noteStep(0, stepMs);
    speculation?.conclude(firstPicks.slice(0, 1), stepMs, 0);
    // A first step of several tokens would make all the others look slow.
    if (tokensIn(feeds) === 1 && firstPicks.length > 1) speculator?.notePlainStep(stepMs, firstPicks.length - 1);
  }

  /** A step that compiled kernels says nothing about how long later ones take. */
  private mayHaveCompiled(feeds: readonly Feed[]): boolean {
    return this.options.kernels?.()?.noteStep(tokensIn(feeds)) ?? false;
  }

  private prefillBudget(runnables: readonly RunningJob[], nowMs: number): number {
    const first = runnables.find((runnable) => !isDecoding(runnable))?.job;
    if (!first) return 0;
    const sharesStep = runnables.some(
      (runnable) => isDecoding(runnable) && rankOf(runnable.job, nowMs) <= rankOf(first, nowMs),
    );
    const isAwaited = first.isAwaited ?? isKey(first.priority);
    const isExpected = first.isExpected ?? false;
    const fillsPause = first.priority === "prefetch";
    return this.pacer.prefillTokens({ isAwaited, isExpected, fillsPause, sharesStep, stepMs: first.stepMs, nowMs });
  }
}
