import { Sandbox } from "../scripts/lib/sandbox";
import { LlamaServer } from "./llama-server";
import type { BenchContext } from "./models";
import { figure, mean, median, printTable, ratio } from "./report";
import { readTrace, sliceOf } from "./traces";
import { baselineTypist, pilotlightTypist, replay, type Sample, SUGGESTION_TOKENS } from "./typists";

const FIRST_KEY = 9000;
/** The sides take turns in runs this long, so a machine that slows down slows both. */
const TURN_KEYS = 20;
/** A key that costs this many prompt tokens has moved the anchor. */
const JUMP_TOKENS = 100;

type Pair = [ours: Sample, theirs: Sample];

/** Time from a key to its whole suggestion, with the starter's weights. */
export async function timeSuggestions({ models, threads, quick }: BenchContext): Promise<void> {
  const model = await models.starter();
  const rows = [];
  for (const whole of [readTrace("svelte"), readTrace("prose")]) {
    // One key more, which warms both sides up and is not counted.
    const trace = sliceOf(whole, FIRST_KEY - 1, 1 + (quick ? 20 : 200));
    await using sandbox = new Sandbox({
      "completion.model": model,
      "engine.backend": "cpu",
      "engine.threads": threads,
    });
    await using server = await LlamaServer.start(model, threads);
    const ours = await pilotlightTypist(sandbox, trace);
    const theirs = baselineTypist(server, trace);
    for (const typist of [ours, theirs]) await replay(typist, trace.keys.slice(0, 1));

    const pairs: Pair[] = [];
    for (let start = 1; start < trace.keys.length; start += TURN_KEYS) {
      const keys = trace.keys.slice(start, start + TURN_KEYS);
      const [a, b] = [await replay(ours, keys), await replay(theirs, keys)];
      pairs.push(...a.flatMap((sample, index): Pair[] => (sample && b[index] ? [[sample, b[index]]] : [])));
    }
    // Pilotlight stops at a line's end and reuses a suggestion that is typed through. The last two rows credit neither.
    const full = pairs.filter((pair) => pair.every((sample) => sample.generated === SUGGESTION_TOKENS));
    const isJump = ([sample]: Pair): boolean => sample.computed >= JUMP_TOKENS;
    const groups = {
      all: pairs,
      "8 new tokens, typing on": full.filter((pair) => !isJump(pair)),
      "8 new tokens, after a jump": full.filter(isJump),
    };
    rows.push(...Object.entries(groups).map(([name, group]) => [trace.title, name, ...compare(group)]));
  }
  const header = ["Trace", "Keys", "Count", "Prompt length", "Median ms", "Ratio", "Mean ms", "Ratio"];
  printTable(`Time to an ${SUGGESTION_TOKENS}-token suggestion, Pilotlight / llama-server (starter)`, header, rows);
}

function compare(pairs: Pair[]): (string | number)[] {
  const both = (field: keyof Sample, summary: typeof mean): [number, number] => [
    summary(pairs.map(([ours]) => ours[field])),
    summary(pairs.map(([, theirs]) => theirs[field])),
  ];
  const withRatio = ([ours, theirs]: [number, number]): string[] => [
    `${figure(ours)} / ${figure(theirs)}`,
    ratio(theirs, ours),
  ];
  const lengths = both("promptTokens", mean).map(figure).join(" / ");
  return [pairs.length, lengths, ...withRatio(both("ms", median)), ...withRatio(both("ms", mean))];
}
