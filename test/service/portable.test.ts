// The workflow runs this on every platform, so it uses no /proc, no shell and no signal.
import { expect, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { onCpu } from "../support/models";

test("a suggestion's state outlives its engine process, and yield passes an exit code on", async () => {
  // With no code cache, so that Node loads the programs as it does for a user.
  await using sandbox = new Sandbox(onCpu("dense"), { NODE_OPTIONS: undefined });
  const complete = async (line) => {
    const file = sandbox.writeFile("é 字.py", `import os\nimport sys\n\n${line}`);
    return JSON.parse((await sandbox.cli("complete", `${file}:4:${line.length + 1}`, "--json")).stdout);
  };
  const cold = await complete("print(os.path, sys.path, sys.");
  await sandbox.cli("sleep", "--tier", "released");
  expect(await sandbox.status()).toMatchObject({ enginePid: null });
  // Other text, or the last answer would be given again with no engine.
  const warm = await complete("print(os.path, sys.path, os.");
  expect(warm.tokensGenerated).toBeGreaterThan(0);
  expect(warm.promptTokensReused).toBeGreaterThan(cold.promptTokensComputed / 2);

  expect(await sandbox.cli("yield", "--", process.execPath, "-e", "process.exit(7)")).toMatchObject({ code: 7 });
  expect(await sandbox.cli("yield", "--", "no-such-program")).toMatchObject({ code: 127 });
});
