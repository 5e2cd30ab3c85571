import { Mutex } from "async-mutex";
import type { Clock } from "../../base/clock";
import type { Engine, Token } from "../../engine/engine";
import type { Vocabulary } from "../../engine/vocabulary";
import type { Scheduler } from "../../scheduling/scheduler";
import type { CompletionJob, CompletionOutput, CompletionWriter, Lookahead, PrefillPace } from "../backend";
import { readBack } from "../prompt-record";
import { HealedGeneration } from "./healed-generation";

/** Enough for a suggestion, the line after it, and the few keys between accepting the one and wanting the other. */
const GENERATIONS_REMEMBERED = 4;

export interface LocalWriterOptions {
  engine: Pick<Engine, "pickAgain">;
  scheduler: Pick<Scheduler, "run" | "msPerPromptToken" | "cachedLength">;
  vocabulary: Vocabulary;
  contextTokens: number;
  clock: Pick<Clock, "nowMs">;
}

/** Writes one document's suggestions on the local engine. Each job takes over what the last few have computed. */
export class LocalCompletionWriter implements CompletionWriter, Lookahead {
  readonly lookahead: Lookahead = this;

  /** The latest first. */
  private generations: HealedGeneration[] = [];
  /** Taking over may ask the engine, and jobs must join `generations` in the order in which they came. */
  private readonly takingOver = new Mutex();
  private lastWritten?: { generation: HealedGeneration; sequenceName: string; nextLine?: HealedGeneration };

  constructor(private readonly options: LocalWriterOptions) {}

  get msPerPromptToken(): number | undefined {
    return this.options.scheduler.msPerPromptToken;
  }

  cachedLength(sequenceName: string, tokens: readonly Token[]): number {
    return this.options.scheduler.cachedLength(sequenceName, tokens);
  }

  async write(job: CompletionJob): Promise<CompletionOutput | undefined> {
    const { scheduler, vocabulary, clock } = this.options;
    const { sequenceName, signal } = job;
    let firstTokenAtMs: number | undefined;
    const generation = this.createGeneration(job, () => (firstTokenAtMs = clock.nowMs()));
    await this.takeOverEarlierWork(generation);
    const priority = job.background ? "prefetch" : "completion";
    const usage = await scheduler.run({ generation, owner: sequenceName, priority, ...job.background, signal });
    if (!generation.finished) return undefined;
    // The step that was under way for an earlier job may have finished this one, and the scheduler then saw none of it.
    if (usage.promptTokensComputed === 0) usage.promptTokensReused ||= generation.promptLength;

    const alternatives = job.alternatives > 0 ? await this.writeAlternatives(generation, job) : [];
    this.lastWritten = { generation, sequenceName };
    return {
      best: generation,
      alternatives,
      usage,
      promptTokens: generation.promptLength,
      firstTokenAtMs,
      readBack: () => readBack(generation, usage.promptTokensReused, vocabulary),
    };
  }

  prefetch(job: CompletionJob): Promise<void> {
    return this.runAhead(this.createGeneration(job), job.sequenceName, job.signal);
  }

  async prefetchNextLine(signal: AbortSignal): Promise<void> {
    const last = this.lastWritten;
    if (!last || last.nextLine?.finished) return;
    last.nextLine = last.generation.nextLine(this.options.contextTokens);
    await this.runAhead(last.nextLine, last.sequenceName, signal);
  }

  async prefill(job: CompletionJob, pace: PrefillPace): Promise<boolean> {
    const { sequenceName, signal } = job;
    const generation = this.createGeneration({ ...job, maxTokens: 1 });
    await this.options.scheduler.run({ generation, owner: sequenceName, priority: "prefetch", ...pace, signal });
    return generation.finished;
  }

  private createGeneration(job: CompletionJob, onFirstToken?: () => void): HealedGeneration {
    const { prompt, maxTokens, minConfidence, isComplete, isStranded } = job;
    const { vocabulary } = this.options;
    return new HealedGeneration({ prompt, vocabulary, maxTokens, minConfidence, isComplete, isStranded, onFirstToken });
  }

  private async runAhead(generation: HealedGeneration, sequenceName: string, signal: AbortSignal): Promise<void> {
    await this.takeOverEarlierWork(generation);
    await this.options.scheduler.run({
      generation,
      owner: sequenceName,
      priority: "prefetch",
      isExpected: true,
      signal,
    });
  }

  private takeOverEarlierWork(generation: HealedGeneration): Promise<void> {
    return this.takingOver.runExclusive(async () => {
      await generation.replay(this.generations, this.options.engine);
      const others = this.generations.filter((earlier) => !generation.supersedes(earlier));
      this.generations = [generation, ...others].slice(0, GENERATIONS_REMEMBERED);
    });
  }

  /** Each runs in a sequence of its own, which shares the prompt's blocks with the first. */
  private async writeAlternatives(first: HealedGeneration, job: CompletionJob): Promise<HealedGeneration[]> {
    const { owner, alternatives, signal } = job;
    const branches = first.branches(alternatives);
    await Promise.all(
      branches.map((generation, index) =>
        this.options.scheduler.run({ generation, owner: `${owner} branch ${index}`, priority: "completion", signal }),
      ),
    );
    return branches.filter(({ finished }) => finished);
  }
}
