import { type Disposable, window } from "vscode";
import type { Remembered } from "./remembered";

const MINUTES = [5, 15, 60];

/** Turns suggestions off in this window for a while, which a reload does not cut short. */
export class Snooze implements Disposable {
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly until: Remembered<number>,
    private readonly onChange: (isSnoozed: boolean) => void,
  ) {
    const leftMs = (until.read() ?? 0) - Date.now();
    if (leftMs > 0) this.begin(leftMs);
  }

  async ask(): Promise<void> {
    const choices = MINUTES.map((minutes) => ({ label: `${minutes} minutes`, ms: minutes * 60_000 }));
    const choice = await window.showQuickPick(choices, {
      placeHolder: 'No suggestions in this window until then, or "Resume"',
    });
    if (!choice) return;
    await this.until.write(Date.now() + choice.ms);
    this.begin(choice.ms);
  }

  end(): void {
    if (!this.timer) return;
    this.dispose();
    void this.until.write(0);
    this.onChange(false);
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }

  private begin(ms: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.end(), ms);
    this.onChange(true);
  }
}
