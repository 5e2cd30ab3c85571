import { type ChildProcess, fork } from "node:child_process";
import type { Sandbox } from "../lib/sandbox";
import type { Kept } from "./checks";
import { EXCUSABLE, type FromWindow, type Suggested, type ToWindow, type WindowOptions } from "./plan";

interface OpenWindow {
  child: ChildProcess;
  actedAtMs: number;
  /** Since `forgetProgress`. */
  hasSuggested: boolean;
}

/** The windows, each reopened when it is killed, and all that they report. */
export class Windows {
  readonly failures: string[] = [];
  /** Each different one once. */
  readonly suggested = new Map<string, Suggested>();
  readonly kept: Kept[] = [];
  readonly counts = { suggestions: 0, answers: 0, calls: 0, renames: 0, predictions: 0, refusals: 0 };

  private readonly windows = new Set<OpenWindow>();
  private opened = 0;
  private hasAnswered = false;
  private sparesEngines = false;
  private isClosed = false;

  constructor(
    private readonly sandbox: Sandbox,
    private readonly program: string,
    private readonly options: Omit<WindowOptions, "usesBridge">,
  ) {}

  get longestSilenceMs(): number {
    return Math.max(0, ...[...this.windows].map(({ actedAtMs }) => performance.now() - actedAtMs));
  }

  /** Whether every window has had a suggestion, and one a whole answer, since `forgetProgress`. */
  get isServed(): boolean {
    return this.hasAnswered && [...this.windows].every(({ hasSuggested }) => hasSuggested);
  }

  open(usesBridge: boolean): void {
    const options: WindowOptions = { ...this.options, seed: this.options.seed * 10_000 + this.opened++, usesBridge };
    const { env } = this.sandbox;
    const child = fork(this.program, [JSON.stringify(options)], { env, execArgv: [] });
    const window = { child, actedAtMs: performance.now(), hasSuggested: false };
    this.windows.add(window);
    if (this.sparesEngines) tell(child, "spare-engines");
    child.on("message", (event: FromWindow) => this.note(event, window));
    child.on("exit", (code, signal) => {
      this.windows.delete(window);
      if (signal !== "SIGKILL") this.failures.push(`A window ended by itself (${String(signal ?? code)}).`);
      else if (!this.isClosed) this.open(usesBridge);
    });
  }

  spareEngines(): void {
    this.sparesEngines = true;
    for (const { child } of this.windows) tell(child, "spare-engines");
  }

  forgetProgress(): void {
    this.hasAnswered = false;
    for (const window of this.windows) window.hasSuggested = false;
  }

  /** With no goodbye. */
  close(): void {
    this.isClosed = true;
    for (const { child } of this.windows) child.kill("SIGKILL");
  }

  private note(event: FromWindow, window: OpenWindow): void {
    switch (event.type) {
      case "acted":
        return void (window.actedAtMs = performance.now());
      case "suggested":
        window.hasSuggested = true;
        this.counts.suggestions++;
        return void this.suggested.set(JSON.stringify(event), event);
      case "kept":
        return void this.kept.push(event.messages);
      case "answered":
        this.hasAnswered = true;
        this.counts.answers++;
        return;
      case "counted":
        this.counts[event.what]++;
        return;
      case "refused":
        this.counts.refusals++;
        if (!EXCUSABLE.includes(event.code)) this.failures.push(`Unexpected error: ${event.problem}`);
        return;
      case "wrong":
        return void this.failures.push(event.problem);
    }
  }
}

function tell(child: ChildProcess, message: ToWindow): void {
  child.send(message, () => undefined); // it may just have been killed
}
