// Rewrites test/fixtures/chat-prompts.json from a real llama-server: npx tsx test/support/record-templates.ts
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { LlamaServer } from "../../bench/llama-server";
import { run } from "../../scripts/run";
import { MESSAGES, SYSTEM, TEMPLATES, writeChatModel } from "./chat-cases";

run(async () => {
  const folder = mkdtempSync(join(tmpdir(), "pilotlight-"));
  const messages = [
    { role: "system", content: SYSTEM },
    ...MESSAGES.map(({ role, text }) => ({ role, content: text })),
  ];
  const prompts = {};
  for (const name of TEMPLATES) {
    await using server = await LlamaServer.start(await writeChatModel(join(folder, "model.gguf"), "dense", name), 1, [
      "--jinja",
    ]);
    prompts[name] = [];
    for (const thinking of [false, true]) {
      const { prompt } = await server.post("/apply-template", {
        messages,
        chat_template_kwargs: { enable_thinking: thinking },
      });
      const { tokens } = await server.post("/tokenize", { content: prompt, add_special: true, parse_special: true });
      prompts[name].push({ thinking, prompt, tokens: tokens.join(" ") });
    }
  }
  rmSync(folder, { recursive: true });
  // Some templates say what day it is.
  writeFileSync(
    "test/fixtures/chat-prompts.json",
    `${JSON.stringify({ day: new Date().toDateString(), prompts }, null, 2)}\n`,
  );
});
