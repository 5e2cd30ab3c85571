import { join } from "node:path";
import { defineConfig } from "vitest/config";
import type { InlineConfig } from "vitest/node";

/** Tests reach only their own servers, and with this set each of their many processes parses every certificate first. */
const env = { NODE_EXTRA_CA_CERTS: "" };
const withCodeCache = `--require ${JSON.stringify(join(import.meta.dirname, "test/support/code-cache.cjs"))}`;

const withModels = { globalSetup: ["test/support/global-setup.ts"] };
const inSharedProcess = { isolate: false, setupFiles: ["test/support/shared-process.ts"] };

const layer = (name: string, timeout: number, options: InlineConfig) => ({
  extends: true as const,
  test: {
    name,
    include: [`test/${name}/**/*.test.ts`],
    env,
    testTimeout: timeout,
    hookTimeout: timeout,
    // Each look at a page lays it out, on the cores that the editor needs.
    expect: { poll: { timeout: 30_000, interval: name === "editor" ? 100 : 50 } },
    ...options,
  },
});

export default defineConfig({
  oxc: { target: "node20" },
  test: {
    reporters: ["verbose"],
    // One more than the two cores of a small machine, since many tests spend their time waiting.
    maxWorkers: 3,
    // The layers share one queue, in the order of their names. The longest files thus start first.
    projects: [
      layer("editor", 180_000, withModels),
      layer("service", 120_000, { ...withModels, ...inSharedProcess, env: { ...env, NODE_OPTIONS: withCodeCache } }),
      layer("unit", 60_000, inSharedProcess),
    ],
  },
});
