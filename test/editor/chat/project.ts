// What chat knows of the project beyond the open file. A mock server plays the model.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ChatPanel } from "../../support/chat-panel";
import { MockTeamServer } from "../../support/mock-team-server";
import { MARKER } from "../../support/secrets";
import { openEditor, openUntrustedWindow } from "../../support/shared-editor";
import { teamServer, usingServer } from "../../support/shared-team-server";

const RULE = "Never use tabs.";
const LEXER = 'def reject_invalid_escape(text):\n    raise ValueError("invalid escape")\n';
const files = {
  "main.py": "def show_escape():\n    print(1)\n",
  "parser/lexer.py": LEXER,
  "parser/.env": `INVALID_ESCAPE=${MARKER}\n`,
  "parser/scratch.py": `def invalid_escape():\n    return "${MARKER}"\n`,
  "web/html.py": "def escape_html(text):\n    return text\n",
  ".gitignore": "scratch.py\n",
  "AGENTS.md": `${RULE}\n`,
};
const [LEXER_CHIP, HTML_CHIP] = ["reject_invalid_escape · lexer.py:1-2", "escape_html · html.py:1-2"];

/** Each server is asked about anew, so a test that agrees has one of its own. */
async function chatting(context, server) {
  const editor = await openEditor(context, { file: "main.py", files, service: usingServer(server) });
  const panel = await ChatPanel.openEmpty(editor.window);
  await expect.poll(panel.chips).toEqual(["AGENTS.md", "main.py"]);
  const ask = async (question) => {
    await panel.box.click();
    await editor.window.press("Control+End");
    await panel.ask(question);
    await panel.untilAnswered();
  };
  const sent = (to = server) =>
    to
      .to("/v1/chat/completions")
      .at(-1)
      .body.messages.map(({ content }) => content);
  const labels = () => panel.frame.locator(".question").last().locator(".chip").allInnerTexts();
  return {
    ...editor,
    untilListed: () => editor.untilProjectIsListed(),
    page: editor.window.page,
    panel,
    ask,
    sent,
    labels,
  };
}

describe("the project's search", () => {
  test("sends a server nothing until the user agrees, and then what its chips show", async (context) => {
    const server = await MockTeamServer.start("llama-server");
    const { window, sandbox, page, panel, ask, sent, labels } = await chatting(context, server);
    await panel.button("Search the Project").waitFor();
    await window.screenshot("search-consent");
    await ask("Where is an invalid escape handled?");
    expect(await labels()).toEqual(["main.py"]);

    await panel.button("Search the Project").click();
    await panel.untilFocused();
    await page.keyboard.type("Which invalid html escape");
    await expect
      .poll(async () => (await panel.chips()).sort())
      .toEqual(["AGENTS.md", HTML_CHIP, "main.py", LEXER_CHIP]);
    await window.screenshot("search-chips");
    expect(await panel.seriousViolations()).toEqual([]);
    await panel.button("Remove web/html.py:1-2").click();
    await panel.untilFocused();
    await ask(" is that?");
    expect(await labels()).toEqual(["main.py", "parser/lexer.py:1-2"]);
    expect(sent().at(-1)).toContain(`parser/lexer.py:1-2:\n\`\`\`python\n${LEXER}\`\`\``);

    // Sent before any chip could show.
    await panel.box.fill("What is escape_html");
    await panel.ask("?", "What is escape_html?");
    await panel.untilAnswered();
    expect(await labels()).toContain("web/html.py:1-2");
    expect(JSON.stringify(server.requests)).not.toContain(MARKER);

    const other = await MockTeamServer.start("llama-server");
    sandbox.configure(usingServer(other));
    await panel.button("Don't Search").click();
    await ask("And the invalid escape again?");
    expect(sent(other).join()).not.toMatch(/def (reject_invalid_escape|escape_html)/);
    await panel.last.getByText("What was searched or read earlier is not sent").waitFor();
    expect(await panel.button("Don't Search").count()).toBe(0);
  });

  test("is narrowed by a folder, finds a symbol, and leaves Apply the right file", async (context) => {
    const server = await MockTeamServer.start("llama-server");
    const { window, sandbox, page, panel, ask, sent, labels, untilListed } = await chatting(context, server);
    const mention = async (typed, name) => {
      await panel.box.click();
      await page.keyboard.type(`@${typed}`);
      await panel.frame.getByRole("option", { name, selected: true }).waitFor();
      await window.screenshot("search-mention");
      await page.keyboard.press("Enter");
    };
    await panel.button("Search the Project").click();
    await untilListed();
    await mention("pars", "parser/");
    server.script = ["```python\ndef reject_invalid_escape(text):\n    raise SyntaxError(text)\n```\n"];
    await ask("should escape better");
    expect(await labels()).toEqual(["main.py", "parser/", "parser/lexer.py:1-2"]);
    expect(sent().at(-1)).toContain("parser/:\n```\nparser/lexer.py\n```");
    await panel.button("Apply").click();
    await window.clickRow("parser/lexer.py");
    await window.tab("(proposed").waitFor();
    await window.execute("pilotlight.acceptProposal");
    await expect.poll(window.documentText).toBe("def reject_invalid_escape(text):\n    raise SyntaxError(text)\n");

    await window.goToFile("main.py");
    await mention("escape_h", "escape_html");
    await ask("does what?");
    expect((await labels()).filter((label) => label.includes("html"))).toEqual(["web/html.py:1-2"]);

    await page.keyboard.type("invalid");
    await panel.frame.getByRole("button", { name: LEXER_CHIP }).click();
    await expect.poll(() => window.tab("lexer.py:1-2").count()).toBe(1);
    await window.goToFile("main.py");
    sandbox.configure({ "chat.searchProject": false });
    await expect.poll(panel.chips).toEqual(["AGENTS.md", "main.py"]);
    await ask(" escape");
    expect(await labels()).toEqual(["main.py"]);
  });
});

test("project rules go once with a chat and with an edit, and never from an untrusted workspace", async (context) => {
  const server = await teamServer();
  const { window, workbench, page, panel, ask, sent } = await chatting(context, server);
  const whereSent = () => sent().map((content) => content.includes(RULE));
  await ask("Why?");
  await ask("And why?");
  expect(whereSent()).toEqual([true, false, false, false]);
  await panel.button("AGENTS.md").click();
  await expect.poll(window.documentText).toContain(RULE);

  await window.goToFile("main.py");
  server.script = ["```python\ndef show():\n```"];
  await window.runCommand("Pilotlight: Edit Selection");
  await page.locator(".quick-input-message", { hasText: "The model also gets AGENTS.md." }).waitFor();
  await window.enter("Edit main.py", "Shorten the name");
  await window.tab("(proposed").waitFor();
  expect(whereSent()).toEqual([true, false]);

  const folder = join(workbench.folder, "untrusted");
  const second = await openUntrustedWindow({ workbench, window }, folder, files, "main.py");
  const untrusted = await ChatPanel.open(second);
  await untrusted.ask("Why?");
  await untrusted.untilAnswered();
  expect([await untrusted.chips(), sent().at(-1).endsWith("Why?"), whereSent()]).toEqual([
    ["main.py"],
    true,
    [false, false],
  ]);
});
