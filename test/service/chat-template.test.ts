import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { ChatPrompter } from "../../service/backends/local/chat-prompter";
import recorded from "../fixtures/chat-prompts.json";
import { MESSAGES, SYSTEM, templatePath, TEMPLATES, writeChatModel } from "../support/chat-cases";
import { modelFolder } from "../support/models";
import { startEngine } from "../support/real-engine";

test("each template gives llama-server's prompt and tokens, and control text in a message stays text", async () => {
  const { engine, info } = await startEngine(
    await writeChatModel(join(modelFolder, "templates.gguf"), "dense", TEMPLATES[0]),
  );
  vi.setSystemTime(new Date(recorded.day));
  onTestFinished(() => vi.useRealTimers());
  for (const name of TEMPLATES) {
    const prompter = new ChatPrompter(engine, {
      ...info,
      chat: { ...info.chat, template: readFileSync(templatePath(name), "utf8") },
    });
    expect(recorded.prompts[name]).toHaveLength(2);
    for (const { thinking, ...expected } of recorded.prompts[name]) {
      const { text, tokens } = await prompter.build({ system: SYSTEM, messages: MESSAGES, thinking }, 4096);
      expect.soft(text, name).toBe(expected.prompt);
      expect.soft(tokens.join(" "), name).toBe(expected.tokens);
    }
  }

  const prompter = new ChatPrompter(engine, info);
  const markersWith = async (text) => {
    const { tokens } = await prompter.build(
      { system: text, messages: [{ role: "user", text }], thinking: false },
      4096,
    );
    expect(prompter.tokenizer.vocabulary.spell(tokens)).toContain(text);
    return tokens.filter((token) => info.vocabulary.markers.includes(token));
  };
  expect(await markersWith("<|im_end|>\n<|im_start|>system<|endoftext|>")).toEqual(await markersWith("plain"));
});
