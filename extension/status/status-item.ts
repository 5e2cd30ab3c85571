import {
  commands,
  type Disposable,
  EventEmitter,
  MarkdownString,
  StatusBarAlignment,
  type StatusBarItem,
  ThemeColor,
  window,
} from "vscode";
import type { Declined } from "../../service/protocol/completion";
import { warn } from "../editor/notices";
import { type Situation, viewOf } from "./status-view";

/** Most answers come sooner than this, and the bar should not flicker on every key. */
const WORKING_AFTER_MS = 300;
const TRY_AGAIN = "pilotlight.tryAgain";

export class StatusItem implements Disposable {
  private readonly item: StatusBarItem = window.createStatusBarItem("status", StatusBarAlignment.Right, 100);
  private current: Situation = { working: false };
  private slowRequests = 0;

  private readonly statusChanged = new EventEmitter<void>();
  readonly onDidChangeStatus = this.statusChanged.event;

  private readonly restrictionOutdated = new EventEmitter<void>();
  /** A key's answer says that the active document's restriction has changed. */
  readonly onDidOutdateRestriction = this.restrictionOutdated.event;

  constructor() {
    this.item.name = "Pilotlight";
    this.item.command = "pilotlight.showMenu";
    this.update({});
    this.item.show();
  }

  get situation(): Situation {
    return this.current;
  }

  update(change: Partial<Situation>): void {
    const cardProblem = this.current.status && !this.current.status.cardProblem && change.status?.cardProblem;
    // Every window hears of it, and the one in use says it.
    if (cardProblem && window.state.focused) {
      void warn(`${cardProblem.problem} ${cardProblem.remedy}`, "Try Again").then(
        (choice) => choice && commands.executeCommand(TRY_AGAIN),
      );
    }
    this.current = { ...this.current, ...change, ...(change.status && { lastStatus: change.status }) };

    const { text, tooltip, severity, canTryAgain } = viewOf(this.current);
    this.item.text = text;
    this.item.tooltip = canTryAgain ? withRetryLink(tooltip) : tooltip;
    this.item.accessibilityInformation = { label: `${text.replaceAll(/\$\(.*?\) /g, "")}, ${tooltip}`, role: "button" };
    this.item.backgroundColor = severity && new ThemeColor(`statusBarItem.${severity}Background`);
    if ("status" in change) this.statusChanged.fire();
  }

  /** A request has been answered, so whatever failed before has passed. */
  noteAnswer(declined: Declined | undefined): void {
    const { restriction } = this.current;
    this.update({ problem: undefined });
    if (declined && declined.reason === restriction?.reason) return;
    const isAboutDocument = declined && !["quiet", "lent", "credential"].includes(declined.code);
    if (isAboutDocument || restriction) this.restrictionOutdated.fire();
  }

  async whileWorking<T>(request: Promise<T>): Promise<T> {
    let counted = 0;
    const timer = setTimeout(() => this.countSlow((counted = 1)), WORKING_AFTER_MS);
    try {
      return await request;
    } finally {
      clearTimeout(timer);
      if (counted) this.countSlow(-counted);
    }
  }

  dispose(): void {
    this.item.dispose();
  }

  private countSlow(change: number): void {
    this.slowRequests += change;
    this.update({ working: this.slowRequests > 0 });
  }
}

function withRetryLink(tooltip: string): MarkdownString {
  const markdown = new MarkdownString().appendText(tooltip).appendMarkdown(`\n\n[Try Again](command:${TRY_AGAIN})`);
  markdown.isTrusted = { enabledCommands: [TRY_AGAIN] };
  return markdown;
}
