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
import type { Problem } from "../../service/base/errors";
import type { Declined } from "../../service/protocol/completion";
import { warn } from "../editor/notices";
import { type Situation, viewOf } from "./status-view";

/** Most answers come sooner than this, and the bar should not flicker on every key. */
const WORKING_AFTER_MS = 300;
const TRY_AGAIN = "pilotlight.tryAgain";

export class StatusItem implements Disposable {
  private readonly item: StatusBarItem = window.createStatusBarItem("status", StatusBarAlignment.Right, 100);
  private current: Situation = { working: false };
  private readonly slowRequests = new Set<Promise<unknown>>();

  private readonly statusChanged = new EventEmitter<void>();
  readonly onDidChangeStatus = this.statusChanged.event;

  private readonly restrictionOutdated = new EventEmitter<void>();
  /** The answer to a request suggests that the restriction on show is out of date. */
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
    const newGpuProblem = this.current.status?.cardProblem === null && change.status?.cardProblem;
    // Every window hears of it, so only the focused one tells the user.
    if (newGpuProblem && window.state.focused) void offerToTryAgain(newGpuProblem);
    this.current = { ...this.current, ...change };
    if (change.status) this.current.lastStatus = change.status;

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

  /** Spins the icon if the request is slow. */
  async whileWorking<T>(request: Promise<T>): Promise<T> {
    const timer = setTimeout(() => {
      this.slowRequests.add(request);
      this.update({ working: true });
    }, WORKING_AFTER_MS);
    try {
      return await request;
    } finally {
      clearTimeout(timer);
      if (this.slowRequests.delete(request)) this.update({ working: this.slowRequests.size > 0 });
    }
  }

  dispose(): void {
    this.item.dispose();
  }
}

async function offerToTryAgain({ problem, remedy }: Problem): Promise<void> {
  if (await warn(`${problem} ${remedy}`, "Try Again")) await commands.executeCommand(TRY_AGAIN);
}

function withRetryLink(tooltip: string): MarkdownString {
  const markdown = new MarkdownString().appendText(tooltip).appendMarkdown(`\n\n[Try Again](command:${TRY_AGAIN})`);
  markdown.isTrusted = { enabledCommands: [TRY_AGAIN] };
  return markdown;
}
