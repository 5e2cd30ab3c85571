import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { expect } from "vitest";
import { CHROMIUM, CODE_SERVER, runFromPalette, Workbench as BareWorkbench } from "../../scripts/lib/workbench";
import { buildFolder } from "../../scripts/paths";
import { need } from "./needs";

export function needWorkbench(context) {
  need(context, existsSync(CODE_SERVER), `code-server is not in ${CODE_SERVER} (see docs/development.md)`);
  need(context, CHROMIUM, "neither chromium-headless-shell nor chromium is on the PATH");
}

export class Workbench extends BareWorkbench {
  static start(options) {
    return new Workbench(basename(expect.getState().testPath, ".test.ts")).launch(options);
  }

  async openWindow(file, folder) {
    const window = new EditorWindow(await this.openPage(file, folder));
    await window.statusItem.waitFor();
    return window;
  }
}

export class EditorWindow {
  constructor(page) {
    this.page = page;
    this.statusItem = page.locator('[id="pilotlight.pilotlight.status"]');
  }

  status = async () => (await this.statusItem.innerText()).trim();
  statusDetails = () => this.statusItem.getAttribute("aria-label");
  ghostText = async () =>
    plain(
      (await this.page.locator(".ghost-text-decoration, .ghost-text-decoration-preview").allTextContents()).join(""),
    );
  ghostLines = async () => plain((await this.page.locator(".suggest-preview-text").allTextContents()).join("")).trim();
  text = async () => plain(await this.page.locator(".editor-instance .view-lines").first().innerText());

  async typeAtEnd(text) {
    await this.page.locator(".editor-instance .view-lines").first().click();
    await this.page.keyboard.press("Control+End");
    if (text) await this.untilIdle();
    await this.page.keyboard.type(text, { delay: 30 });
  }

  /** A new editor asks for no suggestions until the page has been idle once, or for 5 s. Idle callbacks run in order. */
  untilIdle() {
    return this.page.evaluate(
      () => new Promise((resolve) => globalThis.requestIdleCallback(() => resolve(), { timeout: 5000 })),
    );
  }

  /** A headless page always has the focus, so this tells the workbench what a window manager would. */
  setFocused(isFocused) {
    return this.page.evaluate((isFocused) => {
      const { document, FocusEvent } = globalThis;
      document.hasFocus = () => isFocused;
      globalThis.dispatchEvent(new FocusEvent(isFocused ? "focus" : "blur"));
    }, isFocused);
  }

  /** As a user would, so that it also shows that the palette offers the command. */
  runCommand(title) {
    return runFromPalette(this.page, title);
  }

  /** Filters first, since a row that is scrolled out of sight is not in the page. */
  async choose(text) {
    await expect.poll(() => this.page.locator(".quick-input-box input").inputValue()).toBe("");
    await this.page.locator(".quick-input-box input").fill(text);
    await this.clickRow(text);
  }

  rows(text) {
    return this.page.locator(".quick-input-list .monaco-list-row", { hasText: text });
  }

  async clickRow(text) {
    await this.rows(text).first().click();
  }

  /** Answers an input box, or a file dialog once it lists `entry`, which shows that it has caught up. */
  async enter(title, text, entry) {
    await this.page.locator(".quick-input-title", { hasText: title }).waitFor();
    const input = this.page.locator(".quick-input-box input");
    if (entry) await this.rows("project").waitFor();
    await input.fill(text);
    if (entry) await this.rows(entry).waitFor();
    await input.press("Enter");
  }

  notice(text) {
    return this.page.locator(".notification-toast", { hasText: text });
  }

  tab(text) {
    return this.page.locator(".tab.active", { hasText: text });
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  async answer(text, button) {
    await this.notice(text).getByRole("button", { name: button, exact: true }).dispatchEvent("click");
  }

  /** Returns the width that it had. */
  async setSideBarWidth(pixels) {
    const { x, y, width } = await this.page.locator(".part.sidebar").boundingBox();
    await this.page.mouse.move(x + width, y + 200);
    await this.page.mouse.down();
    await this.page.mouse.move(x + pixels, y + 200, { steps: 3 });
    await this.page.mouse.up();
    return width;
  }

  async screenshot(name) {
    await this.page.screenshot({ path: join(buildFolder, "screenshots", `${name}.png`), animations: "disabled" });
  }
}

const plain = (text) => text.replaceAll("\u00a0", " ");
