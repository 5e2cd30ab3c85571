import { commands, ConfigurationTarget, Disposable, env, type Uri, window, workspace } from "vscode";
import { messageOf } from "../../service/base/errors";
import { Intent, type Status, TryAgain } from "../../service/protocol/messages";
import type { FromPanel } from "../../service/protocol/panel";
import type { ServiceLink } from "../connection/service-link";
import { showError, inform, warn } from "../editor/notices";
import type { Previews } from "../editor/previews";
import type { ModelsCli } from "../models/cli";
import { download } from "../models/downloads";
import type { StatusItem } from "../status/status-item";
import { CodeActions } from "./apply/code-actions";
import { Proposals } from "./apply/proposals";
import { askThrough, screenThrough } from "./ask";
import { Attachments, type AttachedContext } from "./attachments";
import type { History } from "./history";
import { warnOfUnreadable } from "./history-commands";
import { Panel } from "./panel";
import { answeringModelOf, findOffer, isThinkingOn, panelStatusOf } from "./panel-status";
import { Session } from "./session";
import { tokenColoursOf } from "./theme-colours";

export interface ControllerParts {
  assets: Uri;
  history: History;
  link: ServiceLink;
  statusItem: StatusItem;
  cli: ModelsCli;
  previews: Previews;
}

/** Connects the page to the conversation, the editor and the service. Until the page opens it does no work. */
export class ChatController implements Disposable {
  readonly panel: Panel;
  readonly session: Session;
  readonly attachments: Attachments;
  readonly proposals = new Proposals();

  private readonly codeActions: CodeActions;
  private readonly listeners: Disposable;
  private status?: Status;
  private offer?: ReturnType<typeof findOffer>;
  private restoring?: Promise<void>;
  private latestChipsUpdate = 0;

  constructor(private readonly parts: ControllerParts) {
    const { assets, history, link, statusItem } = parts;
    const showChips = (): void => void this.showChips();
    this.panel = new Panel(assets, (message) => void this.receive(message).catch(showError), showChips);
    this.attachments = new Attachments(link, showChips);
    this.codeActions = new CodeActions({ link, proposals: this.proposals, files: this.attachments.files });
    this.session = new Session({
      history,
      ask: askThrough(link),
      screen: screenThrough(link),
      show: (message) => this.panel.show(message),
      onSaveFailed: (error) =>
        void warn(`This chat could not be saved in ${history.folder} (${messageOf(error)}). Export it to keep it.`),
    });
    this.listeners = Disposable.from(
      statusItem.onDidChangeStatus(() => void this.showStatus()),
      window.onDidChangeWindowState(({ focused }) => focused && this.session.refresh()),
      workspace.onDidChangeConfiguration(
        (change) => change.affectsConfiguration("pilotlight.chat") && this.showStatus(),
      ),
    );
  }

  /** Opens the latest conversation, once. Whatever uses the session waits for this. */
  restore(): Promise<void> {
    return (this.restoring ??= this.parts.history.list().then(({ conversations, unreadable }) => {
      warnOfUnreadable(unreadable);
      return this.session.open(conversations[0]);
    }));
  }

  async ask(text: string, attached: Partial<AttachedContext>, replacing?: number): Promise<void> {
    await this.restore();
    await this.session.ask(text, attached, replacing);
  }

  dispose(): void {
    Disposable.from(this.session, this.listeners, this.panel, this.attachments, this.proposals).dispose();
  }

  private async receive(message: FromPanel): Promise<unknown> {
    const { link, cli, previews } = this.parts;
    const { panel, session, attachments } = this;
    switch (message.type) {
      case "ready":
        if (this.restoring) session.showFrom(0);
        return Promise.all([this.restore(), link.connect(), this.showStatus(), this.showChips()]);
      case "ask":
        return this.ask(
          message.text,
          message.replacing === undefined ? await attachments.take() : {},
          message.replacing,
        );
      case "stop":
        return session.stop();
      case "regenerate":
        // Otherwise a server that counts as down would not be asked.
        if (this.status?.roles.chat.server?.problem) await link.attempt((client) => client.sendRequest(TryAgain));
        return session.regenerate();
      case "intent":
        return link.ifConnected((client) => client.sendNotification(Intent, { role: "chat" }));
      case "continue":
        return session.continueAnswer();
      case "copy":
        return env.clipboard.writeText(message.text);
      case "code":
        return this.codeActions[message.action](message.blocks, session.shownMessages.slice(0, message.message));
      case "openFile":
        return this.codeActions.open(message, session.shownMessages.slice(0, message.message));
      case "attach":
        await attachments.askWhatToAdd();
        return panel.focus();
      case "findFiles":
        return panel.show({ ...message, type: "files", files: await attachments.files.matching(message.query) });
      case "mention":
        return attachments.mention(message.file);
      case "detach":
        return attachments.remove(message.id);
      case "previewChip": {
        const source = attachments.find(message.id);
        if (!source) return undefined;
        const { attachments: passed, withheld } = await attachments.read(source);
        if (withheld.length > 0) void inform(withheld.join(" "));
        return passed.length > 0 && previews.show(source.label, passed.map(({ text }) => text).join("\n"));
      }
      case "previewAttachment": {
        const attachment = session.shownMessages[message.message]?.attachments?.[message.attachment];
        return attachment && previews.show(attachment.label, attachment.text);
      }
      case "chooseModel":
        return this.status?.roles.chat.server
          ? commands.executeCommand("workbench.action.openSettings", "pilotlight.server.chat")
          : commands.executeCommand("pilotlight.chooseChatModel");
      case "getModel":
        this.offer ??= findOffer(cli);
        return download(cli, (await this.offer).name, "chat");
      case "freeGpu":
        return commands.executeCommand("pilotlight.sleep");
      case "resume":
        return commands.executeCommand("pilotlight.resume");
      case "toggleThinking":
        return workspace
          .getConfiguration("pilotlight")
          .update("chat.thinking", !isThinkingOn(), ConfigurationTarget.Global);
      case "theme":
        return panel.show({ type: "colours", theme: message.id, colours: await tokenColoursOf(message.id) });
    }
  }

  private async showStatus(): Promise<void> {
    const { statusItem, cli } = this.parts;
    this.status = statusItem.situation.status ?? this.status;
    const needsOffer = this.panel.isVisible && this.status && answeringModelOf(this.status.roles.chat).name === null;
    if (needsOffer) this.offer ??= findOffer(cli);
    const offer = await this.offer?.catch(() => undefined);
    const isRunning = statusItem.situation.status !== undefined;
    if (this.status) this.panel.show({ type: "status", status: panelStatusOf(this.status, isRunning, offer?.words) });
  }

  private async showChips(): Promise<void> {
    if (!this.panel.isVisible) return;
    const update = ++this.latestChipsUpdate;
    const chips = await this.attachments.chips();
    if (update === this.latestChipsUpdate) this.panel.show({ type: "chips", chips });
  }
}
