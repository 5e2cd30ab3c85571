import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { SuggestionCounts } from "../../extension/completion/suggestion-counts";

/** As the editor's: a write shows at once, and is sent back later, in place of whatever has been written since. */
class EchoingMemento {
  unanswered = [];
  get = () => this.value;

  update(_key, value) {
    this.value = value;
    return new Promise((resolve) => this.unanswered.push(() => resolve((this.value = value))));
  }

  async answerOne() {
    await nextTurn();
    this.unanswered.shift()?.();
    await nextTurn();
  }
}

test("no count is lost while a busy editor is slow to store the last one", async () => {
  const storage = new EchoingMemento();
  const tally = new SuggestionCounts(storage);
  tally.add("shown");
  tally.add("accepted");
  await storage.answerOne();
  tally.add("shown");

  const summary = tally.summary();
  while (storage.unanswered.length > 0) await storage.answerOne();
  expect(await summary).toContain("2 shown, 1 accepted (50 %)");
});
