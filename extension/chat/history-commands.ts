import { type QuickPickItem, ThemeIcon, window, workspace } from "vscode";
import type { Step } from "../../service/protocol/agent-steps";
import { showError, inform, warn } from "../editor/notices";
import { type Conversation, type History, titleOf } from "./history";
import type { Session } from "./session";

const EXPORT = { iconPath: new ThemeIcon("export"), tooltip: "Export as Markdown" };
const DELETE = { iconPath: new ThemeIcon("trash"), tooltip: "Delete" };
const EXCERPT_CHARACTERS = 40;

export function warnOfUnreadable(paths: string[]): void {
  if (paths.length > 0)
    void warn(`These chats are damaged, or from a newer Pilotlight, and left as they are: ${paths.join(", ")}`);
}

/** Resolves to the one chosen. The search covers every message, not only the titles. */
export async function searchHistory(history: History, session: Session): Promise<Conversation | undefined> {
  const { conversations, unreadable } = await history.list();
  warnOfUnreadable(unreadable);
  if (conversations.length === 0) return void inform("This workspace has no chats yet.");

  const texts = conversations.map(({ messages }) =>
    messages
      .map(({ text }) => text)
      .join(" ")
      .normalize(),
  );
  const picker = window.createQuickPick<QuickPickItem & { conversation: Conversation }>();
  const filter = (value: string): void => {
    const wanted = value.trim().normalize().toLowerCase();
    picker.items = conversations.flatMap((conversation, index) => {
      const text = texts[index] ?? "";
      const at = text.toLowerCase().indexOf(wanted);
      if (at < 0) return [];
      const excerpt = text.slice(Math.max(0, at - EXCERPT_CHARACTERS), at + 2 * EXCERPT_CHARACTERS);
      return {
        label: titleOf(conversation),
        description: new Date(conversation.updated).toLocaleString(),
        detail: wanted && excerpt.replaceAll(/\s+/g, " "),
        alwaysShow: true,
        buttons: [EXPORT, DELETE],
        conversation,
      };
    });
  };
  Object.assign(picker, { title: "Chat history", placeholder: "Search this workspace's chats" });
  filter("");
  picker.onDidChangeValue(filter);
  picker.onDidTriggerItemButton(({ button, item: { conversation } }) => {
    picker.hide();
    (button === EXPORT ? exportChat(conversation) : deleteChat(conversation, history, session)).catch(showError);
  });
  picker.show();
  return new Promise<Conversation | undefined>((resolve) => {
    picker.onDidAccept(() => resolve(picker.selectedItems[0]?.conversation));
    picker.onDidHide(() => resolve(undefined));
  }).finally(() => picker.dispose());
}

export async function deleteChat(conversation: Conversation, history: History, session: Session): Promise<void> {
  if (conversation.messages.length === 0) return;
  if (!(await window.showWarningMessage(`Delete the chat "${titleOf(conversation)}"?`, { modal: true }, "Delete")))
    return;
  if (conversation.id === session.conversation.id) await session.open();
  await history.delete(conversation.id);
}

export async function exportChat(conversation: Conversation): Promise<void> {
  const sections = conversation.messages.map(({ role, text, attachments = [], steps = [], report }) => {
    const attached =
      attachments.length > 0 ? `\n\n_Attached: ${attachments.map(({ label }) => label).join(", ")}_` : "";
    const body = [...steps.map(markdownOf), text.trim() + closingFenceOf(text)].join("\n\n");
    return `## ${role === "user" ? "You" : (report?.model ?? "Assistant")}${attached}\n\n${body}\n`;
  });
  const content = [`# ${titleOf(conversation)}\n`, ...sections].join("\n");
  await window.showTextDocument(await workspace.openTextDocument({ language: "markdown", content }));
}

/** Indented, since a result may hold any fence. */
function markdownOf({ text, calls }: Step): string {
  const blocks = calls.map(({ name, input, result }) =>
    `${name} ${JSON.stringify(input)}\n${result}`.replaceAll(/^/gm, "    "),
  );
  return [text.trim() + closingFenceOf(text), ...blocks].filter(Boolean).join("\n\n");
}

/** An answer that was cut off inside a code block would swallow what follows it. */
export function closingFenceOf(text: string): string {
  return (text.match(/^\s*```/gm) ?? []).length % 2 === 1 ? "\n```" : "";
}
