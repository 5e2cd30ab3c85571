import { onTestFinished } from "vitest";
import { startBareEngine } from "../../scripts/lib/bare-engine";

export { coldLogits, logitDistance } from "../../scripts/lib/logits";

/** A real engine process, stopped when the test ends. */
export async function startEngine(path, options = {}) {
  const running = await startBareEngine(path, options);
  onTestFinished(() => running.stop());
  return running;
}
