import { setTimeout as delay } from "node:timers/promises";
import { commands, Disposable } from "vscode";

const INTERVAL_MS = 2000;
const PATIENCE_MS = 4000;

/**
 * A remote extension host outlives a window that was killed, for hours, in case it reconnects. It would keep
 * the service alive all that time, so this asks the window a trivial question and reports silence.
 */
export function watchWindow(onSilent: () => void): Disposable {
  const stop = new AbortController();
  const watch = async (): Promise<void> => {
    for (;;) {
      await delay(INTERVAL_MS, undefined, { signal: stop.signal });
      const silence = setTimeout(onSilent, PATIENCE_MS);
      await commands.executeCommand("setContext", "pilotlight.active", true);
      clearTimeout(silence);
    }
  };
  watch().catch(() => undefined);
  return new Disposable(() => stop.abort());
}
