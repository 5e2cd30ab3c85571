import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { History, newConversation } from "../../extension/chat/history";
import { Sandbox } from "../../scripts/lib/sandbox";
import { vsixPath } from "../../scripts/paths";
import { ChatPanel } from "../support/chat-panel";
import { cleanUser } from "../support/clean-user";
import { mockHub } from "../support/mock-hub";
import { modelPath, onCpu } from "../support/models";
import { needStarter } from "../support/needs";
import { slowDown } from "../support/processes";
import { needWorkbench, Workbench } from "../support/workbench";

const ADD = "def add(a, b):\n    return a + b\n";
const settings = { ...onCpu("starter"), "chat.model": modelPath("starter"), "chat.temperature": 0 };
const historyOf = (sandbox, workbench) => new History(sandbox.home.chats, pathToFileURL(workbench.project).href);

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

test("by keyboard: ask about a selection, stop, regenerate, apply, undo, and find it after a reload", async (context) => {
  needStarter(context);
  needWorkbench(context);
  await using sandbox = new Sandbox({ ...settings, "chat.maxTokens": 200 }, cleanUser().env);
  await using workbench = await Workbench.start({
    env: sandbox.env,
    vsix: vsixPath,
    files: { "sums.py": `${ADD}\n\nprint(add(1, 2))\n` },
  });
  const window = await workbench.openWindow("sums.py");
  const { page } = window;
  await window.typeAtEnd("");
  const original = await window.text();
  for (const key of ["Control+Home", "Shift+ArrowDown", "Shift+ArrowDown"]) await page.keyboard.press(key);

  let chat = await ChatPanel.open(window);
  await expect.poll(chat.chips).toEqual(["sums.py:1-2"]);
  await interruptAnswer(sandbox, chat, {
    begin: () => chat.ask("Rewrite this Python function with a docstring."),
    async interrupt() {
      await page.keyboard.press("Escape");
      await chat.last.getByText("Stopped").waitFor();
    },
  });
  const partial = await chat.lastText();
  expect(partial).not.toBe("");

  sandbox.configure({ "idle.whileLent": "pause" });
  const { connection: lender } = await sandbox.connect();
  await interruptAnswer(sandbox, chat, {
    begin: () => chat.press("Regenerate"),
    interrupt: () => lender.sendRequest("pilotlight/lend", { id: "a", name: "train.py" }),
  });
  await chat.last.getByText(/paused while the GPU is lent \(to train.py\)/).waitFor();
  await window.screenshot("chat-paused");
  await chat.press("Resume Now");
  await window.answer("still lent to train.py", "Take It Back Now");
  await chat.last.getByText(/^\d{2,}\stokens reused · 1\scomputed · [\d.]+\stokens\/s$/).waitFor();
  expect((await chat.lastText()).length).toBeGreaterThan(partial.length);
  await chat.press("Apply");
  await page.locator(".tab.active", { hasText: "(proposed" }).waitFor();
  await page.locator(".monaco-diff-editor .line-insert").first().waitFor();
  await window.screenshot("chat-diff");
  await page.keyboard.press("Control+Enter");
  await page.locator(".tab", { hasText: "(proposed" }).waitFor({ state: "detached" });
  await expect.poll(window.text).toMatch(/"""/);
  await page.keyboard.press("Control+Z");
  await expect.poll(window.text).toBe(original);

  const answer = await chat.lastText();
  await page.reload();
  await window.statusItem.waitFor();
  chat = await ChatPanel.open(window);
  await expect.poll(chat.lastText).toBe(answer);

  await page.setViewportSize({ width: 1100, height: 800 });
  for (const [name, theme] of Object.entries({
    dark: "Dark Modern",
    contrast: "Dark High Contrast",
    light: "Light Modern",
  })) {
    await window.runCommand("Preferences: Color Theme");
    await window.choose(theme);
    await chat.frame.locator(`body[data-vscode-theme-name="${theme}"]`).waitFor();
    await expect.poll(() => chat.frame.locator("body").getAttribute("style")).toMatch(/--token-keyword: #/);
    await window.screenshot(`chat-${name}`);
    expect(await chat.seriousViolations()).toEqual([]);
  }
  await window.setSideBarWidth(250);
  await expect.poll(() => chat.frame.locator("html").evaluate((html) => html.scrollWidth)).toBeLessThanOrEqual(250);
  await window.screenshot("chat-narrow");

  await chat.box.click();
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
  await page.keyboard.press("Control+A");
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

test("context, the editor's questions, a long history, and output that tries to run", async (context) => {
  needStarter(context);
  needWorkbench(context);
  const requests = [];
  const { url } = await mockHub((request, response) => response.end(String(requests.push(request.url))));
  const notebook = {
    cells: [{ cell_type: "code", source: ["import numpy"], metadata: {}, outputs: [] }],
    metadata: {},
    nbformat: 4,
    nbformat_minor: 5,
  };
  const files = {
    "sums.py": ADD,
    ".env": "TOKEN=1\n",
    "old.env": "HOST=canary\n",
    "bad.json": "{ oops }\n",
    "notes.ipynb": JSON.stringify(notebook),
  };
  await using sandbox = new Sandbox(
    { ...settings, "chat.maxTokens": 4, "engine.contextTokens": 1024 },
    cleanUser().env,
  );
  await using workbench = await Workbench.start({ env: sandbox.env, vsix: vsixPath, files });
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@b", ...args], {
      cwd: workbench.project,
      stdio: "ignore",
    });
  for (const args of [["init"], ["add", "-f", "."], ["commit", "-m", "first"], ["mv", "old.env", "moved.txt"]])
    git(...args);
  writeFileSync(join(workbench.project, ".env"), "TOKEN=canary\n");
  writeFileSync(join(workbench.project, "sums.py"), `${ADD}# changed\n`);

  const hostile = [
    `<script>document.title = "ran"</script><img src="${url}/a" onerror="document.title = 'ran'"><style>@import "${url}/b";</style>`,
    `![picture](${url}/c) <iframe src="${url}/d"></iframe> <button data-action="apply">forged</button>`,
    "[run](command:workbench.action.closeWindow) [run](javascript:alert(1)) <command:workbench.action.closeWindow> [run](vscode://a/b)",
    '```"><img src=x>\n</code><script>1</script>\n```',
  ].join("\n\n");
  const turn = (index) => [
    { role: "user", text: `Question ${index}` },
    { role: "assistant", text: index === 249 ? hostile : `Answer **${index}**\n\n\`\`\`py\n${ADD}\`\`\`` },
  ];
  const history = historyOf(sandbox, workbench);
  await history.save({ ...newConversation(), messages: Array.from({ length: 250 }, (_, index) => turn(index)).flat() });
  const lastAttachments = async () => (await history.list()).conversations[0].messages.at(-2).attachments;

  const window = await workbench.openWindow("sums.py");
  const { page } = window;
  const chat = await ChatPanel.open(window);
  await expect.poll(chat.lastText).toContain('<script>document.title = "ran"</script>');
  const made = await chat.last
    .locator(".markdown :not(div, p, pre, code, span)")
    .evaluateAll((all) => all.map((element) => element.href ?? element.title));
  expect(made).toEqual([`${url}/c`, "Apply", "Insert at Cursor", "Copy"]);
  // Even what got past the renderer could neither run nor fetch.
  const blocked = await chat.last.evaluate(async ({ ownerDocument: document }, url) => {
    const directives = [];
    document.addEventListener("securitypolicyviolation", ({ effectiveDirective }) =>
      directives.push(effectiveDirective),
    );
    document.createElement("div").innerHTML = `<img src="${url}/e" onerror="document.title = 'ran'">`;
    while (directives.length < 2) await new Promise((resolve) => setTimeout(resolve, 20));
    return [document.title, ...directives.sort()];
  }, url);
  expect([blocked, requests]).toEqual([["Pilotlight chat", "img-src", "script-src-attr"], []]);

  await chat.frame.locator(".transcript").evaluate((list) => {
    globalThis.redrawn = 0;
    const observer = new globalThis.MutationObserver(({ length }) => (globalThis.redrawn += length));
    const changes = { childList: true, subtree: true, characterData: true, attributes: true };
    globalThis.old = [...list.querySelectorAll("article")].slice(0, -1);
    for (const article of globalThis.old) observer.observe(article, changes);
  });
  await chat.ask("More");
  await chat.last.getByText(/the first \d+ messages were left out/).waitFor();
  expect(
    await chat.box.evaluate(() => [globalThis.redrawn, globalThis.old.every((article) => article.isConnected)]),
  ).toEqual([0, true]);

  await window.runCommand("Terminal: Create New Terminal");
  await page.locator(".terminal-wrapper.active .terminal-command-decoration").first().waitFor();
  await page.keyboard.type("sleep 1; printf 'one\\rtwo\\033[31m red\\n'\n");
  await page.locator(".terminal-command-decoration.codicon-terminal-decoration-success").waitFor();
  await window.runCommand("View: Toggle Terminal");
  await chat.untilFocusedBy(() => window.runCommand("Pilotlight: New Chat"));
  for (const what of ["Last terminal command", "Git diff"]) {
    await chat.press("Attach Context");
    await window.choose(what);
    await chat.untilFocused();
  }
  for (const name of [".env", "notes.ipynb"]) {
    await page.keyboard.type(`@${name.slice(0, 3)}`);
    await chat.frame.getByRole("option", { name, selected: true }).waitFor();
    await window.screenshot("chat-mention");
    await page.keyboard.press("Enter");
    await expect.poll(() => chat.box.inputValue()).toContain(`@${name} `);
    await chat.untilFocused();
  }
  await expect.poll(chat.chips).toEqual(["sums.py", "Last terminal command", "Git diff", ".env", "notes.ipynb"]);
  await window.screenshot("chat-context");
  await chat.ask("Look");
  await chat.untilAnswered();
  const attachments = await lastAttachments();
  expect(attachments.map(({ text }) => text.trim())).toEqual([
    `${ADD}# changed`,
    expect.stringMatching(/^\$ sleep.*\ntwo red$/),
    expect.stringMatching(
      /^\[The changes to one file are left out here.\]\ndiff --git a\/sums.py[^]*\+# changed\n\[The changes.*$/,
    ),
    "# %% cell 1\nimport numpy",
  ]);
  expect(JSON.stringify(attachments)).not.toContain("canary");
  await chat.frame.getByText("old.env is left out of Git diff").waitFor();

  await window.runCommand("Pilotlight: Show Chat History");
  await page.locator(".quick-input-box input").fill("answer **123**");
  await expect.poll(() => window.rows().count()).toBe(1);
  await chat.untilFocusedBy(() => window.clickRow("Question 0"));
  await chat.frame.getByText("Show earlier messages (462)").waitFor();
  await window.runCommand("Pilotlight: Export Chat as Markdown");
  await expect.poll(window.text).toMatch(/# Question 0\s+## You/);
  await window.runCommand("Pilotlight: Delete Chat");
  await page.getByRole("button", { name: "Delete", exact: true }).click();
  await expect.poll(async () => (await history.list()).conversations.length).toBe(1);

  await window.goToFile("bad.json");
  await page.locator(".squiggly-error").first().waitFor();
  await page.keyboard.press("F8");
  // The editor's own look for fixes, soon after the cursor moves, cancels one that was asked for before it.
  await page.locator(".lightBulbWidget").waitFor();
  await page.keyboard.press("Control+.");
  await page.locator(".action-widget .monaco-list-row", { hasText: "Fix with Pilotlight" }).waitFor();
  await page.keyboard.press("Enter");
  await chat.frame.getByText("Problems in bad.json").waitFor();
  await chat.untilAnswered();
  expect((await lastAttachments())[1].text).toMatch(/^line 1, error: /);

  await window.goToFile(".env");
  await window.runCommand("Pilotlight: Explain");
  await window.notice(".env is not sent, because it matches").waitFor();
  await window.goToFile("sums.py");
  for (const title of ["Explain", "Write Tests", "Document"]) {
    const count = await chat.answers.count();
    await window.runCommand(`Pilotlight: ${title}`);
    await expect.poll(() => chat.answers.count()).toBe(count + 1);
    await chat.untilAnswered();
  }

  sandbox.configure({ "chat.maxTokens": 200 });
  await window.typeAtEnd("");
  const original = await window.text();
  for (const key of ["Control+Home", "Shift+ArrowDown", "Shift+ArrowDown"]) await page.keyboard.press(key);
  await window.runCommand("Pilotlight: Edit Selection");
  await window.enter("Edit sums.py:1-2", "Rewrite this Python function with a docstring.");
  await page.locator(".editor-actions").getByText("Reject", { exact: true }).click();
  await expect.poll(window.text).toBe(original);

  sandbox.configure({ "chat.model": "" });
  await chat.frame.getByText(/Chat needs a model. qwen2.5-coder-1.5b-instruct \(1.0 GiB, Apache-2.0\)/).waitFor();
  await window.screenshot("chat-offer");

  // As when the page has loaded only after the user went back to the editor.
  await window.typeAtEnd("");
  await expect.poll(chat.focusedName).toBe(false);
  await chat.box.evaluate(() =>
    globalThis.dispatchEvent(new MessageEvent("message", { data: { type: "focus", isLate: true } })),
  );
  await page.keyboard.type("# still here");
  await expect.poll(window.text).toContain("# still here");
});
