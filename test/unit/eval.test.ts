import { expect, test } from "vitest";
import { seeded } from "../../scripts/lib/random";
import { estimate, sumOf } from "../../service/eval/statistics";
import { retype } from "../../service/eval/typist";

/** `offers` maps the text so far to the suggestion there. */
function effortWith(text, offers) {
  let typed = "";
  const ask = async () => ({ accepted: offers[typed] && typed + offers[typed], report: {} });
  return retype({ ask, type: async (more) => (typed += more) }, text, 0, text.length).then((effort) => ({
    ...effort,
    typed,
  }));
}

test("the typist accepts what is right, whole or by the word, and types the rest", async () => {
  const text = "total = add(a)\n    go()";
  expect(await effortWith(text, {})).toEqual({ keysUnaided: 19, keysSaved: 0, shown: 0, wrong: 0, typed: text });
  expect(await effortWith(text, { t: "otal = add(a)\n    go" })).toMatchObject({
    keysSaved: 15,
    shown: 1,
    wrong: 0,
    typed: text,
  });
  expect(await effortWith(text, { t: "otal += 1", "total = ": "sum(a)" })).toMatchObject({
    keysSaved: 3,
    shown: 2,
    wrong: 2,
    typed: text,
  });
});

test("95 % intervals hold the true value about that often", () => {
  const random = seeded(2);
  const trials = Array.from({ length: 1000 }, () => {
    const samples = Array.from({ length: 12 }, () => random.int(0, 100));
    const { value, margin } = estimate(samples, (some) => sumOf(some, (each) => each) / some.length);
    return Number(Math.abs(value - 50) <= margin);
  });
  expect(sumOf(trials, (each) => each)).toSatisfy((held) => held > 930 && held < 970);
});
