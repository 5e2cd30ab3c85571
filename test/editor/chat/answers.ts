import { describe, expect, test } from "vitest";
import { VIEWPORT } from "../../../scripts/lib/workbench";
import { ChatPanel } from "../../support/chat-panel";
import { modelPath, onCpu } from "../../support/models";
import { needStarter } from "../../support/needs";
import { slowDown } from "../../support/processes";
import { DOCSTRING_QUESTION, DOCUMENTED_FUNCTION, PLAIN_FUNCTION } from "../../support/rehearsed";
import { openEditor } from "../../support/shared-editor";

const SUMS = `${PLAIN_FUNCTION}\n\nprint(add(1, 2))\n`;
const THEMES = { dark: "Dark Modern", contrast: "Default High Contrast", light: "Light Modern" };

/** With the function selected. */
async function withStarter(context, model = "starter-rehearsed", settings = {}) {
  needStarter(context);
  const chat = { "chat.model": modelPath(model), "chat.temperature": 0, "chat.maxTokens": 200 };
  const service = { ...onCpu(model), ...chat, "idle.whileLent": "pause", ...settings };
  const editor = await openEditor(context, { file: "sums.py", files: { "sums.py": SUMS }, service });
  await editor.window.press("Control+Home", "Shift+ArrowDown", "Shift+ArrowDown");
  return editor;
}

/** The starter can finish an answer before a busy editor has shown its first word, so it is slowed a few tokens in. */
async function interruptAnswer(sandbox, chat, { begin, interrupt }) {
  const generated = async () => (await sandbox.status()).counters.tokensGenerated;
  const before = await generated();
  const slowSoon = async () => {
    await expect.poll(generated, { interval: 20 }).toBeGreaterThan(before + 4);
    return slowDown((await sandbox.status()).enginePid);
  };
  const [slowed] = await Promise.all([slowSoon(), begin()]);
  try {
    await chat.frame.locator('article.answer[aria-busy="true"] .markdown > *').first().waitFor();
    await interrupt();
  } finally {
    slowed[Symbol.dispose]();
  }
}

describe("a local model's answer", () => {
  test("by keyboard: is stopped, regenerated, paused by a lease, resumed, applied and undone", async (context) => {
    // Guessed from the rehearsal, the whole answer would come in a few steps, too soon to interrupt.
    const { window, sandbox } = await withStarter(context, "starter-rehearsed", { "engine.speculation": false });
    const { page } = window;
    const chat = await ChatPanel.openEmpty(window);
    await expect.poll(chat.chips).toEqual(["sums.py:1-2"]);
    await interruptAnswer(sandbox, chat, {
      begin: () => chat.ask(DOCSTRING_QUESTION),
      async interrupt() {
        await window.press("Escape");
        await chat.last.getByText("Stopped").waitFor();
      },
    });
    const partial = await chat.lastText();
    expect(partial).not.toBe("");

    const lender = await sandbox.connect();
    await interruptAnswer(sandbox, chat, {
      begin: () => chat.press("Regenerate"),
      interrupt: () => lender.connection.sendRequest("pilotlight/lend", { id: "a", name: "train.py" }),
    });
    await chat.last.getByText(/paused while the GPU is lent \(to train.py\)/).waitFor();
    await window.screenshot("chat-paused");
    await chat.press("Resume Now");
    await window.answer("still lent to train.py", "Take It Back Now");
    await chat.last.getByText(/^\d{2,}\stokens reused · 1\scomputed · [\d.]+\stokens\/s$/).waitFor();
    expect((await chat.lastText()).length).toBeGreaterThan(partial.length);
    await lender.close();

    await chat.press("Apply");
    await window.tab("(proposed").waitFor();
    await page.locator(".monaco-diff-editor .line-insert").first().waitFor();
    await window.screenshot("chat-diff");
    await window.press("Control+Enter");
    await page.locator(".tab", { hasText: "(proposed" }).waitFor({ state: "detached" });
    await expect.poll(window.text).toMatch(/"""/);
    expect(await window.documentText()).toBe(SUMS.replace(PLAIN_FUNCTION, DOCUMENTED_FUNCTION));
    await window.untilEditorFocused();
    await window.press("Control+Z");
    await expect.poll(window.documentText).toBe(SUMS);
  });

  test("takes each theme's colours with no serious fault in accessibility, and fits 250 pixels", async (context) => {
    const { window } = await withStarter(context);
    const chat = await ChatPanel.openEmpty(window);
    await expect.poll(chat.chips).toEqual(["sums.py:1-2"]);
    await chat.ask(DOCSTRING_QUESTION);
    await chat.untilAnswered();
    await chat.button("Apply").waitFor();

    await window.page.setViewportSize({ ...VIEWPORT, height: 800 });
    for (const [name, theme] of Object.entries(THEMES)) {
      await window.setUserSetting("workbench.colorTheme", theme);
      await chat.frame.locator(`body[data-vscode-theme-id="${theme}"]`).waitFor();
      await expect.poll(() => chat.frame.locator("body").getAttribute("style")).toMatch(/--token-keyword: #/);
      await window.screenshot(`chat-${name}`);
      expect(await chat.seriousViolations()).toEqual([]);
    }
    const width = await window.setSideBarWidth(250);
    await expect.poll(() => chat.frame.locator("html").evaluate((html) => html.scrollWidth)).toBeLessThanOrEqual(250);
    await window.screenshot("chat-narrow");
    await window.setSideBarWidth(width);
    await window.page.setViewportSize(VIEWPORT);
  });

  test("to Edit Selection is rejected, and the file stays as it was", async (context) => {
    const { window } = await withStarter(context);
    await window.runCommand("Pilotlight: Edit Selection");
    await window.enter("Edit sums.py:1-2", DOCSTRING_QUESTION);
    await window.page.locator(".editor-actions").getByText("Reject", { exact: true }).click();
    await window.tab("(proposed").waitFor({ state: "detached" });
    await expect.poll(window.documentText).toBe(SUMS);
  });

  test("is tried again after a crash, its question is edited, and the memory is freed", async (context) => {
    const { window, sandbox } = await withStarter(context, "starter");
    const chat = await ChatPanel.openEmpty(window);
    await expect.poll(chat.chips).toEqual(["sums.py:1-2"]);
    await chat.ask("What is the capital of France?");
    await chat.untilAnswered();
    await interruptAnswer(sandbox, chat, {
      begin: () => chat.ask("Write a long story about a lighthouse."),
      interrupt: async () => process.kill((await sandbox.status()).enginePid, "SIGKILL"),
    });
    await chat.last.getByText(/engine process ended/).waitFor();
    await window.screenshot("chat-failed");
    sandbox.configure({ "chat.maxTokens": 12 });
    await chat.press("Retry");
    await chat.last.getByText(/computed/).waitFor();
    await chat.press("Edit");
    await window.press("Control+A");
    // In a webview this key goes round by the workbench, and later keys can overtake it.
    const edited = chat.frame.getByLabel("Edit the question");
    await expect.poll(() => edited.evaluate((box) => box.selectionEnd - box.selectionStart)).toBeGreaterThan(0);
    await chat.ask("Thanks.");
    await chat.untilAnswered();
    expect(await chat.answers.count()).toBe(2);
    await chat.button("Free Memory Now").click();
    await chat.frame.getByText("Asleep", { exact: true }).waitFor();
    await expect.poll(() => sandbox.status()).toMatchObject({ tier: "released" });
  });
});
