import { EventEmitter } from "node:events";
import type { Clock } from "../base/clock";

/** Asking a battery can take tens of milliseconds. */
const POWER_TRUSTED_MS = 10_000;

export interface EditorWindow {
  /** Absent if it cannot show the user a message. */
  warn?: (text: string) => void;
}

/** What the user is doing, as far as idling depends on it: which window has the focus, and whether on battery. */
export class Activity {
  readonly events = new EventEmitter<{ changed: [] }>();
  isOnBattery = false;
  /** Set while there are editor windows and none has the focus. */
  unfocusedSinceMs?: number;

  private readonly focus = new Map<EditorWindow, boolean>();
  private readonly shownWarnings = new Set<string>();
  private power = { readAtMs: -Infinity, reading: Promise.resolve() };

  constructor(
    private readonly clock: Pick<Clock, "nowMs">,
    private readonly askBattery: () => Promise<boolean>,
  ) {}

  /** `isFocused` is undefined when the window has closed. */
  setFocus(window: EditorWindow, isFocused: boolean | undefined): void {
    if (isFocused === undefined) this.focus.delete(window);
    else this.focus.set(window, isFocused);
    const isUnfocused = this.focus.size > 0 && ![...this.focus.values()].includes(true);
    this.unfocusedSinceMs = isUnfocused ? (this.unfocusedSinceMs ?? this.clock.nowMs()) : undefined;
    this.events.emit("changed");
  }

  /** Brings `isOnBattery` up to date, unless the last reading is recent. */
  readPower(): Promise<void> {
    const nowMs = this.clock.nowMs();
    if (nowMs - this.power.readAtMs >= POWER_TRUSTED_MS) {
      const reading = this.askBattery().then((isOnBattery) => {
        this.isOnBattery = isOnBattery;
        this.events.emit("changed");
      });
      this.power = { readAtMs: nowMs, reading };
    }
    return this.power.reading;
  }

  /** Shows it in the focused window, unless it has been shown before. With no such window, the caller may try later. */
  warnOnce(warning: string): void {
    if (this.shownWarnings.has(warning)) return;
    const [window] = [...this.focus].findLast(([{ warn }, isFocused]) => warn && isFocused) ?? [];
    if (!window?.warn) return;
    this.shownWarnings.add(warning);
    window.warn(warning);
  }
}
