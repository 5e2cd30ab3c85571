// Chats on a real engine and llama.cpp's real templates, with no service around them.
import { readFileSync } from "node:fs";
import { onTestFinished } from "vitest";
import { builtTemplates, loadedModelOn } from "../../scripts/lib/bare-engine";
import { parseSettings } from "../../service/protocol/settings";
import { templatePath } from "./chat-cases";
import { never } from "./fake-engine";

/** A chat's draws have no seed, and random weights now and then draw the end first. */
const SETTINGS = { "chat.maxTokens": 8, "chat.temperature": 0 };

export const sourceOf = (name) => readFileSync(templatePath(name), "utf8");

/** `running`'s model, as if its file had this template. */
export function chatWith(running, template, { speculates = false } = {}) {
  onTestFinished(() => builtTemplates.stop());
  const model = loadedModelOn(
    { ...running, info: { ...running.info, chat: { ...running.info.chat, template } } },
    { speculates },
  );
  return async (messages, { settings, ...more } = {}) => {
    const progress = [];
    const onProgress = (each) => progress.push(each);
    const job = { owner: "chat", system: "Be brief.", messages, thinking: false, signal: never, onProgress, ...more };
    using reply = await model.chatWriter.begin(job, parseSettings({ ...SETTINGS, ...settings }, "a test"));
    await reply.advance(never);
    const answer = await reply.conclude();
    // The next model on this engine starts with empty slots.
    await model.moveToHost();
    return { ...answer, progress };
  };
}
