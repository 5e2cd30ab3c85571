import { workspace } from "vscode";
import { formatBytes, totalOf } from "../../service/base/bytes";
import { describeHolders, describeOutage, hostOf } from "../../service/client/wording";
import type { RoleStatus, Status } from "../../service/protocol/messages";
import type { PanelStatus } from "../../service/protocol/panel";
import { inEditorTerms } from "../editor-terms";
import type { ModelsCli } from "../models/cli";

export function isThinkingOn(): boolean {
  return workspace.getConfiguration("pilotlight").get("chat.thinking", false);
}

/** The model that would get the next question. */
export function answererOf({ server, model, contextTokens }: RoleStatus): {
  name: string | null;
  contextTokens: number | null;
} {
  if (!server || (server.problem && model)) return { name: model?.name ?? null, contextTokens };
  // llama-server names a model by its path.
  return { name: server.model?.replace(/^.*[\\/]/, "") ?? "Team server", contextTokens: server.contextTokens };
}

/** `status` is the last that was heard, and `isRunning` whether its service is still there. */
export function panelStatusOf(status: Status, isRunning: boolean, offer?: string): PanelStatus {
  const { model, state, tier, server } = status.roles.chat;
  const { name, contextTokens } = answererOf(status.roles.chat);
  const outage = describeOutage(status.roles.chat);
  const held = `${formatBytes(totalOf(status.deviceBytes))} GPU, ${formatBytes(totalOf(status.hostBytes))} host`;
  const where = status.leases.length > 0 ? `lent ${describeHolders(status.leases)}` : tier;
  return {
    model: name,
    server: server
      ? {
          host: hostOf(server.url),
          outage: outage && inEditorTerms(outage),
          failure: server.failure?.problem,
          fallsBack: model !== null,
        }
      : undefined,
    isLoading: isRunning && state === "loading",
    residency: isRunning ? `${where} · ${held}` : "stopped",
    holdsMemory: isRunning && status.tier !== "released",
    contextTokens,
    thinking: isThinkingOn(),
    offer,
  };
}

export async function findOffer(cli: ModelsCli): Promise<{ name: string; words: string }> {
  const [{ recommended }, models] = await Promise.all([cli.recommend(), cli.list()]);
  const model = models.find(({ name }) => name === recommended.chat);
  return {
    name: recommended.chat,
    words: `${recommended.chat} (${formatBytes(model?.downloadBytes ?? 0)}, ${String(model?.licence)})`,
  };
}
