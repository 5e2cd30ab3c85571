// A mock server plays the model, so that each suggestion is known.
import { describe, expect, test } from "vitest";
import { openEditor } from "../../support/shared-editor";
import { teamServer } from "../../support/shared-team-server";

const CASES = [
  { typed: "if a:\nf()\n", start: "if a:\n    f()", output: "else:\n    g()\n", wanted: "if a:\n    f()\nelse:" },
  { typed: "def f(", start: "def f()", output: "a, b):\n", wanted: "def f(a, b):" },
  { typed: "x = f(", start: "x = f()", output: "g(1,\n    2))\n", wanted: "x = f(g(1,\n    2))" },
];
const STEPS = {
  whole: (window) => window.press("Tab"),
  word: (window) => window.press("Control+ArrowRight"),
  line: (window) => window.execute("editor.action.inlineSuggest.acceptNextLine"),
};

describe("a suggestion is the same accepted whole, by words and by lines", () => {
  test.for(CASES)("after $typed", async ({ typed, start, output, wanted }, context) => {
    const server = await teamServer();
    const { window } = await openEditor(context, {
      file: "steps.py",
      files: { "steps.py": "" },
      service: { "server.completionUrl": server.url },
      settings: { "editor.quickSuggestions": { other: "off" } },
    });
    const { keyboard } = window.page;
    await window.untilIdle();
    for (const [name, step] of Object.entries(STEPS)) {
      server.script = [];
      await window.press("Control+A", "Delete");
      await keyboard.type(typed.slice(0, -1));
      server.script = [output];
      await keyboard.type(typed.slice(-1));
      await expect.poll(window.ghostText).toContain(output.slice(0, 3));
      await expect.poll(async () => (await window.documentText()).trimEnd()).toBe(start);
      // Whatever is asked from here on must come from the suggestion that is showing.
      server.script = [];
      for (let steps = 0; steps < 12 && (await window.documentText()) !== wanted; steps++) {
        const before = await window.documentText();
        await step(window);
        await expect.poll(window.documentText).not.toBe(before);
      }
      expect(await window.documentText(), name).toBe(wanted);
    }
  });
});
