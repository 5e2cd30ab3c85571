import {
  commands,
  ConfigurationTarget,
  Disposable,
  env,
  type ExtensionContext,
  type Uri,
  window,
  workspace,
} from "vscode";
import { messageOf } from "../../service/base/errors";
import { hostOf } from "../../service/client/wording";
import type { Activity } from "../../service/protocol/agent-steps";
import { Intent, type Status, TryAgain } from "../../service/protocol/messages";
import type { FromPanel } from "../../service/protocol/panel";
import type { ServiceLink } from "../connection/service-link";
import { inform, showError, warn } from "../editor/notices";
import type { PickItem } from "../editor/picks";
import type { Previews } from "../editor/previews";
import type { ModelsCli } from "../models/cli";
import { download } from "../models/downloads";
import type { StatusItem } from "../status/status-item";
import { Agent } from "./agent/agent";
import type { Ask } from "./answering";
import { CodeActions } from "./apply/code-actions";
import { Proposals } from "./apply/proposals";
import { askThrough, screenThrough } from "./ask";
import type { AttachedContext, Attachments } from "./attachments";
import type { History } from "./history";
import { warnOfUnreadable } from "./history-commands";
import { Panel } from "./panel";
import { answeringModelOf, findOffer, isThinkingOn, panelStatusOf } from "./panel-status";
import { readRules, withRules } from "./project-rules";
import { QuestionContext } from "./question-context";
import type { Consent } from "./search/consent";
import { Session } from "./session";
import { tokenColoursOf } from "./theme-colours";

export interface ControllerParts {
  context: ExtensionContext;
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
  readonly agent: Agent;

  private readonly question: QuestionContext;
  private readonly codeActions: CodeActions;
  private readonly listeners: Disposable;
  private status?: Status;
  private searchConsent?: Consent;
  private offer?: ReturnType<typeof findOffer>;
  private restoring?: Promise<void>;
  private latestChipsUpdate = 0;

  constructor(private readonly parts: ControllerParts) {
    const { context, assets, history, link, previews, statusItem } = parts;
    const showChips = (): void => void this.showChips();
    const onShown = (): void => void Promise.all([this.showStatus(), this.showChips()]);
    this.panel = new Panel(assets, (message) => void this.receive(message).catch(showError), onShown);
    this.question = new QuestionContext({ context, link, previews, status: () => this.status, onChange: showChips });
    this.attachments = this.question.attachments;
    const askWithRules: Ask = async (params, ...rest) =>
      askThrough(link)(withRules(params, await readRules(link)), ...rest);
    this.codeActions = new CodeActions({ link, proposals: this.proposals, files: this.attachments.files });
    this.agent = new Agent({
      context,
      link,
      proposals: this.proposals,
      show: (activity) => this.showActivity(activity),
    });
    this.session = new Session({
      history,
      agent: this.agent,
      ask: this.question.consent.guarding(askWithRules, link),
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

  async ask(
    text: string,
    attached: Partial<AttachedContext> | Promise<AttachedContext>,
    replacing?: number,
  ): Promise<void> {
    await this.restore();
    await this.session.ask(text, attached, replacing);
  }

  dispose(): void {
    Disposable.from(this.session, this.listeners, this.panel, this.question, this.proposals, this.agent).dispose();
  }

  private async receive(message: FromPanel): Promise<unknown> {
    const { link, cli, previews } = this.parts;
    const { panel, session, question } = this;
    switch (message.type) {
      case "ready":
        if (this.restoring) session.showFrom(0);
        panel.show({ type: "activity", activity: this.agent.activity });
        return Promise.all([this.restore(), link.connect(), this.showStatus(), this.showChips()]);
      case "ask":
        return this.ask(
          message.text,
          message.replacing === undefined ? question.take(message.text) : {},
          message.replacing,
        );
      case "draft":
        return question.search.follow(message.text);
      case "allowSearch":
        return this.allowSearch(message.server, message.isAllowed);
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
        await this.attachments.askWhatToAdd(this.consentItems());
        return panel.focus();
      case "findMentions":
        return question.mentions.find(message.query, (mentions) => panel.show({ type: "mentions", mentions }));
      case "mention":
        return question.mention(message.id);
      case "detach":
        return question.remove(message.id);
      case "previewChip":
        return question.preview(message.id);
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
      case "toggleAgent":
        await this.agent.toggle();
        return this.showStatus();
      case "decide":
        return this.agent.decide(message.callId, message.isAllowed);
      case "theme":
        return panel.show({ type: "colours", theme: message.id, colours: await tokenColoursOf(message.id) });
    }
  }

  /** For changing one's mind about what the team server gets. */
  private consentItems(): PickItem[] {
    const server = this.status?.roles.chat.server?.url;
    if (server === undefined || this.searchConsent === undefined) return [];
    const isAllowed = this.searchConsent !== "given";
    const label = `$(cloud-upload) ${isAllowed ? "Send" : "Stop sending"} search results to ${hostOf(server)}`;
    return [{ label, run: () => this.allowSearch(server, isAllowed) }];
  }

  private async allowSearch(server: string, isAllowed: boolean): Promise<void> {
    await this.question.consent.answer(server, isAllowed);
    await this.showStatus();
  }

  private async showStatus(): Promise<void> {
    const { statusItem, cli } = this.parts;
    this.status = statusItem.situation.status ?? this.status;
    this.followSearchConsent();
    const needsOffer = this.panel.isVisible && this.status && answeringModelOf(this.status.roles.chat).name === null;
    if (needsOffer) this.offer ??= findOffer(cli);
    const offer = await this.offer?.catch(() => undefined);
    const isRunning = statusItem.situation.status !== undefined;
    if (!this.status) return;
    const needsConsent = this.searchConsent === "not asked" ? this.status.roles.chat.server?.url : undefined;
    const status = { ...panelStatusOf(this.status, isRunning, offer?.words), needsConsent, isAgent: this.agent.isOn };
    this.panel.show({ type: "status", status });
  }

  private showActivity(activity: Activity | undefined): void {
    this.panel.show({ type: "activity", activity });
    if (activity?.state !== "asking" || this.panel.isVisible) return;
    void inform("The agent is waiting for your approval.", "Show").then((choice) => choice && this.panel.focus());
  }

  private followSearchConsent(): void {
    if (this.panel.isVisible) this.question.prepareSearch();
    const before = this.searchConsent;
    this.searchConsent = this.question.searchConsent();
    if (this.searchConsent !== before) this.question.search.refresh();
  }

  private async showChips(): Promise<void> {
    if (!this.panel.isVisible) return;
    const update = ++this.latestChipsUpdate;
    const chips = await this.question.chips();
    if (update === this.latestChipsUpdate) this.panel.show({ type: "chips", chips });
  }
}
