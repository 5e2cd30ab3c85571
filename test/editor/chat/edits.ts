// What lands in the user's files. A mock server plays the model, so that each answer is known.
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ChatPanel } from "../../support/chat-panel";
import { openEditor } from "../../support/shared-editor";
import { teamServer, usingServer } from "../../support/shared-team-server";

const CALC = "def total(items):\n    return sum(items)\n\n\ndef main():\n    print(total([1]))\n";
const CLI = "import sys\r\n\r\n\r\ndef main():\r\n    print(sys.argv)\r\n";
const fenced = (code, language = "python") => `\`\`\`${language}\n${code}\n\`\`\`\n`;

async function chatting(context) {
  const server = await teamServer();
  const editor = await openEditor(context, {
    file: "calc.py",
    files: { "calc.py": CALC, "cli.py": CLI },
    service: { ...usingServer(server), "chat.instructions": "Use British spelling." },
  });
  const { window } = editor;
  const panel = await ChatPanel.openEmpty(window);
  await expect.poll(panel.chips).toEqual(["calc.py"]);
  await editor.untilProjectIsListed();
  const answer = async (question, ...script) => {
    server.script = script;
    await panel.box.click();
    await panel.ask(question);
    await panel.untilAnswered();
  };
  const click = (name) => window.page.locator(".editor-actions").getByText(name, { exact: true }).click();
  const lastRequest = () => server.to("/v1/chat/completions").at(-1).body;
  return { ...editor, page: window.page, server, panel, answer, click, lastRequest, proposal: window.tab("(proposed") };
}

