// An engine process that follows a released one, which loads its model without the vocabulary.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gguf } from "@huggingface/gguf";
import { expect, onTestFinished, test } from "vitest";
import { TINY } from "../../scripts/lib/architectures";
import { BUILT_WORKER } from "../../scripts/lib/bare-engine";
import { seeded } from "../../scripts/lib/random";
import { readVocabulary, writeRandomModel } from "../../scripts/lib/random-model";
import { llamaSource } from "../../scripts/paths";
import { launchEngine } from "../../service/engine/launch";
import { RestartableEngine } from "../../service/engine/restartable-engine";
import { modelPath } from "../support/models";
import { startEngine } from "../support/real-engine";

/** `PILOTLIGHT_VOCABULARIES` names others of those in llama.cpp's source. */
const VOCABULARIES = (process.env.PILOTLIGHT_VOCABULARIES ?? "starcoder,llama-spm").split(",");

async function succeed(predecessor, request = {}) {
  const running = await launchEngine(
    { target: predecessor.target, standsIn: false, predecessor, ...request },
    BUILT_WORKER,
  );
  onTestFinished(() => running.stop());
  return running;
}

async function modelWithVocabulary(name) {
  const source = join(llamaSource, "models", `ggml-vocab-${name}.gguf`);
  const vocabulary = await readVocabulary(source);
  // The reader drops a token's byte-order mark, and llama.cpp refuses two tokens that are then alike.
  const seen = new Set();
  const distinct = (token) => (seen.has(token) ? `\uFEFF${token}` : seen.add(token) && token);
  vocabulary["tokenizer.ggml.tokens"] = vocabulary["tokenizer.ggml.tokens"].map(distinct);
  const scores = (await gguf(source, { allowLocalFile: true })).metadata["tokenizer.ggml.scores"];
  if (scores) vocabulary["tokenizer.ggml.scores"] = Int32Array.from(scores);
  const folder = mkdtempSync(join(tmpdir(), "pilotlight-waking-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return writeRandomModel(join(folder, "model.gguf"), { architecture: "dense", shape: TINY, vocabulary });
}

/** llama.cpp's own hard cases for a tokenizer, and pieces of real code. */
function sampleTexts() {
  const hard = readFileSync(join(llamaSource, "models", "ggml-vocab-qwen2.gguf.inp"), "utf8");
  const code = readFileSync(join(llamaSource, "src", "llama-batch.cpp"), "utf8");
  const random = seeded(1);
  const pieces = Array.from({ length: 16 }, () => {
    const start = random.int(0, code.length - 400);
    return [code.slice(start, start + random.int(1, 400))];
  });
  const cases = hard.split("\n__ggml_vocab_test__\n");
  return [...pieces, cases.slice(0, 16), cases.slice(16, 32), cases.slice(32)];
}

test.each(VOCABULARIES)("before its tokenizer is loaded, it tokenizes as with it (%s)", async (name) => {
  const first = await startEngine(await modelWithVocabulary(name));
  const next = await succeed(first);
  for (const texts of sampleTexts()) {
    expect(await next.engine.tokenize(texts), texts.join()).toEqual(await first.engine.tokenize(texts));
  }
  expect(await next.loadTokenizer(), "no text needed the whole vocabulary").toBe(true);
  expect(await next.engine.tokenize(["total = 1"])).toEqual(await first.engine.tokenize(["total = 1"]));
});

test.each([
  ["a marker", ["a<fim_prefix>b"]],
  ["a byte that has no token", ["a\u0004b"]],
  ["many texts", Array(30).fill("total = 1")],
])("it loads the tokenizer by itself for %s", async (what, texts) => {
  const first = await startEngine(modelPath(what.includes("byte") ? "starter" : "dense-short"));
  const next = await succeed(first);
  for (const text of texts) expect(await next.engine.tokenize([text])).toEqual(await first.engine.tokenize([text]));
  expect(await next.loadTokenizer()).toBe(false);
});

test.each(["dense", "hybrid"])("a %s model's state arrives as it loads, and gives the same picks", async (kind) => {
  const first = await startEngine(modelPath(`${kind}-short`));
  const engine = new RestartableEngine(first);
  const whole = { kind: "whole", sequence: 0 };
  const feed = { sequence: 0, position: 3, tokens: [400], required: ["t"] };
  await engine.step([{ sequence: 0, position: 0, tokens: [100, 200, 300], required: [] }]);
  await engine.allocateState(0, await engine.stateSize(whole), false);
  await engine.saveState(whole, 0);
  const [picks, logits] = [await engine.step([feed]), await first.engine.lastLogits()];
  await engine.truncate(0, 0);
  await engine.park();

  const next = await succeed(first, { sendStates: (...args) => engine.sendAhead(...args) });
  expect([engine.moveTo(next), engine.parkedBytes]).toEqual([true, 0]);
  await engine.restoreState(whole, 0);
  expect(await engine.step([feed])).toEqual(picks);
  expect(await next.engine.lastLogits()).toEqual(logits);
});
