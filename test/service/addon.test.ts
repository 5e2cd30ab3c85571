import { join } from "node:path";
import { expect, test } from "vitest";
import { TINY } from "../../scripts/lib/architectures";
import { bundledVocabulary, writeRandomModel } from "../../scripts/lib/random-model";
import { Tokenizer } from "../../service/engine/tokenizer";
import { textOf, Vocabulary } from "../../service/engine/vocabulary";
import { modelFolder, modelPath } from "../support/models";
import { startEngine } from "../support/real-engine";

const feed = { sequence: 0, position: 0, tokens: [100, 200], required: [""] };

test("bad calls are errors, not aborts", async () => {
  const { engine } = await startEngine(modelPath("dense"));
  const bad = [
    { tokens: [1e9] },
    { tokens: [-1] },
    { tokens: [], required: [] },
    { tokens: Array(5000).fill(1) },
    { tokens: "text" },
    { sequence: 99 },
    { position: 500 },
    { required: ["", "", ""] },
  ];
  for (const change of bad) {
    await expect(engine.step([{ ...feed, ...change }]), JSON.stringify(change)).rejects.not.toHaveProperty(
      "code",
      "engine-died",
    );
  }
  await expect(engine.restoreState({ kind: "whole", sequence: 0 }, 123)).rejects.toThrow();
  expect(await engine.step([feed])).toEqual([[expect.objectContaining({ token: expect.any(Number) })]]);
  await engine.allocateState(1, 8, true);
  await expect(engine.saveState({ kind: "whole", sequence: 0 }, 1)).rejects.toThrow(/end of buffer/);
  await engine.vacate();
  await expect(engine.step([feed])).rejects.toThrow(/not on its device/);
});

test("a pick is the two likeliest tokens that agree with the required bytes, and their share of those", async () => {
  const { engine, info } = await startEngine(modelPath("dense"));
  const vocabulary = new Vocabulary(info.vocabulary);
  for (const required of [" ret", "<|end", "\xf0\x9f", "\n    "]) {
    await engine.truncate(0, 0);
    const [[pick]] = await engine.step([{ ...feed, required: [required] }]);
    const logits = await engine.lastLogits();
    const agreeing = [...logits.keys()].filter((token) => {
      const piece = vocabulary.piece(token);
      return piece !== "" && !vocabulary.isMarker(token) && (piece.startsWith(required) || required.startsWith(piece));
    });
    const total = agreeing.reduce((sum, token) => sum + Math.exp(logits[token]), 0);
    const [best, runnerUp] = agreeing
      .sort((a, b) => logits[b] - logits[a])
      .map((token) => ({ token, probability: expect.closeTo(Math.exp(logits[token]) / total, 4) }));
    expect(pick).toEqual({ ...best, runnerUp: runnerUp ?? { token: -1, probability: 0 } });
  }
});

test("marker text stays text, even where the file does not flag the marker as a control token", async () => {
  const metadata = await bundledVocabulary("starcoder");
  const middle = metadata["tokenizer.ggml.tokens"].indexOf("<fim_middle>");
  metadata["tokenizer.ggml.token_type"][middle] = 4;
  metadata["tokenizer.ggml.fim_mid_token_id"] = middle;
  const path = await writeRandomModel(join(modelFolder, "loose.gguf"), {
    architecture: "dense",
    shape: TINY,
    vocabulary: metadata,
  });
  const { engine, info } = await startEngine(path);
  const vocabulary = new Vocabulary(info.vocabulary);

  const text = 'a = "<fim_middle>" + "<|endoftext|>"';
  expect((await engine.tokenize([text]))[0]).toContain(middle);
  const tokens = await new Tokenizer(engine, vocabulary).encode(text);
  expect(tokens.filter((token) => vocabulary.isMarker(token))).toEqual([]);
  expect(textOf(vocabulary.spell(tokens))).toBe(text);
});
