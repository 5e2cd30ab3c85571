// Rewrites test/fixtures/chat-prompts.json from a real llama-server: npx tsx test/support/record-templates.ts
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { LlamaServer } from "../../bench/llama-server";
import { run } from "../../scripts/run";
import { MESSAGES, SYSTEM, TEMPLATES, TOOL_REQUEST, TOOL_TEMPLATES, writeChatModel } from "./chat-cases";

run(async () => {
  const folder = mkdtempSync(join(tmpdir(), "pilotlight-"));
  const messages = [
    { role: "system", content: SYSTEM },
    ...MESSAGES.map(({ role, text }) => ({ role, content: text })),
  ];
  const record = async (names, request) => {
    const recorded = {};
    for (const name of names) {
      const model = await writeChatModel(join(folder, "model.gguf"), "dense", name);
      await using server = await LlamaServer.start(model, 1, ["--jinja"]);
      recorded[name] = [];
      for (const thinking of [false, true]) {
        const { prompt } = await server.post("/apply-template", {
          ...request,
          chat_template_kwargs: { enable_thinking: thinking },
        });
        const { tokens } = await server.post("/tokenize", { content: prompt, add_special: true, parse_special: true });
        recorded[name].push({ thinking, prompt, tokens: tokens.join(" ") });
      }
    }
    return recorded;
  };
  const prompts = await record(TEMPLATES, { messages });
  const withTools = await record(TOOL_TEMPLATES, TOOL_REQUEST);
  rmSync(folder, { recursive: true });
  // Some templates say what day it is.
  writeFileSync(
    "test/fixtures/chat-prompts.json",
    `${JSON.stringify({ day: new Date().toDateString(), prompts, withTools }, null, 2)}\n`,
  );
});
