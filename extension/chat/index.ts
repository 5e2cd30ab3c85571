import { Disposable, Range } from "vscode";
import type { Home } from "../../service/base/home";
import { registerCommands } from "../editor/register-commands";
import { workspaceAddress } from "../storage/stored-value";
import { editSelection, reviseProposal } from "./apply/edit-selection";
import { ChatController, type ControllerParts } from "./controller";
import { offerQuickFix, subjectOf } from "./editor-questions";
import { PRESET_QUESTIONS } from "./guidance";
import { type Conversation, History } from "./history";
import { deleteChat, exportChat, searchHistory } from "./history-commands";
import { provideLanguageModel } from "./language-model";

export function registerChat(home: Home, parts: Omit<ControllerParts, "history">): Disposable {
  const history = new History(home.chats, workspaceAddress());
  const chat = new ChatController({ ...parts, history });
  const { panel, session, attachments, proposals } = chat;

  const open = async (conversation?: Conversation): Promise<void> => {
    await chat.restore();
    await session.open(conversation);
    await panel.focus();
  };
  const current = (): Promise<Conversation> => chat.restore().then(() => session.conversation);
  // The editor's menu passes the file's address, and the quick fix a range.
  const asking = (question: keyof typeof PRESET_QUESTIONS) => async (given?: unknown) => {
    const subject = await subjectOf(question, attachments, given instanceof Range ? given : undefined);
    await panel.focus();
    await chat.ask(PRESET_QUESTIONS[question], subject);
  };

  const registered = registerCommands({
    "pilotlight.openChat": () => panel.focus(),
    "pilotlight.newChat": () => open(),
    "pilotlight.showChatHistory": async () => {
      const chosen = await searchHistory(history, session);
      if (chosen) await (chosen.id === session.conversation.id ? panel.focus() : open(chosen));
    },
    "pilotlight.exportChat": async () => exportChat(await current()),
    "pilotlight.deleteChat": async () => deleteChat(await current(), history, session),
    "pilotlight.chooseAgentTools": () => chat.agent.editorTools.choose(),
    "pilotlight.explain": asking("explain"),
    "pilotlight.fix": asking("fix"),
    "pilotlight.writeTests": asking("writeTests"),
    "pilotlight.document": asking("document"),
    "pilotlight.editSelection": () => editSelection(parts.link, attachments, proposals),
    "pilotlight.reviseProposal": () => reviseProposal(parts.link, proposals),
    "pilotlight.acceptProposal": () => proposals.accept(),
    // A twin with no keybinding. The editor would print the binding on the toolbar's button, where there is no room.
    "pilotlight.acceptProposalButton": () => proposals.accept(),
    "pilotlight.rejectProposal": () => proposals.close(),
  });
  return Disposable.from(chat, registered, offerQuickFix(), provideLanguageModel(parts.link, parts.statusItem));
}
