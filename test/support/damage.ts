// Damaged input for parsers and message handlers.
import fc from "fast-check";

const WHITESPACE = [" ", "\t", "\n", "\r\n", "\r", " \n"];
const PUNCTUATION = [..."\\/\"'`()[]{}<>*?!@#$&|;:,.-=%"];
const OPERATORS = [
  '"""',
  "**",
  "${",
  "$(",
  "...",
  "=>",
  "+(",
  "//",
  "/*",
  "*/",
  "<!--",
  "-->",
  "<|",
  "|>",
  "```",
  "{{",
  "{%",
];
const WORDS = ["a", "a ", "a,", "a.", "a/", "*a", "A_", "Q4_", "0", "9999999999", "__proto__", "constructor", "{a,b}"];
const ODD_CHARACTERS = ["\0", "é", "🙂", "\ud83d", "\u2028", "\ufeff", "\ufffd"];
const PIECES = [...WORDS, ...WHITESPACE, ...PUNCTUATION, ...OPERATORS, ...ODD_CHARACTERS];

/** `sample`, cut, spliced and with long runs of one piece, which is what blows a regular expression up. */
export function damaged(sample, runMax = 2000) {
  const excerpt = fc
    .tuple(fc.nat(sample.length), fc.integer({ min: 1, max: 24 }))
    .map(([from, length]) => sample.slice(from, from + length));
  const edit = fc.record({
    // As a share of the text's length, which the edits before it change.
    place: fc.oneof(
      fc.constantFrom(0, 1),
      fc.nat(1000).map((thousandths) => thousandths / 1000),
    ),
    piece: fc.oneof({ arbitrary: fc.constantFrom(...PIECES), weight: 3 }, { arbitrary: excerpt, weight: 2 }),
    inserted: fc.constantFrom(0, 1, 1, 60, 250, runMax),
    deleted: fc.constantFrom(0, 0, 0, 1, 8, 200),
  });
  return fc.array(edit, { minLength: 1, maxLength: 4 }).map((edits) => edits.reduce(withEdit, sample));
}

function withEdit(text, { place, piece, inserted, deleted }) {
  const at = Math.round(place * text.length);
  const run = piece.repeat(Math.ceil(inserted / Math.max(1, piece.length)));
  return text.slice(0, at) + run + text.slice(at + deleted);
}

const ODD_SCALARS = [null, true, 0, -1, 0.5, 1e300, "", "x", "\0", "file://", "%"];
const ODD_OBJECTS = [[], [null], [[]], {}, { toString: null, valueOf: null }, JSON.parse('{"__proto__": {"a": 1}}')];
export const ODD_VALUES = [...ODD_SCALARS, ...ODD_OBJECTS];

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

/** `value` as JSON, with one part of the wrong type or missing, or with damage to the text. */
export function damagedJson(value, runMax) {
  const texts = Array.from(
    corruptions(value, () => ODD_VALUES),
    (each) => JSON.stringify(each ?? 0),
  );
  return fc.oneof(fc.constantFrom(...texts), damaged(JSON.stringify(value), runMax));
}
