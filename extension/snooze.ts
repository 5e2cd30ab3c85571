import { type Disposable, window } from "vscode";

const MINUTES = [5, 15, 60];

/** Turns suggestions off in this window for a while. */
export class Snooze implements Disposable {
  private timer?: NodeJS.Timeout;

  constructor(private readonly onChange: (isSnoozed: boolean) => void) {}

  async ask(): Promise<void> {
    const choices = MINUTES.map((minutes) => ({ label: `${minutes} minutes`, minutes }));
    const choice = await window.showQuickPick(choices, {
      placeHolder: 'No suggestions in this window until then, or "Resume"',
    });
    if (!choice) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.end(), choice.minutes * 60_000);
    this.onChange(true);
  }

  end(): void {
    if (!this.timer) return;
    this.dispose();
    this.onChange(false);
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }
}
