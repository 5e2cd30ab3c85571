import { workspace } from "vscode";
import { describeHolders, formatBytes, totalOf } from "../../service/protocol/format";
import type { Status } from "../../service/protocol/messages";
import type { PanelStatus } from "../../service/protocol/panel";
import type { ModelsCli } from "../models/cli";

export function isThinkingOn(): boolean {
  return workspace.getConfiguration("pilotlight").get("chat.thinking", false);
}

/** `status` is the last that was heard, and `isRunning` whether its service is still there. */
export function panelStatusOf(status: Status, isRunning: boolean, offer?: string): PanelStatus {
  const { model, state, tier, contextTokens } = status.roles.chat;
  const held = `${formatBytes(totalOf(status.deviceBytes))} GPU, ${formatBytes(totalOf(status.hostBytes))} host`;
  const where = status.leases.length > 0 ? `lent ${describeHolders(status.leases)}` : tier;
  return {
    model: model?.name ?? null,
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
