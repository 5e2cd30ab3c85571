import { PrefixCache } from "../cache/prefix-cache";
import { Completer } from "../completion/completer";
import { Tokenizer } from "../completion/tokenizer";
import { Vocabulary } from "../completion/vocabulary";
import type { RunningEngine } from "../engine/launch";
import type { Counters, Status } from "../protocol/messages";
import type { Occupant } from "../residency/residency";
import { Scheduler } from "../scheduling/scheduler";

const BLOCK_TOKENS = 32;

/** Everything that is built on one engine. */
export interface Workload extends Occupant {
  completer: Completer;
  blocks(): Status["blocks"];
}

export function createWorkload({ engine, info, context }: RunningEngine, counters: Counters): Workload {
  const cache = new PrefixCache(engine, info.rewinds, counters);
  // A wrong guess must be taken back, which recurrent state does not allow.
  const guessesMax = info.rewinds ? context.picksPerStep - 1 : 0;
  const scheduler = new Scheduler(cache, { stepTokens: context.stepTokens, guessesMax }, counters);
  const tokenizer = new Tokenizer(engine, new Vocabulary(info.vocabulary));
  const total = Math.ceil(context.tokens / BLOCK_TOKENS);
  return {
    completer: new Completer(tokenizer, scheduler, Math.min(context.tokens, info.trainedTokens)),
    blocks: () => ({ total, free: total - Math.ceil(cache.length / BLOCK_TOKENS) }),
    moveToHost: () => cache.moveToHost(),
    moveToDevice: () => cache.moveToDevice(),
  };
}
