// The one schema behind settings.json, a client's overrides and the extension manifest.
import * as z from "zod";
import { PilotlightError } from "../base/errors";
import { isServerAddress, isShared } from "./limits";
import { ASSUMED_CONTEXT_TOKENS } from "./team";

const integer = (min: number, max: number): z.ZodInt => z.int().min(min).max(max);
const seconds = z.number().min(0).max(86_400);
const patterns = z.array(z.string().min(1).max(1000));

/** With no password or query, so that no key ends up in a settings file. */
const address = z
  .string()
  .regex(/^(https?:\/\/[^\s/\\@?#]+(\/[^\s?#]*)?)?$/)
  .max(1000)
  .refine((url) => url === "" || URL.canParse(url));
const timeout = z.number().min(0.1).max(3600);

const GPU_COMMANDS = [
  ...[
    "torchrun",
    "deepspeed",
    "accelerate launch",
    "python* torch.distributed.*",
    "python* train*.py",
    "python* finetune*.py",
  ],
  ...["ollama run", "vllm serve", "llama-server", "llama-cli", "blender"],
];

export const settingsSchema = z.object({
  "completion.enabled": z.boolean().default(true).describe("Suggest code as you type."),
  "completion.model": z
    .string()
    .default("")
    .describe(
      "The model for suggestions: a catalogue name, or the path of a GGUF file. Leave it empty for the largest catalogue model that is downloaded.",
    ),
  "completion.maxTokens": integer(1, 512).default(64).describe("The longest suggestion, in tokens."),
  "completion.layout": z
    .enum(["auto", "anchored", "classic", "plain"])
    .default("auto")
    .describe(
      "How the prompt is laid out. `auto` is `anchored` for a model that was trained to fill in the middle, and otherwise `plain`.",
    ),
  "completion.trigger": z
    .enum(["automatic", "manual"])
    .default("automatic")
    .describe("When to suggest: `automatic` as you type, `manual` only when you ask."),
  "completion.disabledLanguages": patterns
    .default([])
    .describe("Ids of languages that get no suggestions, such as `markdown`."),
  "completion.disabledFiles": patterns
    .default([])
    .describe("Glob patterns of files or folders that get no suggestions."),
  "completion.inComments": z.boolean().default(true).describe("Suggest inside comments without being asked."),
  "completion.inStrings": z.boolean().default(true).describe("Suggest inside strings without being asked."),
  "completion.minConfidence": z
    .number()
    .min(0)
    .max(1)
    .default(0.2)
    .describe("A suggestion ends where the model's probability for it falls below this. 0 shows every guess."),
  "completion.alternatives": integer(0, 3)
    .default(2)
    .describe("How many alternatives to try for when you ask for a suggestion."),
  "completion.projectTokens": integer(0, 16_384)
    .default(512)
    .describe("How many tokens of your other open files the model sees. 0 turns this off."),
  "completion.prefetch": z
    .boolean()
    .default(true)
    .describe("While the model is awake, use your pauses to prepare the next suggestion."),
  "completion.shortPrompt": z
    .enum(["auto", "never", "always"])
    .default("auto")
    .describe(
      "When to suggest from a short prompt. `auto` does so while the full one would keep you waiting, as after a jump on a slow machine. `always` is only to compare.",
    ),
  "completion.healWords": z
    .boolean()
    .default(true)
    .describe("Let the model read a half-typed word as the start of a longer one. Turn this off only to compare."),
  "nextEdit.enabled": z
    .boolean()
    .default(true)
    .describe(
      "After an edit, offer the next one, such as the uses of a name that you have changed. It needs no model, and is off wherever suggestions are.",
    ),
  "nextEdit.model": z
    .string()
    .default("")
    .describe(
      "A Sweep or Zeta 2 model that offers further edits: a catalogue name, or the path of a GGUF file. Leave it empty for none.",
    ),
  "chat.model": z
    .string()
    .default("")
    .describe(
      "The model for chat: a catalogue name, or the path of a GGUF file. Leave it empty for the largest chat model that is downloaded.",
    ),
  "chat.instructions": z.string().max(100_000).default("").describe("Your own instructions, added to every chat."),
  "chat.searchProject": z
    .boolean()
    .default(true)
    .describe("Attach the project's most relevant definitions to each question in the chat panel."),
  "chat.maxTokens": integer(1, 65_536).default(2048).describe("The longest answer, in tokens."),
  "chat.thinking": z.boolean().default(false).describe("Let a reasoning model think before it answers."),
  "chat.thinkingTokens": integer(1, 65_536)
    .default(1024)
    .describe("How many tokens a reasoning model may think for before it must answer."),
  "chat.temperature": z
    .number()
    .min(0)
    .max(2)
    .default(0.4)
    .describe("How much answers vary. 0 always takes the likeliest token."),
  "chat.topK": integer(0, 1000).default(40).describe("Sample from this many of the likeliest tokens. 0 means all."),
  "chat.topP": z
    .number()
    .min(0)
    .max(1)
    .default(0.95)
    .describe("Sample from the likeliest tokens that add up to this probability."),
  "chat.minP": z
    .number()
    .min(0)
    .max(1)
    .default(0.05)
    .describe("Never take a token below this share of the likeliest one's probability."),
  "chat.repeatPenalty": z
    .number()
    .min(1)
    .max(2)
    .default(1.05)
    .describe("How strongly an answer avoids repeating its last 64 tokens. 1 turns this off."),
  "models.directory": z
    .string()
    .default("")
    .describe(
      "The folder for downloaded models. Leave it empty for `models` in Pilotlight's folder. Models already there are always found.",
    ),
  "engine.backend": z
    .enum(["auto", "cuda", "vulkan", "metal", "cpu"])
    .default("auto")
    .describe("Where the model runs. `auto` takes the first of CUDA, Vulkan and the CPU that works."),
  "engine.device": z
    .string()
    .default("")
    .describe(
      "Which GPU to use, by its full name or bus address as **Pilotlight: Check the Set-Up** shows it. Leave it empty for the best one.",
    ),
  "engine.threads": integer(0, 256)
    .default(0)
    .describe(
      "The most CPU threads for the model, which uses fewer on a busy machine. 0 chooses by the number of cores and the CPU quota.",
    ),
  "engine.contextTokens": integer(512, 262_144)
    .default(4096)
    .describe("The size of the completion model's context (its KV cache) in tokens, and of the next-edit model's."),
  "engine.chatContextTokens": integer(512, 262_144)
    .default(32_768)
    .describe(
      "The size of the chat model's context (its KV cache), in tokens. It applies if chat has a model of its own.",
    ),
  "engine.speculation": z
    .boolean()
    .default(true)
    .describe("Guess several tokens and check them in one step, where that measures faster. The text is the same."),
  "engine.draftModel": z
    .string()
    .default("")
    .describe(
      "A much smaller model of the completion model's family, which speeds it up by guessing ahead. Leave it empty to guess from the text alone.",
    ),
  "engine.chatDraftModel": z
    .string()
    .default("")
    .describe(
      "A much smaller model of the chat model's family, which speeds it up by guessing ahead. It applies if chat has a model of its own.",
    ),
  "engine.kvType": z
    .enum(["auto", "f16", "q8_0"])
    .default("auto")
    .describe("The precision of the KV cache. `auto` is `f16`, or `q8_0` where that makes the model fit."),
  "engine.gpuMemoryMiB": integer(0, 1_048_576)
    .default(0)
    .describe(
      "The most GPU memory for all models together. 0 means whatever is free, or a third of the memory where the GPU and CPU share it.",
    ),
  "engine.gpuLayers": integer(-1, 1000)
    .default(-1)
    .describe("How many of the model's layers run on the GPU; the rest run on the CPU. -1 means as many as fit."),
  "engine.splitAcrossGpus": z
    .boolean()
    .default(false)
    .describe("Spread the model over every GPU, even if it fits on one."),
  "idle.evictSeconds": seconds
    .default(60)
    .describe("Idle seconds before the model goes to sleep, which moves it and its cache off the GPU. 0 means never."),
  "idle.releaseSeconds": seconds
    .default(600)
    .describe(
      "Idle seconds before the engine process ends, which also frees what the GPU driver holds. 0 means never.",
    ),
  "idle.unfocusedSeconds": seconds
    .default(15)
    .describe(
      "Idle seconds before the model goes to sleep while no editor window has the focus. With 0, the focus makes no difference.",
    ),
  "idle.batteryReleaseSeconds": seconds
    .default(120)
    .describe("Idle seconds before the engine process ends while on battery. With 0, the battery makes no difference."),
  "idle.keepKvOnGpu": z
    .boolean()
    .default(false)
    .describe("While the model is asleep, leave its KV cache on the GPU until the engine process ends."),
  "idle.keepWeightsInRam": z
    .enum(["auto", "always", "never"])
    .default("auto")
    .describe(
      "Keep a copy of a sleeping model in RAM, so that it wakes faster. `auto` does so where RAM is plentiful.",
    ),
  "idle.whileLent": z
    .enum(["auto", "cpu", "pause"])
    .default("auto")
    .describe(
      "What completion and chat do while the GPU is lent. `auto` moves to the CPU unless the model is too large for it.",
    ),
  "idle.lendTo": patterns
    .default(GPU_COMMANDS)
    .describe(
      "Lend the GPU while a task, debug session or terminal runs one of these commands. Each word is a glob pattern.",
    ),
  "idle.stepAside": z
    .boolean()
    .default(true)
    .describe("Leave the GPU when the driver shows another program's work on it."),
  "idle.stepAsideMiB": integer(64, 1_048_576)
    .default(1024)
    .describe("Pilotlight leaves the GPU to a graphical program, such as a game, once that uses this much GPU memory."),
  "idle.ignorePrograms": patterns
    .default([])
    .describe("Glob patterns of program names that never make Pilotlight leave the GPU."),
  "cache.hostMiB": integer(0, 1_048_576)
    .default(8192)
    .describe(
      "The most RAM for cached prompts. Unless you set it, it is also limited to a quarter of the machine's RAM.",
    ),
  "cache.checkpointStepTokens": integer(16, 65_536)
    .default(256)
    .describe(
      "Tokens between checkpoints of a prompt, for models that cannot rewind without one (sliding-window, hybrid and recurrent models).",
    ),
  "cache.checkpointsMax": integer(0, 32).default(32).describe("The most checkpoints to keep for one file or chat."),
  "cache.spareBuffers": integer(0, 1024)
    .default(4)
    .describe("How many unused cache buffers to keep for reuse while the model is asleep."),
  "privacy.secretFiles": z
    .array(z.string().min(1))
    .default([])
    .describe(
      "Glob patterns of files that the model never sees, on top of the built-in ones and those in Pilotlight's own settings.json.",
    ),
  "server.completionUrl": address
    .default("")
    .describe(
      "The address of an OpenAI-compatible server, such as llama-server, vLLM or Ollama, for suggestions. **Your code is sent there as you type.** Leave it empty to use the local model.",
    ),
  "server.chatUrl": address
    .default("")
    .describe(
      "The address of an OpenAI-compatible server, such as llama-server, vLLM or Ollama, for chat. **Your questions and attached code are sent there.** Leave it empty to use the local model.",
    ),
  "server.nextEditUrl": address
    .default("")
    .describe(
      "The address of an OpenAI-compatible server with a next-edit model. **Your code and recent edits are sent there when you pause.** Leave it empty to use the local model, if you have chosen one.",
    ),
  "server.completionModel": z
    .string()
    .default("")
    .describe("The completion server's name for the model to use. Leave it empty for its first model."),
  "server.chatModel": z
    .string()
    .default("")
    .describe("The chat server's name for the model to use. Leave it empty for its first model."),
  "server.nextEditModel": z
    .string()
    .default("")
    .describe("The next-edit server's name for the model to use. Leave it empty for its first model."),
  "server.contextTokens": integer(512, 4_194_304)
    .default(ASSUMED_CONTEXT_TOKENS)
    .describe(
      "The context length of a server that does not tell its own, as most gateways do not. `pilotlight doctor` says if yours is one.",
    ),
  "server.completionTimeoutSeconds": timeout
    .default(10)
    .describe("Seconds of silence after which the completion server counts as down."),
  "server.chatTimeoutSeconds": timeout
    .default(120)
    .describe("Seconds of silence after which the chat server counts as down."),
  "server.nextEditTimeoutSeconds": timeout
    .default(10)
    .describe("Seconds of silence after which the next-edit server counts as down."),
});

export type Settings = z.infer<typeof settingsSchema>;
export type SettingKey = keyof Settings;
export const settingKeys = Object.keys(settingsSchema.shape) as SettingKey[];

export function isSettingKey(key: string): key is SettingKey {
  return Object.hasOwn(settingsSchema.shape, key);
}

/** Fills in defaults and ignores unknown keys. `source` tells the user where to make a correction. */
export function parseSettings(values: Record<string, unknown>, source: string): Settings {
  const parsed = settingsSchema.safeParse(values);
  if (parsed.success) return parsed.data;
  const key = parsed.error.issues[0]?.path[0] as SettingKey;
  // A wrong address may hold a password.
  const value = isServerAddress(key) ? "not a usable address" : shown(values[key]);
  throw new PilotlightError("bad-setting", {
    problem: `"${key}" is ${value} in ${source}.`,
    remedy: `Set it to ${describeAllowed(key)}, or remove it.`,
  });
}

/** Every keystroke needs the merge. Neither input is ever changed in place, so their identities are enough to remember it by. */
const lastMerges = new WeakMap<object, { shared: Settings; merged: Settings }>();

/** A client's own settings over the shared ones. */
export function withOverrides(shared: Settings, overrides: Record<string, unknown>): Settings {
  const last = lastMerges.get(overrides);
  const merged = last?.shared === shared ? last.merged : merge(shared, overrides);
  lastMerges.set(overrides, { shared, merged });
  return merged;
}

/** A client can keep more to itself, and never less: secret patterns add up, and a server can only be done without. */
function merge(shared: Settings, overrides: Record<string, unknown>): Settings {
  const own = Object.entries(overrides).filter(
    ([key, value]) => !isShared(key) || (isServerAddress(key) && value === ""),
  );
  const merged = parseSettings({ ...shared, ...Object.fromEntries(own) }, "your editor's settings");
  const secretFiles = new Set([...shared["privacy.secretFiles"], ...merged["privacy.secretFiles"]]);
  return { ...merged, "privacy.secretFiles": [...secretFiles] };
}

export function jsonSchemaOf(key: SettingKey): z.core.JSONSchema.JSONSchema {
  return z.toJSONSchema(settingsSchema.shape[key]);
}

/** JSON.stringify overflows the stack on a value that is nested thousands deep. */
function shown(value: unknown): string {
  let left = 80;
  return JSON.stringify(value, (_, inner: unknown) => (left-- > 0 ? inner : null)).slice(0, 80);
}

function describeAllowed(key: SettingKey): string {
  if (isServerAddress(key)) return "one like https://gpu.example.com:8000, with no password or query";
  const { type, enum: choices, minimum, maximum } = jsonSchemaOf(key);
  if (choices) return `one of ${choices.map((choice) => JSON.stringify(choice)).join(", ")}`;
  if (type === "boolean") return "true or false";
  if (type === "array") return "a list of non-empty strings";
  if (type === "string") return "a string";
  return `a ${type === "integer" ? "whole " : ""}number from ${String(minimum)} to ${String(maximum)}`;
}
