// The worker's side of template-process.ts.
import { writeSync } from "node:fs";
import { messageOf } from "../base/errors";
import type { Parsed, Rendered, RenderRequest, Template, TemplateCapabilities } from "./templates";

/** A template is a stranger's program. These are far above what the longest conversation takes. */
const LIMITS = { cpuMs: 10_000, bytes: 1 << 30 };
/** The process's last words when a template passes one. */
export const PAST_LIMIT = "A chat template took too much time or memory.";
const CHECK_MS = 50;
const TEMPLATES_KEPT = 4;

/** What native/templates/addon.cpp exports. Requests and results are JSON. */
export interface TemplateAddon {
  compile(source: string, beginText: string, endText: string): Promise<NativeTemplate>;
}

interface NativeTemplate {
  capabilities: string;
  render(request: string): Promise<NativeRendering>;
}

interface NativeRendering {
  description: string;
  parse(output: string, isPartial: boolean): Promise<string>;
}

export interface TemplateCalls {
  templateCapabilities(template: Template): Promise<TemplateCapabilities>;
  /** Keeps the answer's parser under `id`. */
  render(id: number, template: Template, request: RenderRequest): Promise<Rendered>;
  parse(id: number, output: string, isPartial: boolean): Promise<Parsed | undefined>;
  forgetRendering(id: number): Promise<void>;
}

export function templateCalls(addon: TemplateAddon): TemplateCalls {
  const templates = new Map<string, NativeTemplate>();
  const renderings = new Map<number, NativeRendering>();

  /** Compiling also works out the template's formats, by rendering it many times. */
  const compiled = async ({ source, beginText, endText }: Template): Promise<NativeTemplate> => {
    const key = [source, beginText, endText].join("\0");
    const template = templates.get(key) ?? (await limited(addon.compile(source, beginText, endText)));
    if (!templates.has(key) && templates.size >= TEMPLATES_KEPT) templates.clear();
    templates.set(key, template);
    return template;
  };

  return {
    async templateCapabilities(template) {
      const can = JSON.parse((await compiled(template)).capabilities) as Partial<Record<string, boolean>>;
      return {
        callsTools: can.supports_tools === true && can.supports_tool_calls === true,
        parallelCalls: can.supports_parallel_tool_calls === true,
      };
    },
    async render(id, template, request) {
      const rendering = await limited((await compiled(template)).render(JSON.stringify(request, wellFormed)));
      renderings.set(id, rendering);
      return JSON.parse(rendering.description) as Rendered;
    },
    async parse(id, output, isPartial) {
      const rendering = renderings.get(id);
      if (!rendering) throw new Error("the answer's parser is gone");
      const parsed = await limited(rendering.parse(output, isPartial)).catch(() => undefined);
      return parsed === undefined ? undefined : (JSON.parse(parsed) as Parsed);
    },
    forgetRendering(id) {
      renderings.delete(id);
      return Promise.resolve();
    },
  };
}

/** llama.cpp's JSON reader refuses half of a surrogate pair. */
function wellFormed(_key: string, value: unknown): unknown {
  return typeof value === "string" ? value.toWellFormed() : value;
}

/** Native work cannot be interrupted, so past a limit the process ends. Time on a core counts, since a machine may be busy. */
async function limited<Result>(work: Promise<Result>): Promise<Result> {
  const before = process.cpuUsage();
  const timer = setInterval(() => {
    const { user, system } = process.cpuUsage(before);
    if ((user + system) / 1000 < LIMITS.cpuMs && process.memoryUsage.rss() < LIMITS.bytes) return;
    writeSync(2, PAST_LIMIT);
    process.kill(process.pid, "SIGKILL");
  }, CHECK_MS);
  try {
    return await work;
  } catch (error) {
    // Jinja's message goes on to quote the template, and ends with the cause.
    throw new Error(messageOf(error).trim().split("\n").at(-1), { cause: error });
  } finally {
    clearInterval(timer);
  }
}
