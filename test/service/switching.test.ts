import { expect, test } from "vitest";
import { seeded } from "../../scripts/lib/random";
import { Sandbox } from "../../scripts/lib/sandbox";
import { sampleSource } from "../support/editing";
import { onCpu } from "../support/models";

const source = (seed) => `${sampleSource(seeded(seed), 120)}total = x`;

async function costOfKey(document) {
  await document.type(" ");
  return (await document.complete()).report.promptTokensComputed;
}

test.each(["dense", "sliding-window", "hybrid", "recurrent"])(
  "going round 8 files with room for 2 computes at most 4 tokens a return on a %s model",
  async (model) => {
    await using sandbox = new Sandbox({ ...onCpu(model), "engine.contextTokens": 2048 });
    const client = await sandbox.connect();
    const documents = await Promise.all(
      [1, 2, 3, 4, 5, 6, 7, 8].map((seed) => client.open(`${seed}.py`, source(seed))),
    );
    for (const document of documents)
      expect((await document.complete()).report.promptTokensComputed).toBeGreaterThan(700);
    for (const round of ["y", "z"]) {
      for (const document of documents) {
        expect(await costOfKey(document)).toBeLessThanOrEqual(4);
        await document.type(round);
        await document.complete();
      }
      await sandbox.cli("sleep");
    }
  },
);

test("two windows on one file keep their own places, and a third reuses their work", async () => {
  await using sandbox = new Sandbox(onCpu("dense"));
  const text = `${source(1)}\n${source(2)}`;
  const open = async (cursor) => Object.assign(await (await sandbox.connect()).open("a.py", text), { cursor });
  const windows = [await open(source(1).length), await open(text.length)];
  for (const document of windows) await document.complete();
  expect((await (await open(text.length)).complete()).report.promptTokensComputed).toBeLessThanOrEqual(2);
  for (const document of windows) expect(await costOfKey(document)).toBeLessThanOrEqual(2);
});

test.each([
  ["dense", "anchored"],
  ["hybrid", "anchored"],
  ["dense", "plain"],
])("a trip to the top of the file and back keeps the window of a %s model, %s", async (model, layout) => {
  await using sandbox = new Sandbox({ ...onCpu(model), "completion.layout": layout });
  const document = await (await sandbox.connect()).open("a.py", [1, 2, 3].map(source).join("\n"));
  expect(await costOfKey(document)).toBeGreaterThan(700);

  await document.edit(0, 0, "import os\nimport\n");
  document.cursor--;
  await costOfKey(document);
  document.cursor = document.model.getText().length;
  expect(await costOfKey(document)).toBeLessThanOrEqual(4);
});

test("a hybrid model goes down past a blank line without recomputing the lines above", async () => {
  await using sandbox = new Sandbox({ ...onCpu("hybrid"), "completion.layout": "anchored" });
  const above = `${sampleSource(seeded(1), 12)}def run():\n`;
  const document = await (await sandbox.connect()).open("a.py", `${above}\n    stop()`);
  document.cursor = above.length;
  expect((await document.complete()).report.promptTokensComputed).toBeGreaterThan(100);
  document.cursor = document.model.getText().length;
  expect((await document.complete()).report.promptTokensComputed).toBeLessThan(20);
});

test("the host budget holds across many files", async () => {
  await using sandbox = new Sandbox({ ...onCpu("hybrid"), "cache.hostMiB": 2 });
  const client = await sandbox.connect();
  const held = [];
  for (let seed = 0; seed < 20; seed++) {
    await (await client.open(`${seed}.py`, source(seed))).complete();
    held.push((await client.status()).hostBytes.state / 2 ** 20);
  }
  expect(Math.max(...held)).toBeGreaterThan(1.5);
  expect(Math.max(...held)).toBeLessThanOrEqual(2);
});
