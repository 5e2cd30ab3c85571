import { measureBusy } from "./busy";
import { measureFastEngine } from "./fast-engine";
import { timeSuggestions } from "./latency";
import { measureOverhead } from "./overhead";
import { measureResting } from "./resting";
import { measureSpeculation } from "./speculation";
import { timeWaking } from "./waking";

/** The benchmarks that run on any back end, and so in the GPU kit too. */
export const SPEED_BENCHMARKS = {
  latency: timeSuggestions,
  overhead: measureOverhead,
  "fast-engine": measureFastEngine,
  speculation: measureSpeculation,
  resting: measureResting,
  busy: measureBusy,
  waking: timeWaking,
};
