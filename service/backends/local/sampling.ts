import { createHash, randomInt } from "node:crypto";
import type { Settings } from "../../protocol/settings";
import type { ChatGenerationOptions } from "./chat-generation";

type SamplingRules = ChatGenerationOptions["sampling"];

/** Each pick adds one to the seed, which the engine takes as 31 bits. */
const SEEDS = 2 ** 30;

/** What is not given comes from the settings, but for the penalties, which are off. */
export function samplingOf(settings: Settings, given: Partial<SamplingRules>): SamplingRules {
  const {
    temperature = settings["chat.temperature"],
    topK = settings["chat.topK"],
    topP = settings["chat.topP"],
    minP = settings["chat.minP"],
    repeatPenalty = 1,
    frequencyPenalty,
    presencePenalty,
  } = given;
  return {
    temperature,
    topK: temperature === 0 ? 1 : topK,
    topP,
    minP,
    repeatPenalty,
    frequencyPenalty,
    presencePenalty,
  };
}

/** A client's seed is hashed, or 1 and 2 would make the same draws, one token apart. */
export function seedOf(given?: number): number {
  if (given === undefined) return randomInt(SEEDS);
  return createHash("sha256").update(String(given)).digest().readUInt32LE() % SEEDS;
}
