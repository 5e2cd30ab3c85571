import { request } from "./declare";

/** The service only reads. What would change a file or run a program comes back, for the client to ask the user about. */
export type ToolOutcome =
  /** `text` has passed the privacy policy. If the call failed, it tells the model what to do instead. */
  | { type: "result"; text: string; failed: boolean }
  /** Both texts have LF endings. `before` is absent for a new file. */
  | { type: "change"; uri: string; before?: string; after: string }
  | { type: "command"; command: string; folder: string };

export const UseTool = request("pilotlight/useTool").returning<ToolOutcome>();
