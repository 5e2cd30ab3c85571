// The agent's own tools. docs/agent.md describes them.
import type { Tool } from "./chat-schemas";

function tool<Name extends string>(
  name: Name,
  description: string,
  required: Record<string, string>,
  optional: Record<string, object> = {},
): Tool & { name: Name } {
  const texts = Object.entries(required).map(
    ([key, meaning]) => [key, { type: "string", description: meaning }] as const,
  );
  const properties = { ...Object.fromEntries(texts), ...optional };
  return { name, description, inputSchema: { type: "object", properties, required: Object.keys(required) } };
}

const PATH = "Relative to the project's root";

/** Few and briefly described, since small models choose badly among many. Their order is part of the cached prompt. */
export const AGENT_TOOLS = [
  tool("list", "Lists a folder.", { path: `${PATH}, which is "."` }),
  tool("search", "Finds the code that best matches some words.", { query: "Names or keywords" }),
  tool(
    "read",
    "Reads a part of a file.",
    { path: PATH },
    { line: { type: "integer", description: "Where to start, from 1" } },
  ),
  tool("replace", "Changes a file that you have read, by replacing one piece of its text.", {
    path: PATH,
    old: "Exact text that the file has once",
    new: "What takes its place",
  }),
  tool("create", "Creates a file that does not exist yet.", { path: PATH, content: "All of its text" }),
  tool(
    "run",
    "Runs a shell command, such as the tests.",
    { command: "The command line" },
    { folder: { type: "string", description: "Where to run it, if not in the root" } },
  ),
] as const;

export type AgentToolName = (typeof AGENT_TOOLS)[number]["name"];
