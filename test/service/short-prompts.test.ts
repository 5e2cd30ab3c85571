import { expect, test } from "vitest";
import { seeded } from "../../scripts/lib/random";
import { Sandbox } from "../../scripts/lib/sandbox";
import { sampleSource } from "../support/editing";
import { onCpu } from "../support/models";

// One thread of any CPU takes well over the allowed wait for this window of the starter's.
test("a jump is answered from a short prompt, and the full one takes over after a pause", async () => {
  await using sandbox = new Sandbox({ ...onCpu("starter"), "engine.contextTokens": 1024, "completion.maxTokens": 1 });
  const client = await sandbox.connect({ "completion.shortPrompt": "auto" });
  const [top, rest] = [sampleSource(seeded(1), 8), sampleSource(seeded(2), 80)];
  const document = await client.open("a.py", top + rest);
  await document.edit(top.length, 0, "x = 1\n");
  expect((await document.complete()).report.shortPrompt).toBeUndefined();

  document.cursor = document.model.getText().length;
  const press = async () => {
    await document.type("#");
    return (await document.complete()).report;
  };
  const jump = await press();
  expect(jump.shortPrompt).toBe(true);
  expect(jump.promptTokensComputed).toBeLessThan(150);

  await expect.poll(async () => (await press()).shortPrompt, { interval: 2000, timeout: 120_000 }).toBeUndefined();
  const { promptTokensComputed, promptTokensReused } = await press();
  expect(promptTokensComputed + promptTokensReused).toBeGreaterThan(300);
});
