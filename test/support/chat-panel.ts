import { readFileSync } from "node:fs";
import { globSync } from "tinyglobby";
import { expect } from "vitest";

export const savedChats = (sandbox) =>
  globSync("*/*.json", { cwd: sandbox.home.chats, absolute: true }).map((path) =>
    JSON.parse(readFileSync(path, "utf8")),
  );

/** The chat page inside a workbench window. */
export class ChatPanel {
  constructor(window) {
    this.window = window;
    this.frame = window.page.frameLocator("iframe.webview.ready").frameLocator("#active-frame");
    this.box = this.frame.getByRole("textbox", { name: "Question", exact: true });
    this.answers = this.frame.locator("article.answer");
    this.last = this.answers.last();
  }

  static async open(window) {
    await window.runCommand("Pilotlight: Open Chat");
    const panel = new ChatPanel(window);
    await panel.untilFocused();
    return panel;
  }

  /** Without the last test's conversation. */
  static async openEmpty(window) {
    const panel = new ChatPanel(window);
    // Otherwise the cursor would be back in the box before the command's last effect.
    if (await window.page.locator("iframe.webview.ready").count()) await panel.box.blur();
    await window.execute("pilotlight.newChat");
    await panel.untilFocused();
    await expect.poll(() => panel.answers.count()).toBe(0);
    return panel;
  }

  button = (name) => this.frame.getByRole("button", { name, exact: true }).last();
  lastText = () => this.last.locator(".markdown").innerText();
  chips = () => this.frame.locator(".composer .chip").allInnerTexts();
  focusedName = () =>
    this.box.evaluate(
      ({ ownerDocument }) =>
        ownerDocument.hasFocus() && (ownerDocument.activeElement.ariaLabel ?? ownerDocument.activeElement.textContent),
    );
  untilFocused = () => expect.poll(this.focusedName).toBe("Question");
  untilAnswered = () => this.frame.locator('article.answer[aria-busy="false"]:last-child').waitFor();

  /** For a step that ends by moving the cursor to the question box, which it does after all else that it shows. */
  async untilFocusedBy(step) {
    await this.box.blur();
    await step();
    await this.untilFocused();
  }

  /** By keyboard, from the question box. A question with a secret ends up shown with its mask. */
  async ask(text, shownAs = text) {
    await this.window.page.keyboard.type(text);
    await this.window.page.keyboard.press("Enter");
    await this.frame.locator(".question", { hasText: shownAs }).last().waitFor();
  }

  /** Goes back through the page with Shift+Tab, and presses the first control of that name. */
  async press(name) {
    const { keyboard } = this.window.page;
    for (let stops = 0; (await this.focusedName()) !== name; stops++) {
      expect(stops, `stops before ${name}`).toBeLessThan(30);
      await keyboard.press("Shift+Tab");
    }
    await keyboard.press("Enter");
  }

  async seriousViolations() {
    const frame = await (await this.box.elementHandle()).ownerFrame();
    await frame.evaluate(readFileSync(require.resolve("axe-core/axe.min.js"), "utf8"));
    const { violations, passes } = await frame.evaluate(() => globalThis.axe.run());
    expect(passes.length).toBeGreaterThan(10);
    return violations
      .filter(({ impact }) => ["serious", "critical"].includes(impact))
      .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`));
  }
}
