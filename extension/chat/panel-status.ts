import { workspace } from "vscode";
import { formatBytes, totalOf } from "../../service/base/bytes";
import { describeHolders, describeOutage, hostOf } from "../../service/client/wording";
import type { RoleStatus, Status } from "../../service/protocol/messages";
import type { PanelStatus } from "../../service/protocol/panel";
import { ASSUMED_CONTEXT_TOKENS } from "../../service/protocol/team";
import { inEditorTerms } from "../editor/editor-terms";
import type { ModelsCli } from "../models/cli";
import {
  capitalised,
  describeMemory,
  localStateOf,
  modelNameOf,
  serverInUse,
  sleepTitleOf,
} from "../status/model-state";

export function isThinkingOn(): boolean {
  return workspace.getConfiguration("pilotlight").get("chat.thinking", false);
}

/** The model that would get the next question. */
export function answeringModelOf(chat: RoleStatus): { name: string | null; contextTokens: number | null } {
  return { name: modelNameOf(chat) ?? null, contextTokens: (serverInUse(chat) ?? chat).contextTokens };
}

/** For sizing what is sent. A model that has not loaded yet is taken to have a small context. */
export function contextTokensOf(status: Status | undefined): number {
  return (status && answeringModelOf(status.roles.chat).contextTokens) ?? ASSUMED_CONTEXT_TOKENS;
}

/** `status` may be the last one from a service that has since ended. `isRunning` tells. */
export function panelStatusOf(status: Status, isRunning: boolean, offer?: string): PanelStatus {
  const { model, state, server } = status.roles.chat;
  const { name, contextTokens } = answeringModelOf(status.roles.chat);
  const outage = describeOutage(status.roles.chat);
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
    footer: isRunning
      ? { text: footerTextOf(status), details: describeMemory(status), sleepTitle: sleepTitleOf(status) }
      : { text: "Asleep", details: "Pilotlight wakes when you ask." },
    contextTokens,
    thinking: isThinkingOn(),
    offer,
  };
}

function footerTextOf({ roles: { chat }, leases, deviceBytes }: Status): string {
  const gpuBytes = totalOf(deviceBytes);
  const parts: string[] = [serverInUse(chat) ? "on the team server" : localStateOf(chat)];
  if (leases.length > 0) parts.push(`GPU lent ${describeHolders(leases)}`);
  else if (gpuBytes > 0) parts.push(`${formatBytes(gpuBytes)} of GPU memory in use`);
  return capitalised(parts.join(" · "));
}

export async function findOffer(cli: ModelsCli): Promise<{ name: string; words: string }> {
  const [{ recommended }, models] = await Promise.all([cli.recommend(), cli.list()]);
  const model = models.find(({ name }) => name === recommended.chat);
  return {
    name: recommended.chat,
    words: `${recommended.chat} (${formatBytes(model?.downloadBytes ?? 0)}, ${String(model?.licence)})`,
  };
}
