const MARKERS = ["<|endoftext|>", "<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>", "<|file_sep|>"];
const MERGES = [
  "items",
  " items",
  "app",
  "append",
  "end",
  " re",
  " return",
  " result",
  "total",
  " 5",
  "    ",
  "()",
  "us",
  "user",
];
const PIECES = [...MARKERS, ...Array.from({ length: 256 }, (_, byte) => String.fromCharCode(byte)), ...MERGES];
const END_OF_TEXT = 0;

const bytesOf = (text) => Buffer.from(text).toString("latin1");
export const spell = (tokens) => Buffer.from(tokens.map((token) => PIECES[token]).join(""), "latin1").toString();

export const vocabularyData = (withMarkers = true) => ({
  pieces: PIECES.join(""),
  pieceLengths: PIECES.map((piece) => piece.length),
  markers: MARKERS.map((_, token) => token),
  roles: withMarkers ? { prefix: 1, suffix: 2, middle: 3 } : {},
});

const LONGEST_FIRST = PIECES.map((piece, token) => ({ piece, token }))
  .filter(({ piece }) => piece.length > 1)
  .sort((a, b) => b.piece.length - a.piece.length);

/** Longest match first. It matches markers in text, as llama.cpp does for those that a file fails to flag. */
export function tokenize(text) {
  const bytes = bytesOf(text);
  const tokens = [];
  for (let at = 0; at < bytes.length; at += PIECES[tokens.at(-1)].length) {
    tokens.push(
      LONGEST_FIRST.find(({ piece }) => bytes.startsWith(piece, at))?.token ?? MARKERS.length + bytes.charCodeAt(at),
    );
  }
  return tokens;
}

export function hashOf(tokens, seed = 17) {
  return tokens.reduce((hash, token) => {
    const mixed = Math.imul(hash ^ token, 0x9e3779b1);
    return (mixed ^ (mixed >>> 15)) >>> 0;
  }, seed);
}

/** A model whose every choice depends on its whole context, and which likes long printable tokens. */
export function erraticModel(context) {
  const hash = hashOf(context);
  return (token) =>
    (hashOf([token], hash) / 2 ** 32) *
    (/^[ -~]+$/.test(PIECES[token]) ? 2 + Math.min(2, PIECES[token].length) / 50 : 1);
}

/** A model that wants to write `wanted`, text or bytes, from wherever it is first asked, and then to end. */
export function scriptedModel(wanted) {
  const bytes = Buffer.from(wanted).toString("latin1");
  let start;
  return (context) => {
    start ??= context.length;
    const rest = bytes.slice(context.slice(start).reduce((length, token) => length + PIECES[token].length, 0));
    return (token) => (rest.startsWith(PIECES[token]) ? 1 + PIECES[token].length : token === END_OF_TEXT ? 1 : 0);
  };
}

/** Scores are logits, sharpened so that a scripted model is sure of its script. */
export function pickBest(score, required) {
  let [best, second] = Array(2).fill({ token: -1, score: -Infinity });
  PIECES.forEach((piece, token) => {
    const agrees = token >= MARKERS.length && (piece.startsWith(required) || required.startsWith(piece));
    const scored = required === "" || agrees ? score(token) : -Infinity;
    if (scored > best.score) [best, second] = [{ token, score: scored }, best];
    else if (scored > second.score) second = { token, score: scored };
  });
  const probability = 1 / (1 + Math.exp(10 * (second.score - best.score)));
  return { token: best.token, probability, runnerUp: { token: second.token, probability: 1 - probability } };
}

export const CHAT = {
  template: "See fake-templates.ts",
  toolTemplate: "",
  endings: [0],
  added: [],
  trimsAfter: [],
  addsSpace: false,
};

/** Picks for a model that spells the healed word as typed, and then writes `raw`, text or bytes. */
export function picksWriting(raw) {
  const model = scriptedModel(raw);
  const spelling = (required) => (token) => (required.startsWith(PIECES[token]) ? PIECES[token].length : 0);
  return (context, required) => pickBest(required === "" ? model(context) : spelling(required), required);
}
