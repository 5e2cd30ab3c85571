// What a program is promised of an answer: that it is whole, and has the form that was asked for.
import type { ServedBackend, ServedJob } from "../backends/served-backend";
import { PilotlightError } from "../base/errors";
import type { Generated, ServedConversation } from "../protocol/serving";

/** Undefined if the job's signal aborts first. */
export async function generate(
  backend: Pick<ServedBackend, "generate">,
  job: ServedJob,
): Promise<Generated | undefined> {
  const { prompt, signal } = job;
  const mayCall = prompt.kind === "conversation" && prompt.tools.length > 0 && prompt.toolChoice !== "none";
  const generated = await (mayCall && prompt.schema ? callOrAnswer(backend, job, prompt) : backend.generate(job));
  if (signal.aborted) return undefined;
  if (!generated) {
    throw new PilotlightError("service-unavailable", {
      problem: "The answer was stopped, since its model was put to sleep or unloaded.",
      remedy: "Ask again.",
    });
  }
  // A grammar should prevent this, but llama.cpp's grammar and parser disagree for a few templates.
  if (mayCall && prompt.toolChoice === "required" && generated.ending === "complete" && !generated.toolCalls) {
    throw new PilotlightError("internal", {
      problem: "The model did not write a valid tool call.",
      remedy: "Ask again, or choose another model.",
    });
  }
  return generated;
}

/** llama.cpp has a grammar for calls and one for a schema, but none for either. So the model's first words decide. */
async function callOrAnswer(
  backend: Pick<ServedBackend, "generate">,
  job: ServedJob,
  prompt: ServedConversation,
): Promise<Generated | undefined> {
  const withCalls = { ...job, prompt: { ...prompt, schema: undefined } };
  if (prompt.toolChoice === "required") return backend.generate(withCalls);

  const answers = new AbortController();
  const calling = await backend.generate({
    ...withCalls,
    signal: AbortSignal.any([job.signal, answers.signal]),
    onProgress: ({ text }) => {
      if (text.trim() !== "") answers.abort();
    },
  });
  if (calling?.toolCalls) {
    // Only now is it known that this is the thinking behind the answer.
    job.onProgress({ text: "", thinking: calling.thinking });
    return { ...calling, text: "" };
  }
  if (!calling && !answers.signal.aborted) return undefined;
  return backend.generate({ ...job, prompt: { ...prompt, toolChoice: "none" } });
}
