import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, vi } from "vitest";
import { CHROMIUM, CODE_SERVER, Workbench as BareWorkbench } from "../../scripts/lib/workbench";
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

  async openWindow(file, virtualFolder) {
    const window = new EditorWindow(await this.openPage(file, virtualFolder));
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

  runCommand(title) {
    return this.pickInPalette(`>${title}`, title);
  }

  /**
   * The palette closes when it loses the focus, and an earlier command may yet move that, so this opens it again as a
   * user would. Seeing the row and clicking it are one step in the page, so that nothing is run twice.
   */
  async pickInPalette(typed, label) {
    const patience = { timeout: 5000 };
    const clickIfShown = ([row]) => {
      if (!row?.checkVisibility()) throw new Error("The palette has closed.");
      row.click();
    };
    const attempt = async () => {
      await this.page.keyboard.press("F1");
      await this.page.locator(".quick-input-box input").fill(typed, patience);
      await this.rows(label).first().waitFor(patience);
      await this.rows(label).evaluateAll(clickIfShown);
    };
    await vi.waitFor(attempt, { timeout: 60_000 });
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

  async answer(text, button) {
    await this.notice(text).getByRole("button", { name: button, exact: true }).dispatchEvent("click");
  }

  async openFile(name) {
    await this.page.getByRole("treeitem", { name }).click();
    await this.page.locator(".tab.active", { hasText: name }).waitFor();
  }

  async goToFile(name) {
    await this.pickInPalette(name, name);
    await this.page.locator(".tab.active", { hasText: name }).waitFor();
  }

  /** Auto-save must be off: with it a tab never shows as dirty, and an undo during one of its saves is never saved. */
  async saveAll(dirtyTabs) {
    const count = () => this.page.locator(".tab.dirty").count();
    await expect.poll(count).toBe(dirtyTabs);
    await this.runCommand("File: Save All");
    await expect.poll(count).toBe(0);
  }

  async setSideBarWidth(pixels) {
    const { x, y, width } = await this.page.locator(".part.sidebar").boundingBox();
    await this.page.mouse.move(x + width, y + 200);
    await this.page.mouse.down();
    await this.page.mouse.move(x + pixels, y + 200, { steps: 3 });
    await this.page.mouse.up();
  }

  async screenshot(name) {
    await this.page.screenshot({ path: join(buildFolder, "screenshots", `${name}.png`), animations: "disabled" });
  }
}

const plain = (text) => text.replaceAll("\u00a0", " ");
