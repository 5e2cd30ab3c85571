// Rewrites test/fixtures/infill.json from a real llama-server: npx tsx test/support/record-infill.ts
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { infillWindow, LlamaServer } from "../../bench/llama-server";
import { run } from "../../scripts/run";
import { INFILL_CASES, writeInfillModel } from "./infill-cases";

/** /infill does not return its tokens, but a saved slot holds them: six words of header, the last their count. */
function tokensOfSlot(path) {
  const file = readFileSync(path);
  return Array.from({ length: file.readUInt32LE(20) }, (_, index) => file.readInt32LE(24 + 4 * index));
}

run(async () => {
  const folder = mkdtempSync(join(tmpdir(), "pilotlight-"));
  const recording = {};
  for (const vocabulary of ["starcoder", "qwen2"]) {
    await using server = await LlamaServer.start(await writeInfillModel(folder, vocabulary), 1, [
      "--slot-save-path",
      folder,
    ]);
    for (const [name, [marked, word]] of Object.entries(INFILL_CASES)) {
      const text = marked.replace(`${word}▮`, "");
      const { tokens_evaluated } = await server.infill(infillWindow(text, marked.indexOf("▮") - word.length), 1);
      await server.post("/slots/0?action=save", { filename: "slot" });
      recording[`${vocabulary}: ${name}`] = tokensOfSlot(join(folder, "slot")).slice(0, tokens_evaluated).join(" ");
    }
  }
  rmSync(folder, { recursive: true });
  writeFileSync("test/fixtures/infill.json", `${JSON.stringify(recording, null, 2)}\n`);
});
