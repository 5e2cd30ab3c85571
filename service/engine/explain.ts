import { hasCode, messageOf, PilotlightError } from "../base/errors";

/** Trying again with the same file and settings would fail the same way, on any back end. */
export function isModelFault(error: unknown): boolean {
  return hasCode(error, "model-damaged", "model-unsupported", "bad-setting");
}

/** The process or its device failed, as opposed to our own code or the model's file. */
export function isBackendFault(error: unknown): boolean {
  return hasCode(error, "engine-died", "device-failed", "memory-short");
}

/** Turns an error code of the addon's into a problem and a remedy. Any other error is returned as it is. */
export function explainEngineError(error: unknown, model: { name: string; path: string }): unknown {
  if (error instanceof PilotlightError) return error;
  if (hasCode(error, "model-damaged")) {
    return new PilotlightError("model-damaged", {
      problem: `The model ${model.path} is cut short or damaged: ${messageOf(error)}.`,
      remedy: "Download it again (delete this file first), or choose another model.",
    });
  }
  if (hasCode(error, "model-unsupported")) {
    return new PilotlightError("model-unsupported", {
      problem: `llama.cpp cannot load ${model.path} (${messageOf(error)}).`,
      remedy: "Choose another model; `pilotlight models list` names some.",
    });
  }
  if (hasCode(error, "draft-unusable")) {
    return new PilotlightError("bad-setting", {
      problem: `The draft model cannot serve ${model.name}: ${messageOf(error)}.`,
      remedy: 'Choose a small model of the same family, or remove "engine.draftModel" or "engine.chatDraftModel".',
    });
  }
  if (hasCode(error, "context-unsupported")) {
    return new PilotlightError("bad-setting", {
      problem: `llama.cpp cannot make a KV cache for ${model.name} (${messageOf(error)}).`,
      remedy: 'Set "engine.kvType" to "auto", or choose another model.',
    });
  }
  if (hasCode(error, "memory-short")) {
    return new PilotlightError("memory-short", {
      problem: `There is not enough memory for ${model.name} (${messageOf(error)}).`,
      remedy: 'Close another program that uses the GPU, lower "engine.contextTokens", or choose a smaller model.',
    });
  }
  return error;
}
