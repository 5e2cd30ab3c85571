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
  // A limit or a stop of the client's own may end anything early.
  const isWhole = generated.ending === "complete" && job.stops.length === 0;
  if (isWhole && prompt.kind === "conversation") checkForm(generated, prompt);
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
    onProgress: (progress) => {
      if (progress.text.trim() !== "") answers.abort();
      else job.onProgress({ ...progress, text: "" });
    },
  });
  if (calling?.toolCalls) return { ...calling, text: "" };
  if (!calling && !answers.signal.aborted) return undefined;
  return backend.generate({ ...job, prompt: { ...prompt, toolChoice: "none" } });
}

/** A grammar should make this unnecessary, but llama.cpp's grammar and parser disagree for a few templates. */
function checkForm({ text, toolCalls }: Generated, { toolChoice, schema }: ServedConversation): void {
  if (toolCalls) return;
  const missing = toolChoice === "required" ? "a valid tool call" : schema && !isJson(text) && "valid JSON";
  if (!missing) return;
  throw new PilotlightError("internal", {
    problem: `The model did not write ${missing}.`,
    remedy: "Ask again, or choose another model.",
  });
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
