// Test files take turns in one process, so that each module is loaded and optimised once. This keeps them apart.
import { readFileSync } from "node:fs";
import { afterAll, expect, vi } from "vitest";

/** A mock reaches only the modules that are loaded after it, and stays in them. */
if (/vi\.mock\(|support\/model-commands/.test(readFileSync(expect.getState().testPath, "utf8"))) {
  vi.resetModules();
  afterAll(() => void vi.resetModules());
}

afterAll(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
  vi.restoreAllMocks();
});
