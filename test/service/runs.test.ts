import { describe, expect, test } from "vitest";
import { startBareEngine } from "../../scripts/lib/bare-engine";
import { Vocabulary } from "../../service/engine/vocabulary";
import { modelPath } from "../support/models";

const FEED = { sequence: 0, position: 0, tokens: [300, 400, 500], required: [""] };
const NO_STOPS = { picks: 12, probability: 0, atLineEnd: false, milliseconds: 1e6 };
const SAMPLING = {
  temperature: 0.8,
  topK: 40,
  topP: 1,
  minP: 0,
  repeatPenalty: 1.3,
  penalisedTokens: 8,
  recent: [],
  seed: 7,
};

async function start(name = "dense-short") {
  const running = await startBareEngine(modelPath(name));
  const { engine } = running;
  const run = async (feed, stops, { onPicks = () => {}, signal = new AbortController().signal } = {}) => {
    await engine.truncate(0, 0);
    return (await engine.step([{ ...FEED, ...feed }], { stops: { ...NO_STOPS, ...stops }, onPicks, signal }))[0];
  };
  const stepwise = async (count, sampling) => {
    await engine.truncate(0, 0);
    const picks = [];
    while (picks.length < count) {
      const recent = picks.map(({ token }) => token);
      const next = picks.length > 0 && { position: FEED.tokens.length + picks.length - 1, tokens: recent.slice(-1) };
      const draw = sampling && { sampling: { ...sampling, recent, seed: sampling.seed + picks.length } };
      picks.push((await engine.step([{ ...FEED, ...next, ...draw }]))[0][0]);
    }
    return picks;
  };
  return { ...running, run, stepwise };
}

describe("a run", () => {
  test("of several sequences gives each its own picks, with no reports", async () => {
    await using model = await start();
    const alone = [await model.run({ sampling: SAMPLING }), await model.run()];
    await model.engine.truncate(0, 0);
    const feeds = [
      { ...FEED, sampling: SAMPLING },
      { ...FEED, sequence: 1 },
    ];
    const run = { stops: { ...NO_STOPS, picks: 4 }, signal: new AbortController().signal };
    const tokensOf = (picks) => picks.slice(0, 4).map(({ token }) => token);
    expect((await model.engine.step(feeds, run)).map(tokensOf)).toEqual(alone.map(tokensOf));
  });

  test.each(["dense-short", "hybrid"])("picks and draws what single steps do, on a %s model", async (name) => {
    await using model = await start(name);
    expect(await model.run()).toEqual(await model.stepwise(12));
    expect(await model.run({ sampling: SAMPLING })).toEqual(await model.stepwise(12, SAMPLING));
  });

  test("ends at each stated stop", async () => {
    await using model = await start();
    const { run } = model;
    const picks = await run();
    const afterThree = picks[0].probability * picks[1].probability * picks[2].probability;
    expect(await run({}, { picks: 5 })).toEqual(picks.slice(0, 5));
    expect(await run({}, { probability: afterThree * 1.01 })).toEqual(picks.slice(0, 3));
    expect(await run({}, { milliseconds: 0 })).toEqual(picks.slice(0, 1));
    expect(await run({ required: ["\n"] }, { atLineEnd: true })).toHaveLength(1);
    expect(await run({ required: ["\n"] }, { picks: 2 })).toHaveLength(2);

    const word = "a_word_that_no_token_spells";
    const halfSpelled = await run({ required: [word] });
    expect(halfSpelled).toHaveLength(1);
    expect(word.startsWith(new Vocabulary(model.info.vocabulary).piece(halfSpelled[0].token))).toBe(true);
    expect((await run({ logitsKept: 2 }, { picks: 4 })).map((pick) => "keptLogits" in pick)).toEqual([
      true,
      true,
      false,
      false,
    ]);
    await expect(run({ required: [] })).rejects.toThrow(/exactly one pick/);
  });

  test("streams its picks in order, and is interrupted, but the next one is not", async () => {
    await using model = await start();
    // A bonus for one text token keeps a marker from ending the run.
    const [{ token }] = await model.run({}, { picks: 1 });
    const endless = { sampling: { ...SAMPLING, topK: 1, repeatPenalty: 0.001, recent: [token] } };
    const cancel = new AbortController();
    let heard = [];
    const onPicks = (picks) => {
      heard = [...picks];
      cancel.abort();
    };
    const picks = await model.run(endless, { picks: 4000 }, { onPicks, signal: cancel.signal });
    expect(heard.length).toBeGreaterThan(0);
    expect(heard).toEqual(picks.slice(0, heard.length));
    expect(picks.length).toBeLessThan(4000);
    expect(await model.run(endless)).toHaveLength(12);
  });
});

test("a pick among all tokens has their true odds, and a draw weighs the penalty before it takes the top k", async () => {
  await using model = await start("dense");
  const [pick] = await model.run({}, { picks: 1 });
  const logits = await model.engine.lastLogits();
  const ranked = [...logits.keys()].sort((a, b) => logits[b] - logits[a]);
  const total = logits.reduce((sum, logit) => sum + Math.exp(logit), 0);
  for (const [rank, { token, probability }] of [pick, pick.runnerUp].entries()) {
    expect(token).toBe(ranked[rank]);
    expect((probability * total) / Math.exp(logits[token])).toBeCloseTo(1, 3);
  }

  const draw = async (changes) =>
    (await model.run({ sampling: { ...SAMPLING, topK: 1, ...changes } }, { picks: 1 }))[0].token;
  expect(await draw({ repeatPenalty: 100, recent: ranked.slice(0, 8) })).toBe(ranked[8]);
  for (const penalty of ["frequencyPenalty", "presencePenalty"])
    expect(await draw({ [penalty]: 100, recent: ranked.slice(0, 8) })).toBe(ranked[8]);
  expect(await draw({ repeatPenalty: 0.01, recent: [ranked[2000]] })).toBe(ranked[2000]);
  expect(await draw({ topK: 0, temperature: 0 })).toBe(ranked[0]);
});
