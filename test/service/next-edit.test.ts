// The model has random weights, so its answers are noise. What is checked is the work that it is given.
import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, test, vi } from "vitest";
import { TINY } from "../../scripts/lib/architectures";
import { loadedModelOn } from "../../scripts/lib/bare-engine";
import { seeded } from "../../scripts/lib/random";
import { bundledVocabulary, cutVocabulary, withMarkers, writeRandomModel } from "../../scripts/lib/random-model";
import { Sandbox } from "../../scripts/lib/sandbox";
import { distFolder } from "../../scripts/paths";
import { LocalCompletionWriter } from "../../service/backends/local/completion-writer";
import { Lend } from "../../service/protocol/messages";
import { GetNextEdit } from "../../service/protocol/next-edit";
import { sampleSource } from "../support/editing";
import { ManualClock } from "../support/manual-clock";
import { onCpu, SHORT_VOCABULARY } from "../support/models";
import { needNeovim, Neovim } from "../support/neovim";
import { Author, backendWith, MARKERS } from "../support/next-edits";
import { startEngine } from "../support/real-engine";

const SOURCE = sampleSource(seeded(1), 120);

async function writeModel(sandbox, format) {
  const vocabulary = withMarkers(
    cutVocabulary(await bundledVocabulary("starcoder"), SHORT_VOCABULARY),
    MARKERS[format],
  );
  return writeRandomModel(join(sandbox.home.folder, "next-edit.gguf"), {
    architecture: "dense",
    shape: TINY,
    vocabulary,
  });
}

test.for(Object.keys(MARKERS))(
  "with %s, a key within a burst recomputes at most a fifth of its prompt",
  async (format, context) => {
    await using sandbox = new Sandbox();
    const model = loadedModelOn(await startEngine(await writeModel(sandbox, format)), { speculates: true });
    const write = vi.spyOn(LocalCompletionWriter.prototype, "write");
    context.onTestFinished(() => write.mockRestore());
    const clock = new ManualClock();
    using author = new Author("a.py", SOURCE, { backend: backendWith(model), clock });
    const shareAfter = async (key) => {
      write.mockClear();
      author.type(key);
      void author.ask();
      await expect.poll(() => clock.advance(20).then(() => write.mock.calls.length), { interval: 1 }).toBe(1);
      const { usage, promptTokens } = await write.mock.results[0].value;
      return usage.promptTokensComputed / promptTokens;
    };

    for (const line of [70, 85]) {
      author.cursor = author.document.text.line(line).to;
      const shares = [];
      for (const key of "\nsize = len(x)") shares.push(await shareAfter(key));
      expect(shares[0]).toBeGreaterThan(0.2);
      expect(Math.max(...shares.slice(1))).toBeLessThanOrEqual(0.2);
    }
  },
);

test("the model is off until it is chosen, sleeps with the rest, and rests while the GPU is lent", async () => {
  await using sandbox = new Sandbox(onCpu());
  const client = await sandbox.connect();
  const document = await client.open("a.py", "def f(bs):\n    return bs\n");
  const ask = () => client.connection.sendRequest(GetNextEdit, document.place);
  const role = async () => (await client.status()).roles.nextEdit;
  await document.type("x");
  expect(await ask()).toEqual({ edits: [] });
  expect(await role()).toMatchObject({ model: null, enginePid: null });

  const { stdout } = await sandbox.cli("models", "use", "--role", "nextEdit", await writeModel(sandbox, "Sweep"));
  expect(stdout).toContain("is the next-edit model");
  expect((await ask()).report.tokensGenerated).toBeGreaterThan(0);
  expect(await role()).toMatchObject({ tier: "resident" });
  await client.sleep("released");
  expect(await role()).toMatchObject({ tier: "released" });

  await client.connection.sendRequest(Lend, { id: "1", name: "training" });
  expect(await ask()).toEqual({ edits: [] });
  await document.edit(6, 2, "size");
  expect((await ask()).edits).toMatchObject([{ source: "rename", text: "size", textDocument: { version: 2 } }]);
  expect(await role()).toMatchObject({ enginePid: null });
});

test("Neovim gets next edits by the docs, with no model", async (context) => {
  needNeovim(context);
  await using sandbox = new Sandbox();
  const home = sandbox.home.folder;
  mkdirSync(join(home, "bin"));
  const launcher = `#!/bin/sh\nexec "${process.execPath}" "${join(distFolder, "cli.js")}" "$@"\n`;
  writeFileSync(join(home, "bin", "pilotlight"), launcher, { mode: 0o755 });
  const file = sandbox.writeFile("a.py", 'def f(bs):\n    a = "🙂 bs", bs\n    b = bs\n    return bs\n');
  const env = { ...sandbox.env, PATH: join(home, "bin") + delimiter + process.env.PATH };
  await using neovim = await Neovim.start({ home, env, file });

  await neovim.type("fbciwsize<Esc>");
  await expect.poll(neovim.offered).toBe("size");
  for (const line of ['    a = "🙂 bs", size', "    b = size"]) {
    await neovim.type("<Tab><Tab>");
    await expect.poll(neovim.line).toBe(line);
    await expect.poll(neovim.offered).toBe("size");
  }
  await neovim.type("<Esc>");
  await expect.poll(neovim.offered).toBe("");
  await neovim.type("<Tab><Tab>u");
  await expect.poll(neovim.text).toBe('def f(size):|    a = "🙂 bs", size|    b = bs|    return bs');
});
