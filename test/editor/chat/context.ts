import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { History, newConversation } from "../../../extension/chat/history";
import { writeFiles } from "../../../scripts/lib/workbench";
import { ChatPanel } from "../../support/chat-panel";
import { mockHub } from "../../support/mock-hub";
import { modelPath, onCpu } from "../../support/models";
import { needStarter } from "../../support/needs";
import { openEditor } from "../../support/shared-editor";

const ADD = "def add(a, b):\n    return a + b\n";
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
const service = {
  ...onCpu("starter"),
  "chat.model": modelPath("starter"),
  "chat.temperature": 0,
  "chat.maxTokens": 4,
  "engine.contextTokens": 1024,
};

const turn = (question, answer) => [
  { role: "user", text: question },
  { role: "assistant", text: answer },
];

async function chatting(context) {
  needStarter(context);
  const editor = await openEditor(context, { file: "sums.py", files, service });
  const { window, workbench, sandbox } = editor;
  const chat = await ChatPanel.openEmpty(window);
  const history = new History(sandbox.home.chats, pathToFileURL(workbench.project).href);
  const openSaved = async (messages) => {
    await history.save({ ...newConversation(), messages });
    await window.runCommand("Pilotlight: Show Chat History");
    await window.clickRow(messages[0].text);
    await chat.last.waitFor();
    await chat.untilFocused();
  };
  const lastAttachments = async () => (await history.list()).conversations[0].messages.at(-2).attachments;
  await editor.untilProjectIsListed();
  return { ...editor, page: window.page, chat, history, openSaved, lastAttachments };
}

describe("the chat page", () => {
  test("shows output that tries to run as text, and could neither run nor fetch it", async (context) => {
    const requests = [];
    const { url } = await mockHub((request, response) => response.end(String(requests.push(request.url))));
    const { chat, openSaved } = await chatting(context);
    const hostile = [
      `<script>document.title = "ran"</script><img src="${url}/a" onerror="document.title = 'ran'"><style>@import "${url}/b";</style>`,
      `![picture](${url}/c) <iframe src="${url}/d"></iframe> <button data-action="apply">forged</button>`,
      "[run](command:workbench.action.closeWindow) [run](javascript:alert(1)) <command:workbench.action.closeWindow> [run](vscode://a/b)",
      '```"><img src=x>\n</code><script>1</script>\n```',
    ].join("\n\n");
    await openSaved(turn("Question", hostile));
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
  });

  test("redraws nothing of a long conversation, which is found, exported and deleted", async (context) => {
    const { window, page, chat, history, openSaved } = await chatting(context);
    const numbered = (_, index) => turn(`Question ${index}`, `Answer **${index}**\n\n\`\`\`py\n${ADD}\`\`\``);
    await history.save({ ...newConversation(), messages: turn("Another", "Answer") });
    await openSaved(Array.from({ length: 250 }, numbered).flat());
    await expect.poll(chat.lastText).toContain("Answer 249");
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

    await chat.untilAnswered();
    await chat.untilFocusedBy(() => window.runCommand("Pilotlight: New Chat"));
    await expect.poll(() => chat.answers.count()).toBe(0);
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
  });

  test("offers a model when chat has none", async (context) => {
    const { window, sandbox, chat } = await chatting(context);
    sandbox.configure({ "chat.model": "" });
    await chat.frame.getByText(/Chat needs a model. qwen2.5-coder-1.5b-instruct \(1.0 GiB, Apache-2.0\)/).waitFor();
    await window.screenshot("chat-offer");
  });

  test("leaves the keyboard with the editor, if it loads only after the user went back there", async (context) => {
    const { window, page, chat } = await chatting(context);
    await window.typeAtEnd("");
    await expect.poll(chat.focusedName).toBe(false);
    await chat.box.evaluate(() =>
      globalThis.dispatchEvent(new MessageEvent("message", { data: { type: "focus", isLate: true } })),
    );
    await page.keyboard.type("# still here");
    await expect.poll(window.text).toContain("# still here");
  });
});

describe("a question's context", () => {
  test("has the terminal, the git diff and mentioned files, without their secrets", async (context) => {
    const { window, workbench, page, chat, lastAttachments } = await chatting(context);
    const git = (...args) =>
      execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@b", ...args], {
        cwd: workbench.project,
        stdio: "ignore",
      });
    for (const args of [["init"], ["add", "-f", "."], ["commit", "-m", "first"], ["mv", "old.env", "moved.txt"]])
      git(...args);
    writeFiles(workbench.project, { ".env": "TOKEN=canary\n", "sums.py": `${ADD}# changed\n` });
    await window.execute("git.openRepository", workbench.project);
    await window.execute("workbench.action.files.revert");
    await expect.poll(window.documentText).toContain("# changed");
    await window.runInTerminal("printf 'one\\rtwo\\033[31m red\\n'");
    await chat.box.click();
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
  });

  test("has the problem that a quick fix is about", async (context) => {
    const { window, page, chat, lastAttachments } = await chatting(context);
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
  });

  test("is refused for a secret file, and Explain, Write Tests and Document each ask about another", async (context) => {
    const { window, chat } = await chatting(context);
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
  });
});
