import { defineConfig } from "vitest/config";

const layer = (name: string, timeout: number, groupOrder: number) => ({
  extends: true as const,
  test: {
    name,
    include: [`test/${name}/**/*.test.ts`],
    globalSetup: name === "unit" ? [] : ["test/support/global-setup.ts"],
    // Tests reach only their own servers, and with this set each of their many processes parses every certificate first.
    env: { NODE_EXTRA_CA_CERTS: "" },
    testTimeout: timeout,
    hookTimeout: timeout,
    // Each look at a page lays it out, on the cores that the editor needs.
    expect: { poll: { timeout: 30_000, interval: name === "editor" ? 100 : 50 } },
    sequence: { groupOrder },
  },
});

export default defineConfig({
  oxc: { target: "node20" },
  test: {
    reporters: ["verbose"],
    maxWorkers: 2,
    projects: [layer("unit", 20_000, 0), layer("service", 120_000, 1), layer("editor", 180_000, 2)],
  },
});