describe("an answer's code", () => {
  test("is reviewed, applied to three files and undone as one", async (context) => {
    const { workbench, window, page, panel, answer, click, lastRequest, proposal } = await chatting(context);
    await answer(
      "Round the total",
      `calc.py\n${fenced("from rounding import to_cents\n\ndef total(items):\n    return to_cents(sum(items))")}`,
      `Then in \`cli.py\`:\n${fenced("<<<<<<< OLD\n    print(sys.argv)\n=======\n    print(*sys.argv)\n>>>>>>> NEW")}`,
      fenced("# lib/rounding.py\ndef to_cents(amount):\n    return round(amount, 2)"),
    );
    expect(lastRequest().messages[0].content).toContain("<<<<<<< OLD");
    await panel.button("Apply All").click();
    await expect.poll(() => proposal.innerText()).toContain("7 lines added, 2 removed");
    await page.locator(".multiDiffEntry .line-insert").first().waitFor();
    await window.screenshot("apply-all");
    const created = join(workbench.project, "lib", "rounding.py");
    const files = () => [
      workbench.read("calc.py"),
      workbench.read("cli.py"),
      existsSync(created) && workbench.read("lib/rounding.py"),
    ];
    expect(files()).toEqual([CALC, CLI, false]);

    await click("Accept");
    await window.saveAll(2);
    await expect
      .poll(files)
      .toEqual([
        `from rounding import to_cents\n\n\n${CALC.replace("sum(items)", "to_cents(sum(items))")}`,
        CLI.replace("(sys", "(*sys"),
        "def to_cents(amount):\n    return round(amount, 2)\n",
      ]);
    await window.untilEditorFocused();
    await window.press("Control+Z");
    await window.saveAll(2);
    await expect.poll(files).toEqual([CALC, CLI, false]);

    await panel.last.getByRole("link", { name: "cli.py" }).click();
    await window.tab("cli.py").waitFor();
  });

  test("goes to the file that was asked about, and is revised and rejected", async (context) => {
    const { workbench, window, page, server, panel, answer, click, proposal } = await chatting(context);
    await answer("Print nothing", fenced("def main():\n    total([1])"));
    await window.goToFile("cli.py");
    await panel.button("Apply").click();
    await expect.poll(() => proposal.innerText()).toContain("calc.py (proposed: 1 line added, 1 removed)");
    await window.screenshot("apply-one");

    server.script = [fenced("def main():\n    total([2])")];
    await click("Revise…");
    await window.enter("Revise the change to calc.py", "Use two");
    await page.locator(".monaco-diff-editor .modified", { hasText: "total([2])" }).first().waitFor();
    await click("Reject");
    await proposal.waitFor({ state: "detached" });
    expect(["calc.py", "cli.py"].map((file) => workbench.read(file))).toEqual([CALC, CLI]);
  });

  test("never goes outside the workspace", async (context) => {
    const { workbench, window, panel, answer } = await chatting(context);
    symlinkSync(workbench.folder, join(workbench.project, "link"));
    for (const path of ["../outside.py", "link/outside.py"]) {
      await answer(`Write ${path}`, fenced(`# ${path}\nx = 1`));
      await panel.button("Apply").click();
      await window.notice(`${path} is outside the workspace`).waitFor();
    }
  });

  test("goes to a new file if it is tests", async (context) => {
    const { workbench, window, page, server, panel, proposal } = await chatting(context);
    await window.goToFile("calc.py");
    const tests = "def test_total():\n    assert total([1, 2]) == 3";
    server.script = [fenced(tests)];
    await window.runCommand("Pilotlight: Write Tests");
    await panel.last.getByText("test_total").waitFor();
    await panel.untilAnswered();
    await panel.button("Apply").click();
    await expect.poll(() => proposal.innerText()).toContain("New test_calc.py");
    await page.locator(".monaco-diff-editor .line-insert").first().waitFor();
    await window.press("Control+Enter");
    await window.tab(/^test_calc.py/).waitFor();
    const files = ["test_calc.py", "calc.py", "cli.py"].map((file) => workbench.read(file));
    expect(files).toEqual([`${tests}\n`, CALC, CLI]);
  });

  test("that was cut off can only be copied, until it is continued", async (context) => {
    const { window, server, panel, answer, lastRequest } = await chatting(context);
    const finish = `data: ${JSON.stringify({ choices: [{ delta: {}, finish_reason: "length" }] })}\n\ndata: [DONE]\n\n`;
    server.endWith = (response) => response.end(finish);
    await answer("Use fsum", "```python\ndef total(items):\n    return math.fs");
    const actions = () => panel.last.locator(".code button").evaluateAll((each) => each.map(({ title }) => title));
    expect(await actions()).toEqual(["Copy"]);
    await window.screenshot("cut-off");

    Object.assign(server, { endWith: undefined, script: ["um(items)\n```"] });
    await panel.button("Continue").click();
    await expect.poll(actions).toEqual(["Apply", "Insert at Cursor", "Copy"]);
    expect(await panel.lastText()).toContain("return math.fsum(items)");
    const { continue_final_message, messages } = lastRequest();
    expect([continue_final_message, messages.at(-1).content]).toEqual([true, expect.stringMatching(/math.fs$/)]);
    await panel.untilAnswered();
  });

  test("that has no certain place is merged by the model, which may change nothing else", async (context) => {
    const { window, server, panel, answer, click, proposal } = await chatting(context);
    await answer("And in one line?", fenced("return sum(items, 0)"));
    server.script = [fenced(CALC.replace("(items)\n", "(items, 0)\n").replace("    print(total([1]))", "    pass"))];
    await panel.button("Apply").click();
    await window.notice("the model changed other lines").getByRole("button", { name: "New File" }).waitFor();
    server.script = [fenced(CALC.replace("(items)\n", "(items, 0)\n"))];
    await panel.button("Apply").click();
    await expect.poll(() => proposal.innerText()).toContain("1 line added, 1 removed");
    await click("Reject");
    await proposal.waitFor({ state: "detached" });
  });

  test("replaces the line that Edit Selection was asked about, by the user's instructions", async (context) => {
    const { workbench, window, server, click, lastRequest } = await chatting(context);
    await window.typeAtEnd("");
    await window.press("Control+Home", "ArrowDown", "Control+K", "J");
    server.script = [fenced("# Leave the original list unchanged\nreturn sum(list(items))")];
    await window.enter("Edit calc.py:2", "Copy the list");
    await click("Accept");
    await window.saveAll(1);
    const edited = "# Leave the original list unchanged\n    return sum(list(items))";
    await expect.poll(() => workbench.read("calc.py")).toBe(CALC.replace("return sum(items)", edited));
    expect(lastRequest().messages[0].content).toContain("Use British spelling.");
  });

  test("is put in the terminal, and runs only on Enter", async (context) => {
    const { workbench, window, panel, answer } = await chatting(context);
    await answer("Make two files", fenced("touch one\ntouch two", "sh"));
    await panel.button("Put in Terminal").click();
    await window.untilPrompt();
    await window.page.locator(".terminal-wrapper.active .xterm-rows", { hasText: "touch two" }).waitFor();
    await window.screenshot("terminal");
    expect(existsSync(join(workbench.project, "one"))).toBe(false);
    await window.press("Enter");
    await expect.poll(() => existsSync(join(workbench.project, "two"))).toBe(true);
  });
});
