import { expect, test } from "vitest";
import { OUT_OF_TIME, withinMs } from "../../service/base/time-limit";

/** Lets the time pass with no use of the processor, as when the process is paused. */
const standStill = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10_000);

test("work that ran out of time only because the process stood still is tried again", () => {
  let tries = 0;
  expect(withinMs(1000, () => (tries++ === 0 ? standStill() : "done"))).toBe("done");
});

test("work that never ends is still stopped, whether or not it uses the processor", () => {
  const spin = () => {
    for (;;);
  };
  expect([withinMs(20, spin), withinMs(20, standStill)]).toEqual([OUT_OF_TIME, OUT_OF_TIME]);
});
