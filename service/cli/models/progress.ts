import { describeProgress } from "../../client/wording";
import type { PullOptions } from "../../models/download/pull";
import type { PullProgress } from "../../protocol/models";

const REDRAW_MS = 250;
/** The rate is taken over this long, so that it follows a change of speed without jumping about. */
const RATE_WINDOW_MS = 10_000;
const LOGGED_STEPS = 10;

/** A line that redraws itself on a terminal, a line every tenth in a log, and four a second as JSON. */
export function progressPrinter(name: string, json: boolean): PullOptions["onProgress"] {
  const redraws = !json && process.stderr.isTTY;
  const timeLeft = new TimeLeft();
  let lastMark = "";

  return (reported, waitSeconds) => {
    const { phase, bytes, totalBytes } = reported;
    // Each of a model's files is verified, and only the last takes long enough to mention.
    if (phase === "verify" && bytes < totalBytes) return;
    const nowMs = performance.now();
    const step = json || redraws ? Math.floor(nowMs / REDRAW_MS) : Math.floor((LOGGED_STEPS * bytes) / totalBytes);
    const mark = `${phase} ${bytes === totalBytes ? "end" : step}`;
    if (mark === lastMark) return;
    lastMark = mark;

    const progress: PullProgress = { ...reported, secondsLeft: waitSeconds ?? timeLeft.after(reported, nowMs) };
    const line = `${name}: ${describeProgress(progress)}`;
    if (json) console.log(JSON.stringify(progress));
    // The cursor goes back to the start, so that whatever is printed next takes the line over.
    else process.stderr.write(redraws ? `\x1b[K${line.slice(0, process.stderr.columns - 1)}\r` : `${line}\n`);
  };
}

/** Tells of a pause that the hub asks for before any file is fetched. */
export function waitPrinter(onProgress: PullOptions["onProgress"]): (seconds: number) => void {
  return (seconds) => onProgress({ phase: "wait", bytes: 0, totalBytes: 0 }, seconds);
}

export class TimeLeft {
  private samples: { atMs: number; bytes: number }[] = [];

  after({ bytes, totalBytes }: { bytes: number; totalBytes: number }, nowMs: number): number | null {
    const isRecent = (index: number): boolean => nowMs - (this.samples[index + 1]?.atMs ?? nowMs) < RATE_WINDOW_MS;
    this.samples = [
      ...this.samples.filter((old, index) => old.bytes <= bytes && isRecent(index)),
      { atMs: nowMs, bytes },
    ];
    const [first = { atMs: nowMs, bytes }] = this.samples;
    if (first.bytes === bytes || bytes === totalBytes) return null;
    return Math.ceil(((totalBytes - bytes) * (nowMs - first.atMs)) / (bytes - first.bytes) / 1000);
  }
}
