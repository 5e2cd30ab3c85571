import { setTimeout as delay } from "node:timers/promises";
import { commands, extensions } from "vscode";
import { formatBytes } from "../../service/base/bytes";
import { type Role, usesOf } from "../../service/protocol/roles";
import { inform } from "../editor/notices";
import type { ModelsCli } from "./cli";
import { download } from "./downloads";
import { chooseModel } from "./library";

const WALKTHROUGH = "pilotlight.pilotlight#start";
const WALKTHROUGHS_READ_MS = 500;

/** Known by name, since no API lists the providers of inline suggestions. */
const OTHER_ASSISTANTS = [
  "AmazonWebServices.amazon-q-vscode",
  "Codeium.codeium",
  "Continue.continue",
  "ggml-org.llama-vscode",
  "GitHub.copilot",
  "GitHub.copilot-chat",
  "Google.geminicodeassist",
  "rjmacarthy.twinny",
  "sourcegraph.cody-ai",
  "supermaven.supermaven",
  "TabbyML.vscode-tabby",
  "TabNine.tabnine-vscode",
];

/** Says what was found and what would suit it. Nothing is fetched before the user's click. */
export async function proposeModel(cli: ModelsCli, role: Role): Promise<void> {
  const [{ detected, recommended }, models] = await Promise.all([cli.recommend(), cli.list()]);
  const model = models.find(({ name }) => name === recommended[role]);
  if (!model) return;
  const owned = models.filter(({ installed, problem }) => installed && !problem).length;
  const rivals = role === "completion" ? otherAssistants() : [];
  const text = [
    `Pilotlight found ${detected}.`,
    `For ${usesOf([role])} it recommends ${model.name} (${formatBytes(model.downloadBytes ?? 0)}, ${String(model.licence)}), from Hugging Face.`,
    owned > 0 &&
      `You can also use ${owned === 1 ? "the model" : `one of the ${owned} models`} already on this machine.`,
    rivals.length > 0 &&
      `Inline suggestions also come from ${rivals.join(" and ")}; turn those off to see only Pilotlight's.`,
  ];

  const choice = await inform(text.filter(Boolean).join(" "), "Download", "Other Models…", "Walkthrough");
  if (choice === "Download") await download(cli, model.name, role);
  if (choice === "Other Models…") await chooseModel(cli, role);
  if (choice === "Walkthrough") await openWalkthrough();
}

/** The editor reads extensions' walkthroughs only once it has opened one, so the first request may show the editor's own instead. */
async function openWalkthrough(): Promise<void> {
  await commands.executeCommand("workbench.action.openWalkthrough", WALKTHROUGH);
  await delay(WALKTHROUGHS_READ_MS);
  await commands.executeCommand("workbench.action.openWalkthrough", WALKTHROUGH);
}

function otherAssistants(): string[] {
  return OTHER_ASSISTANTS.flatMap((id) => {
    const manifest = extensions.getExtension(id)?.packageJSON as { displayName?: string } | undefined;
    return manifest ? (manifest.displayName ?? id) : [];
  });
}
