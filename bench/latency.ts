import { setTimeout as delay } from "node:timers/promises";
import { Sandbox } from "../scripts/lib/sandbox";
import { LlamaServer } from "./llama-server";
import { settingsFor, type SpeedContext } from "./models";
import { figure, mean, median, percentile, printTable, ratio } from "./report";
import { readTrace, sliceOf, type Trace } from "../scripts/lib/traces";
import { baselineTypist, pilotlightTypist, replay, type Sample, SUGGESTION_TOKENS } from "./typists";

const FIRST_KEY = 9000;
const KEYS = 200;
/** The sides take turns in runs this long, so a machine that slows down slows both. */
const TURN_KEYS = 50;
/** Lets the step that is under way at a turn's end finish before the other side is timed. */
const SETTLE_MS = 1000;

const SUMMARIES = { Median: median, Mean: mean, "95th percentile": (values: number[]) => percentile(values, 0.95) };

interface Pair {
  ours: Sample;
  theirs?: Sample;
}

/** Time from a key to its first new token and to its whole suggestion, with the trace's own pauses. */
export async function timeSuggestions(context: SpeedContext): Promise<void> {
  const { models, quick } = context;
  const runs = [
    { title: "0.5B shape", model: await models.halfBillion(), name: "svelte" },
    { title: "Starter", model: await models.starter(), name: "svelte" },
    { title: "Starter", model: await models.starter(), name: "prose" },
  ] as const;
  const [times, tokens]: [(string | number)[][], (string | number)[][]] = [[], []];
  for (const run of runs) {
    // One key more, which warms both sides up and is not counted.
    const trace = sliceOf(readTrace(run.name), FIRST_KEY - 1, 1 + (quick ? 20 : KEYS));
    const { pairs, backgroundTokens } = await replayBoth(run.model, trace, context);
    const title = `${run.title}, ${trace.title}`;
    const misses = pairs.filter(({ ours, theirs }) => !ours.wasCached && !theirs?.wasCached);
    // Pilotlight stops at a line's end, and takes over picks that it has made before. This row credits neither.
    const full = misses.filter(({ ours }) => ours.generated >= SUGGESTION_TOKENS - 1);
    times.push(
      [title, "The first new token", misses.length, ...compare(misses, "firstTokenMs")],
      ["", "The suggestion", misses.length, ...compare(misses, "ms")],
      ["", `${SUGGESTION_TOKENS} new tokens`, full.length, ...compare(full, "ms")],
    );
    const means = (field: "promptTokens" | "computed"): string => both(misses, field, mean).map(figure).join(" / ");
    const shortLengths = misses.flatMap(({ ours }) => (ours.wasShort ? ours.promptTokens : []));
    const short = [
      `${figure((100 * shortLengths.length) / misses.length)} %`,
      shortLengths.length > 0 ? mean(shortLengths) : "",
    ];
    tokens.push([
      title,
      pairs.length,
      means("promptTokens"),
      ...short,
      means("computed"),
      backgroundTokens / pairs.length,
    ]);

    const bars = Object.entries(SUMMARIES).map(([label, summary]) => ({
      label,
      ms: both(misses, "firstTokenMs", summary),
    }));
    if (run === runs[0]) await context.drawChart?.(bars);
  }
  const summaries = Object.keys(SUMMARIES).flatMap((name) => [`${name}, ms`, "Ratio"]);
  printTable(
    "Keys that miss both result caches, Pilotlight / llama-server",
    ["Run", "Time to", "Keys", ...summaries],
    times,
  );
  printTable(
    "Mean tokens for those keys, Pilotlight / llama-server",
    [
      "Run",
      "Keys answered",
      "Prompt length",
      "Short prompts",
      "Their length",
      "Computed while waiting",
      "In the background, for each key answered",
    ],
    tokens,
  );
}

async function replayBoth(
  model: string,
  trace: Trace,
  context: SpeedContext,
): Promise<{ pairs: Pair[]; backgroundTokens: number }> {
  await using sandbox = new Sandbox({ ...settingsFor(model, context), "idle.evictSeconds": 0 });
  await using server = context.hasBaseline ? await LlamaServer.start(model, context.threads) : undefined;
  const ours = await pilotlightTypist(sandbox, trace, { asEditor: true });
  const theirs = server && baselineTypist(server, trace, { asEditor: true });

  const pairs: Pair[] = [];
  for (let start = 0; start < trace.keys.length; start += start === 0 ? 1 : TURN_KEYS) {
    const keys = trace.keys.slice(start, start === 0 ? 1 : start + TURN_KEYS);
    const samples = await replay(ours, keys);
    // The first key may have got a short prompt, and both sides are to start with the full one cached.
    if (start === 0) await ours.warmUp();
    // Left alone, it would compute the full prompt in time that the typist never gave it, and slow the other side.
    await ours.interrupt();
    await delay(SETTLE_MS);
    for (const [index, key] of keys.entries()) {
      const sample = samples[index];
      const other = await theirs?.(key, start === 0 || sample !== undefined);
      if (sample && start > 0) pairs.push({ ours: sample, theirs: other });
    }
  }
  return { pairs, backgroundTokens: (await sandbox.status()).counters.backgroundTokensComputed };
}

function both(
  pairs: Pair[],
  field: Exclude<keyof Sample, "wasCached" | "wasShort">,
  summary: (values: number[]) => number,
): [number, number] {
  return [summary(pairs.map(({ ours }) => ours[field])), summary(pairs.map(({ theirs }) => theirs?.[field] ?? NaN))];
}

function compare(pairs: Pair[], field: "firstTokenMs" | "ms"): string[] {
  return Object.values(SUMMARIES).flatMap((summary) => {
    const [ours, theirs] = both(pairs, field, summary);
    return [`${figure(ours)} / ${figure(theirs)}`, ratio(theirs, ours)];
  });
}
