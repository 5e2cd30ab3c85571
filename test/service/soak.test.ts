import { expect, test } from "vitest";
import { soak } from "../../scripts/soak/soak";

test("a short soak finds nothing wrong", { timeout: 240_000 }, async () => {
  const { failures, counts, faults } = await soak({ minutes: 0.3, seed: 1 });
  expect(failures).toEqual([]);
  expect(counts.faults).toBeGreaterThan(10);
  expect(Object.keys(faults).join()).toMatch(/engine/);
  expect(Math.min(counts.suggestions, counts.savedChats, counts.served)).toBeGreaterThan(0);
});
