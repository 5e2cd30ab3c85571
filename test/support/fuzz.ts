import { createContext, Script } from "node:vm";
import { PilotlightError } from "../../service/base/errors";

/** Far above any honest cost, so it only tells a hang from an answer. It interrupts a regular expression too. */
const HANG_MS = Number(process.env.PILOTLIGHT_HANG_MS ?? 5000);

const [guarded, context] = [new Script("parse()"), createContext()];

const PIECES = [
  ...[" ", "\t", "\n", "\r\n", "\r", "\0", "\\", "/", '"', "'", "`", '"""', "(", ")", "[", "]", "{", "}", "<", ">"],
  ...["*", "**", "?", "!", "@", "#", "$", "${", "$(", "&", "|", ";", ":", ",", ".", "...", "-", "=", "=>", "%", "+("],
  ...[
    "a",
    "a ",
    "a,",
    "a.",
    "a/",
    "*a",
    "A_",
    "Q4_",
    "0",
    "9999999999",
    "é",
    "🙂",
    "\ud83d",
    "\u2028",
    "\ufeff",
    "\ufffd",
  ],
  ...["//", "/*", "*/", "<!--", "-->", "<|", "|>", "```", "{{", "{%", "__proto__", "constructor", " \n", "{a,b}"],
];

/** `sample`, cut, spliced and with long runs of one piece, which is what blows a regular expression up. */
export function mutate(random, sample, runMax = 2000) {
  let text = sample;
  for (let left = random.int(1, 4); left > 0; left--) {
    const at = random.pick([0, text.length, random.int(0, text.length), random.int(0, text.length)]);
    const from = random.int(0, sample.length);
    const piece = random.chance(0.6) ? random.pick(PIECES) : sample.slice(from, from + random.int(1, 24));
    const length = random.pick([0, 1, 1, 60, 250, runMax]);
    const run = piece.repeat(Math.ceil(length / Math.max(1, piece.length)));
    text = text.slice(0, at) + run + text.slice(at + random.pick([0, 0, 0, 1, 8, 200]));
  }
  return text;
}

export const ODD_VALUES = [
  ...[null, true, 0, -1, 0.5, 1e300, "", "x", "\0", "file://", "%", [], [null], [[]], {}],
  ...[{ toString: null, valueOf: null }, JSON.parse('{"__proto__": {"a": 1}}')],
];

/** Every copy of `value` that has one part missing, or replaced by `oddOf()`. */
export function* corruptions(value, oddOf) {
  yield undefined;
  yield* oddOf();
  if (typeof value !== "object" || value === null) return;
  for (const [key, inner] of Object.entries(value)) {
    for (const changed of corruptions(inner, oddOf))
      yield Array.isArray(value) ? value.with(Number(key), changed) : { ...value, [key]: changed };
  }
}

/** Fails, naming the input, unless `parse` returns or throws a PilotlightError. */
export function survive(input, parse) {
  try {
    context.parse = () => parse(input);
    return guarded.runInContext(context, { timeout: HANG_MS });
  } catch (error) {
    if (error instanceof PilotlightError) return undefined;
    const shown = JSON.stringify(input).replace(
      /(.{1,24}?)\1{6,}/g,
      (run, unit) => `«${unit}×${run.length / unit.length}»`,
    );
    throw new Error(`${error.message} on ${shown.slice(0, 1500)}`, { cause: error });
  }
}
