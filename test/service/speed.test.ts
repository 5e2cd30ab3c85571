import { expect, test } from "vitest";
import { startBareEngine } from "../../scripts/lib/bare-engine";
import { suggestionOf } from "../../scripts/lib/lsp-client";
import { seeded } from "../../scripts/lib/random";
import { Sandbox } from "../../scripts/lib/sandbox";
import { Intent } from "../../service/protocol/messages";
import { SLEEP_TIERS } from "../../service/protocol/tiers";
import { DraftedEngine } from "../../service/scheduling/speculation/drafted-engine";
import { sampleSource } from "../support/editing";
import { modelPath, onCpu } from "../support/models";

const SOURCE = sampleSource(seeded(1), 80);

/** Until the count of background tokens has risen, and then stood still. */
async function untilPrefetched(client) {
  let before = 0;
  const isStill = async () => {
    const [last, now] = [before, (await client.status()).counters.backgroundTokensComputed];
    return (before = now) > 0 && now === last;
  };
  await expect.poll(isStill, { interval: 1000 }).toBe(true);
}

test("a cursor that rests computes its prompt before any key", async () => {
  await using sandbox = new Sandbox(onCpu());
  const client = await sandbox.connect();
  const background = async () => (await client.status()).counters.backgroundTokensComputed;
  const document = await client.open("a.py", `${SOURCE}x = `);
  await document.moveTo(document.cursor);
  await expect.poll(background).toBeGreaterThan(200);
  await document.type("7");
  const { report } = await document.complete();
  expect(report.promptTokensReused).toBeGreaterThan(200);
});

test("a selection that rests computes the prompt that typing over it needs", async () => {
  await using sandbox = new Sandbox(onCpu());
  const client = await sandbox.connect();
  const selected = "old(\n    1,\n) + 2";
  const document = await client.open("a.py", `${SOURCE}x = ${selected} + 3\n${SOURCE}`);
  const from = `${SOURCE}x = `.length;
  const [position, selectionEnd] = [from, from + selected.length].map((offset) => document.model.positionAt(offset));
  await client.connection.sendNotification(Intent, { uri: document.model.uri, position, selectionEnd });
  await untilPrefetched(client);
  await document.edit(from, selected.length, "7");
  const { report } = await document.complete();
  expect(report.promptTokensComputed).toBeLessThanOrEqual(4);
});

test("a pick from kept logits is the one that a step makes", async () => {
  await using running = await startBareEngine(modelPath("dense-short"));
  const { engine } = running;
  const feed = (sequence, required) => ({ sequence, position: 0, tokens: [300, 400, 500], required: [required] });
  const [[first]] = await engine.step([{ ...feed(0, ""), logitsKept: 1 }]);
  const [[stepped]] = await engine.step([feed(1, "ret")]);
  const again = await engine.pickAgain(first.keptLogits, "ret");
  expect(again.token).not.toBe(first.token);
  expect(again.token).toBe(stepped.token);
  expect(again.probability).toBeCloseTo(stepped.probability, 3);
  expect(await engine.pickAgain(first.keptLogits + 1000, "")).toBeUndefined();
});

test("a draft model's state is saved and restored with the model's", async () => {
  // As its own draft, a model makes the same pick only from the same state.
  const draft = { name: "the draft", path: modelPath("dense-short"), bytes: 0, identity: "" };
  await using running = await startBareEngine(modelPath("dense-short"), { draft });
  const engine = new DraftedEngine(running.engine, () => 64);
  const random = seeded(1);
  const tokens = Array.from({ length: 100 }, () => random.int(300, 1000));
  await engine.step([{ sequence: 0, position: 0, tokens: tokens.slice(0, 80), required: [] }]);
  await engine.step([{ sequence: 0, position: 80, tokens: tokens.slice(80), required: [] }]);
  const part = { kind: "whole", sequence: 0 };
  await engine.allocateState(1, await engine.stateSize(part), true);
  await engine.saveState(part, 1);
  await running.engine.vacate();
  await running.engine.occupy(running.context);
  await engine.restoreState(part, 1);

  const feed = { sequence: 0, position: 100, tokens: [301] };
  const [guess] = await engine.guess(feed, 1);
  const [[pick]] = await engine.step([{ ...feed, required: [""] }]);
  expect(guess.token).toBe(pick.token);
  expect(guess.probability / pick.probability).toBeCloseTo(1, 1);
});

test("a draft model changes no suggestion, through every tier, and an unfit one is named", async () => {
  const suggestionsWith = async (settings) => {
    await using sandbox = new Sandbox({ ...onCpu(), ...settings });
    const client = await sandbox.connect();
    const document = await client.open("a.py", `${SOURCE}x =`);
    const suggestions = [];
    for (const tier of SLEEP_TIERS) {
      await document.type(" 7");
      suggestions.push(suggestionOf(await document.complete()));
      await client.sleep(tier);
    }
    await document.type(" 7");
    return [...suggestions, suggestionOf(await document.complete())];
  };
  const plain = await suggestionsWith({ "engine.speculation": false });
  expect(plain.join("")).not.toBe("");
  expect(await suggestionsWith({ "engine.draftModel": modelPath("dense-short") })).toEqual(plain);
  await expect(suggestionsWith({ "engine.draftModel": modelPath("hybrid-short") })).rejects.toThrow(
    /draft model cannot/,
  );
  await expect(suggestionsWith({ "engine.draftModel": "/none.gguf" })).rejects.toThrow(
    /none.gguf does not exist.*remove "engine.draftModel"/,
  );
});

test("bench times each situation", async () => {
  await using sandbox = new Sandbox(onCpu());
  const { timings, promptTokensPerSecond } = JSON.parse((await sandbox.cli("bench", "--json")).stdout);
  const [cold, ...warm] = timings.map(({ promptTokensComputed }) => promptTokensComputed);
  expect(warm).toHaveLength(4);
  expect(cold).toBeGreaterThan(20 * Math.max(...warm));
  expect(promptTokensPerSecond).toBeGreaterThan(0);
});
