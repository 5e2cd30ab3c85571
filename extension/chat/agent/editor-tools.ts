// The editor's MCP tools, which the user may add to the agent's own.
import {
  type ExtensionContext,
  LanguageModelTextPart,
  type LanguageModelToolInformation,
  lm,
  window,
  workspace,
} from "vscode";
import { PilotlightError } from "../../../service/base/errors";
import type { Tool, ToolCall } from "../../../service/protocol/chat";
import { withTokenOf } from "../../editor/cancellation";
import { StoredValue, workspaceAddress } from "../../storage/stored-value";
import { toolOf } from "../language-model-messages";

/** Small models choose badly among more. */
const CHOSEN_MAX = 32;

export class EditorTools {
  /** Not in the workspace's settings, where whoever wrote the project could turn tools on. */
  private readonly chosenNames: StoredValue<string[]>;

  constructor(context: ExtensionContext) {
    this.chosenNames = new StoredValue(context, "agent-tools", workspaceAddress());
  }

  /** By name, so that their order, and with it the cached prompt, stays the same. */
  chosen(): Tool[] {
    const names = workspace.isTrusted ? (this.chosenNames.read() ?? []) : [];
    return mcpTools()
      .filter(({ name }) => names.includes(name))
      .map(toolOf);
  }

  async choose(): Promise<void> {
    const tools = mcpTools();
    if (!workspace.isTrusted) throw refusal("MCP tools are off in Restricted Mode.", "Trust this workspace first.");
    if (tools.length === 0) throw refusal("The editor has no MCP tools.", 'Start a server with "MCP: List Servers".');
    const before = this.chosenNames.read() ?? [];
    const choice = await window.showQuickPick(
      tools.map(({ name, description }) => ({ label: name, detail: description, picked: before.includes(name) })),
      {
        title: "MCP tools for the agent",
        placeHolder: "Each call asks you first. Small models do best with few.",
        canPickMany: true,
      },
    );
    if (!choice) return;
    if (choice.length > CHOSEN_MAX) throw refusal(`The agent takes at most ${CHOSEN_MAX} MCP tools.`, "Choose fewer.");
    // Those of a server that is not running were not in the list.
    const unlisted = before.filter((name) => !tools.some((tool) => tool.name === name));
    await this.chosenNames.write([...unlisted, ...choice.map(({ label }) => label)]);
  }

  /** Resolves to the text of its result. It does not wait for a tool that ignores `signal`. */
  invoke({ name, input }: ToolCall, signal: AbortSignal): Promise<string | undefined> {
    return withTokenOf(signal, async (token) => {
      const stopped = new Promise<undefined>((resolve) => token.onCancellationRequested(() => resolve(undefined)));
      const result = await Promise.race([
        stopped,
        lm.invokeTool(name, { input, toolInvocationToken: undefined }, token),
      ]);
      return result?.content.flatMap((part) => (part instanceof LanguageModelTextPart ? part.value : [])).join("\n");
    });
  }
}

/** The editor's other tools work only inside its own chat. */
function mcpTools(): LanguageModelToolInformation[] {
  return lm.tools.filter(({ tags }) => tags.includes("mcp")).sort((a, b) => a.name.localeCompare(b.name));
}

function refusal(problem: string, remedy: string): PilotlightError {
  return new PilotlightError("bad-argument", { problem, remedy });
}
