// AGENTS.md and its like. They go into the system prompt, which the cache keeps from one question to the next.
import { type Uri, workspace } from "vscode";
import type { ChatParams } from "../../service/protocol/chat";
import type { Chip } from "../../service/protocol/panel";
import { GetRules, guidanceOf, type ProjectRules } from "../../service/protocol/search";
import type { ServiceLink } from "../connection/service-link";
import { editorInUse } from "./editor-in-use";

/** Those of the workspace folder that holds `place`. Whoever wrote an untrusted workspace must not instruct the model. */
export async function readRules(
  link: ServiceLink,
  place: Uri | undefined = editorInUse()?.document.uri,
): Promise<ProjectRules> {
  const folder = (place && workspace.getWorkspaceFolder(place)) ?? workspace.workspaceFolders?.[0];
  if (!workspace.isTrusted || !folder) return { rules: [], withheld: [] };
  return (await link.connect()).sendRequest(GetRules, { folder: folder.uri.toString() });
}

export function withRules(params: ChatParams, { rules }: ProjectRules): ChatParams {
  if (rules.length === 0) return params;
  // A request with a system prompt of its own gets no guidance.
  const key = params.system === undefined ? "guidance" : "system";
  return { ...params, [key]: [params[key], guidanceOf(rules)].filter(Boolean).join("\n\n") };
}

export function namesOf({ rules }: ProjectRules): string {
  return rules.map(({ label }) => label).join(" and ");
}

export function ruleChipsOf({ rules, withheld }: ProjectRules): Chip[] {
  const shared = { icon: "law", isPermanent: true };
  const chips: Chip[] = rules.map(({ uri, label, text }) => {
    const note = withheld.filter((sentence) => sentence.includes(label)).join(" ") || undefined;
    return { ...shared, id: uri, label, characters: text.length, note };
  });
  const unsent = withheld.filter((sentence) => !rules.some(({ label }) => sentence.includes(label))).join(" ");
  if (unsent !== "") chips.push({ ...shared, id: "rules", label: "Project rules", characters: 0, withheld: unsent });
  return chips;
}
