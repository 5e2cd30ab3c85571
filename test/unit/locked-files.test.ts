import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { whenUnlocked } from "../../service/models/store/locked-files";

beforeEach(() => void vi.useFakeTimers().setTimerTickMode("nextTimerAsync"));
afterEach(() => vi.useRealTimers());

const locked = Object.assign(new Error("resource busy or locked"), { code: "EBUSY" });

test("on Windows, a file that is locked for a moment is changed once it is free", async () => {
  const change = vi.fn().mockRejectedValueOnce(locked).mockResolvedValue(undefined);
  await whenUnlocked("a.gguf", change, "win32");
  expect(change).toHaveBeenCalledTimes(2);
});

test("one that stays locked is named, with a remedy, and elsewhere the error is left as it is", async () => {
  const change = () => Promise.reject(locked);
  await expect(whenUnlocked("a.gguf", change, "win32")).rejects.toThrow(/a.gguf is in use.*pilotlight stop/);
  await expect(whenUnlocked("a.gguf", change, "linux")).rejects.toBe(locked);
});
