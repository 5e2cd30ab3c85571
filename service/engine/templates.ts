// What the rest of the service knows of llama.cpp's chat templates, which write a prompt and read the answer to it.

export interface Template {
  /** Jinja. */
  source: string;
  beginText: string;
  endText: string;
}

/** As in OpenAI's API, which llama.cpp and the team servers all read. */
export interface Turn {
  role: "system" | "user" | "assistant" | "tool";
  content: string;
  reasoning_content?: string;
  tool_calls?: { id: string; type: "function"; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
  name?: string;
}

export interface ToolDeclaration {
  type: "function";
  function: { name: string; description: string; parameters: object };
}

export interface RenderRequest {
  messages: Turn[];
  tools: ToolDeclaration[];
  toolChoice: "auto" | "required" | "none";
  parallelCalls: boolean;
  /** A JSON Schema for the answer, which then has no calls. */
  schema?: object;
  thinking: boolean;
  /** Whether the last message is an answer to go on with. */
  continues: boolean;
  /** Some templates say what day it is. */
  nowMs: number;
}

export interface Rendered {
  prompt: string;
  /** The end of the prompt that opens the answer. */
  generationPrompt: string;
  /** GBNF for the tool calls or the schema, or empty. */
  grammar: string;
  /** Where the grammar starts. With none it applies from the start of `generationPrompt`. */
  triggers: { kind: "word" | "pattern" | "whole"; text: string }[];
  thinkingStart: string;
  thinkingEnds: string[];
  /** Text that ends the answer, for a model that has no token for that. */
  stops: string[];
}

export interface RawCall {
  /** Empty in most formats. */
  id: string;
  name: string;
  /** JSON. */
  arguments: string;
}

export interface Parsed {
  text: string;
  thinking: string;
  calls: RawCall[];
}

export interface Rendering extends Rendered, Disposable {
  /** Reads all of the output so far. Undefined if it is not in the template's format. */
  parse(output: string, isPartial: boolean): Promise<Parsed | undefined>;
}

export interface TemplateCapabilities {
  callsTools: boolean;
  parallelCalls: boolean;
}

export interface Templates {
  render(template: Template, request: RenderRequest): Promise<Rendering>;
  capabilitiesOf(template: Template): Promise<TemplateCapabilities>;
}
