import type { Clock } from "../../base/clock";
import { type CacheOptions, SequenceCache } from "../../cache/sequence-cache";
import type { Kernels } from "../../engine/kernels";
import { type EngineTarget, SEQUENCE_SLOTS } from "../../engine/placement";
import type { RestartableEngine } from "../../engine/restartable-engine";
import type { Templates } from "../../engine/templates";
import { Tokenizer } from "../../engine/tokenizer";
import { Vocabulary } from "../../engine/vocabulary";
import type { Counters } from "../../protocol/messages";
import type { PooledModel } from "../../residency/tiers";
import type { RightOfWay } from "../../scheduling/right-of-way";
import { Scheduler, type SchedulerOptions } from "../../scheduling/scheduler";
import { DraftedEngine } from "../../scheduling/speculation/drafted-engine";
import { guessingOn } from "../../scheduling/speculation/limits";
import { Speculator } from "../../scheduling/speculation/speculator";
import { warmUp } from "../../scheduling/warm-up";
import type { CompletionModel } from "../backend";
import { LocalChatWriter } from "./chat-writer";
import { LocalCompletionWriter } from "./completion-writer";

/** A block is copied a layer at a time, so smaller ones would make a spill mostly overhead. */
const BLOCK_TOKENS = 128;
/** A client has one completion in flight, and one more that is being cancelled. */
const JOBS_MAX = 256;

export interface CacheSettings extends Pick<CacheOptions, "spareBuffers" | "checkpoints"> {
  /** For all models together. */
  hostBytes: number;
}

/** The cache is built with its engine, so a change to either starts both afresh. */
export interface ModelTarget extends EngineTarget {
  cache: CacheSettings;
  speculates: boolean;
}

/** Everything that is built on one engine. It outlives that engine's process, with its state on the host. */
export interface LoadedModel extends PooledModel, CompletionModel {
  cache: SequenceCache;
  scheduler: Scheduler;
  chatWriter: LocalChatWriter;
}

/** What all models share. */
export interface ModelParts {
  counters: Counters;
  clock: Clock;
  templates: Templates;
  rightOfWay?: RightOfWay;
}

export function createLoadedModel(
  restartable: RestartableEngine,
  { cache: settings, speculates }: Pick<ModelTarget, "cache" | "speculates">,
  { counters, clock, templates, rightOfWay }: ModelParts,
  hostShare: (budgetBytes: number) => number = (budgetBytes) => budgetBytes,
): LoadedModel {
  const { info, context, target } = restartable.running;
  const drafted = target.draft && new DraftedEngine(restartable, () => restartable.running.context.stepTokens);
  const engine = drafted ?? restartable;
  const cache = new SequenceCache({
    ...settings,
    engine,
    counters,
    kind: info.kind,
    blockTokens: BLOCK_TOKENS,
    blocks: Math.floor(context.tokens / BLOCK_TOKENS),
    slots: SEQUENCE_SLOTS,
    hostBytes: () => hostShare(settings.hostBytes),
    spillsEarly: () => restartable.running.backend === "vulkan",
  });
  const guessing = guessingOn(restartable);
  const budget: SchedulerOptions["budget"] = () => ({
    totalTokens: restartable.running.context.stepTokens,
    picks: context.picksPerStep,
    guessesPerJob: guessing.wordGuessesMax(),
  });
  const speculator = speculates && guessing.isPossible ? new Speculator({ ...guessing, clock, drafted }) : undefined;
  const kernels = (): Kernels | undefined => restartable.running.kernels;
  const scheduler = new Scheduler({
    engine,
    cache,
    clock,
    counters,
    budget,
    placement: guessing.placement,
    speculator,
    rightOfWay,
    kernels,
    jobsMax: JOBS_MAX,
  });
  const tokenizer = new Tokenizer(engine, new Vocabulary(info.vocabulary));
  const contextTokens = Math.min(cache.capacityTokens, info.trainedTokens);
  const { vocabulary } = tokenizer;
  return {
    cache,
    scheduler,
    tokenizer,
    contextTokens,
    chatWriter: new LocalChatWriter({
      engine,
      templates,
      info,
      modelName: target.model.name,
      scheduler,
      clock,
      contextTokens,
    }),
    createWriter: () => new LocalCompletionWriter({ engine, scheduler, vocabulary, contextTokens, clock }),
    estimateTokens: async (text) => (await tokenizer.encode(text)).length,
    get fault() {
      return scheduler.fault;
    },
    async warmUp(signal) {
      const { kernels } = restartable.running;
      while (kernels?.warmUpSteps.length && !signal.aborted) {
        const parts = {
          engine: restartable,
          hasDraft: drafted !== undefined,
          allocator: cache.allocator,
          kernels,
          clock,
          speculator,
        };
        if (!(await scheduler.whenIdle((isWanted) => warmUp(parts, () => isWanted() || signal.aborted)))) return;
      }
    },
    hostBytes: () => cache.host.bytes,
    moveToHost: () => cache.spillAll(),
    dropSpares: () => cache.host.trim(0),
  };
}
