import { type Disposable, window } from "vscode";
import type { StoredValue } from "../storage/stored-value";

const MINUTES = [5, 15, 60];

/** Turns suggestions off for a while, in every window on this workspace and across a reload. */
export class Snooze implements Disposable {
  private readonly focusListener: Disposable;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly until: StoredValue<number>,
    private readonly onChange: (isSnoozed: boolean) => void,
  ) {
    this.focusListener = window.onDidChangeWindowState(({ focused }) => focused && this.readStoredEnd());
    this.readStoredEnd();
  }

  async askHowLong(): Promise<void> {
    const choices = MINUTES.map((minutes) => ({ label: `${minutes} minutes`, ms: minutes * 60_000 }));
    const choice = await window.showQuickPick(choices, {
      placeHolder: 'No suggestions in this workspace until then, or "Resume"',
    });
    if (!choice) return;
    await this.until.write(Date.now() + choice.ms);
    this.snoozeFor(choice.ms);
  }

  async end(): Promise<void> {
    this.snoozeFor(0);
    await this.until.write(0);
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.focusListener.dispose();
  }

  /** Another window, or this one before a reload, may have begun or ended a snooze. */
  private readStoredEnd(): void {
    const untilMs = this.until.read();
    if (untilMs !== undefined) this.snoozeFor(untilMs - Date.now());
  }

  /** Zero or less ends the snooze. */
  private snoozeFor(ms: number): void {
    const wasSnoozed = this.timer !== undefined;
    const isSnoozed = ms > 0;
    clearTimeout(this.timer);
    this.timer = isSnoozed ? setTimeout(() => this.snoozeFor(0), ms) : undefined;
    if (isSnoozed !== wasSnoozed) this.onChange(isSnoozed);
  }
}
