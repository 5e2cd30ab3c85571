// What lands in the user's files. A mock server plays the model, so that each answer is known.
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { vsixPath } from "../../scripts/paths";
import { ChatPanel } from "../support/chat-panel";
import { cleanUser } from "../support/clean-user";
import { MockTeamServer } from "../support/mock-team-server";
import { needWorkbench, Workbench } from "../support/workbench";

const CALC = "def total(items):\n    return sum(items)\n\n\ndef main():\n    print(total([1]))\n";
const CLI = "import sys\r\n\r\n\r\ndef main():\r\n    print(sys.argv)\r\n";
const fenced = (code, language = "python") => `\`\`\`${language}\n${code}\n\`\`\`\n`;

test("suggestions are accepted alike in any steps, and answers are applied, reviewed and undone", async (context) => {
  needWorkbench(context);
  const server = await MockTeamServer.start("llama-server");
  const shared = { "server.completionUrl": server.url, "server.chatUrl": server.url };
  await using sandbox = new Sandbox({ ...shared, "chat.instructions": "Use British spelling." }, cleanUser().env);
  await using workbench = await Workbench.start({
    env: sandbox.env,
    vsix: vsixPath,
    files: { "calc.py": CALC, "cli.py": CLI, "steps.py": "" },
    settings: {
      "editor.quickSuggestions": { other: "off" },
      // So that the document can be read after each key, with no other key to disturb the suggestion.
      "files.autoSave": "afterDelay",
      "files.autoSaveDelay": 50,
    },
  });
  const acceptLine = { key: "ctrl+alt+l", command: "editor.action.inlineSuggest.acceptNextLine" };
  writeFileSync(join(workbench.folder, "data", "User", "keybindings.json"), JSON.stringify([acceptLine]));
  const window = await workbench.openWindow("steps.py");
  const story = { server, workbench, window, page: window.page };
  await window.untilIdle();
  await checkPartialAccepts(story);
  await window.runCommand("File: Toggle Auto Save");
  const userSettings = () => readFileSync(join(workbench.folder, "data", "User", "settings.json"), "utf8");
  await expect.poll(userSettings).toMatch(/"files.autoSave": ?"off"/);

  await window.goToFile("calc.py");
  const panel = await ChatPanel.open(window);
  const answer = async (question, ...script) => {
    server.script = script;
    await panel.box.click();
    await panel.ask(question);
    await panel.untilAnswered();
  };
  const click = (name) => window.page.locator(".editor-actions").getByText(name, { exact: true }).click();
  const proposal = window.page.locator(".tab.active", { hasText: "(proposed" });
  for (const check of [checkApplyAll, checkTargets, checkCutOff, checkEditSelection, checkTerminal])
    await check({ ...story, panel, answer, click, proposal });
}, 300_000);

async function checkPartialAccepts({ server, workbench, window, page }) {
  // The keys, the document that they give, the model's output, and the document in the end.
  const cases = [
    ["if a:\nf()\n", "if a:\n    f()", "else:\n    g()\n", "if a:\n    f()\nelse:"],
    ["def f(", "def f()", "a, b):\n", "def f(a, b):"],
    ["x = f(", "x = f()", "g(1,\n    2))\n", "x = f(g(1,\n    2))"],
  ];
  const ways = ["Tab", "Control+ArrowRight", "Control+Alt+L"];
  for (const [typed, start, output, wanted] of cases) {
    for (const way of ways) {
      server.script = [];
      await page.locator(".editor-instance .view-lines").click();
      await page.keyboard.press("Control+A");
      await page.keyboard.press("Delete");
      await page.keyboard.type(typed.slice(0, -1));
      server.script = [output];
      await page.keyboard.type(typed.slice(-1));
      await expect.poll(window.ghostText).toContain(output.slice(0, 3));
      await expect.poll(() => workbench.read("steps.py").trimEnd()).toBe(start);
      // Whatever is asked from here on must come from the suggestion that is showing.
      server.script = [];
      for (let steps = 0; steps < 12 && workbench.read("steps.py") !== wanted; steps++) {
        const before = workbench.read("steps.py");
        await page.keyboard.press(way);
        await expect.poll(() => workbench.read("steps.py")).not.toBe(before);
      }
      expect(workbench.read("steps.py"), way).toBe(wanted);
    }
  }
}

async function checkApplyAll({ server, workbench, window, page, panel, answer, click, proposal }) {
  await answer(
    "Round the total",
    `calc.py\n${fenced("from rounding import to_cents\n\ndef total(items):\n    return to_cents(sum(items))")}`,
    `Then in \`cli.py\`:\n${fenced("<<<<<<< OLD\n    print(sys.argv)\n=======\n    print(*sys.argv)\n>>>>>>> NEW")}`,
    fenced("# lib/rounding.py\ndef to_cents(amount):\n    return round(amount, 2)"),
  );
  expect(server.to("/v1/chat/completions").at(-1).body.messages[0].content).toContain("<<<<<<< OLD");
  await panel.button("Apply All").click();
  await expect.poll(() => proposal.innerText()).toContain("2 lines go, 7 new");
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
  await page.keyboard.press("Control+Z");
  await window.saveAll(2);
  await expect.poll(files).toEqual([CALC, CLI, false]);

  await panel.last.getByRole("link", { name: "cli.py" }).click();
  await page.locator(".tab.active", { hasText: "cli.py" }).waitFor();
}

async function checkTargets({ server, workbench, window, page, panel, answer, click, proposal }) {
  await window.goToFile("calc.py");
  await expect.poll(panel.chips).toEqual(["calc.py"]);
  await answer("Print nothing", fenced("def main():\n    total([1])"));
  await window.goToFile("cli.py");
  await panel.button("Apply").click();
  await expect.poll(() => proposal.innerText()).toContain("calc.py (proposed: 1 line goes, 1 new)");
  await window.screenshot("apply-one");

  server.script = [fenced("def main():\n    total([2])")];
  await click("Revise…");
  await window.enter("Revise the change to calc.py", "Use two");
  await page.locator(".monaco-diff-editor .modified", { hasText: "total([2])" }).first().waitFor();
  await click("Reject");
  await proposal.waitFor({ state: "detached" });

  symlinkSync(workbench.folder, join(workbench.project, "link"));
  for (const path of ["../outside.py", "link/outside.py"]) {
    await answer(`Write ${path}`, fenced(`# ${path}\nx = 1`));
    await panel.button("Apply").click();
    await window.notice(`${path} is outside the workspace`).waitFor();
  }
  await window.runCommand("Clear All Notifications");

  await window.goToFile("calc.py");
  const tests = "def test_total():\n    assert total([1, 2]) == 3";
  server.script = [fenced(tests)];
  await window.runCommand("Pilotlight: Write Tests");
  await panel.last.getByText("test_total").waitFor();
  await panel.untilAnswered();
  await panel.button("Apply").click();
  await expect.poll(() => proposal.innerText()).toContain("New test_calc.py");
  await page.locator(".monaco-diff-editor .line-insert").first().waitFor();
  await page.keyboard.press("Control+Enter");
  await page.locator(".tab.active", { hasText: /^test_calc.py/ }).waitFor();
  expect(["test_calc.py", "calc.py", "cli.py"].map((file) => workbench.read(file))).toEqual([`${tests}\n`, CALC, CLI]);
}

async function checkCutOff({ server, window, panel, answer, click, proposal }) {
  await window.goToFile("calc.py");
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
  const { body } = server.to("/v1/chat/completions").at(-1);
  expect([body.continue_final_message, body.messages.at(-1).content]).toEqual([
    true,
    expect.stringMatching(/math.fs$/),
  ]);

  // One line has no certain place, so the model is asked to merge it.
  await answer("And in one line?", fenced("return sum(items, 0)"));
  server.script = [fenced(CALC.replace("(items)\n", "(items, 0)\n").replace("    print(total([1]))", "    pass"))];
  await panel.button("Apply").click();
  await window.notice("the model changed other lines").getByRole("button", { name: "New File" }).waitFor();
  server.script = [fenced(CALC.replace("(items)\n", "(items, 0)\n"))];
  await panel.button("Apply").click();
  await expect.poll(() => proposal.innerText()).toContain("1 line goes, 1 new");
  await click("Reject");
  await proposal.waitFor({ state: "detached" });
  await window.typeAtEnd("");
  await window.runCommand("Clear All Notifications");
}

async function checkEditSelection({ server, workbench, window, page, click }) {
  await window.goToFile("calc.py");
  await window.typeAtEnd("");
  for (const key of ["Control+Home", "ArrowDown", "Control+K", "J"]) await page.keyboard.press(key);
  server.script = [fenced("# Leave the original list unchanged\nreturn sum(list(items))")];
  await window.enter("Edit calc.py:2", "Copy the list");
  await click("Accept");
  await window.saveAll(1);
  const edited = CALC.replace("return sum(items)", "# Leave the original list unchanged\n    return sum(list(items))");
  await expect.poll(() => workbench.read("calc.py")).toBe(edited);
  expect(server.to("/v1/chat/completions").at(-1).body.messages[0].content).toContain("Use British spelling.");
}

async function checkTerminal({ workbench, window, page, panel, answer }) {
  await answer("Make two files", fenced("touch one\ntouch two", "sh"));
  await panel.button("Put in Terminal").click();
  await page.locator(".terminal-wrapper.active .terminal-command-decoration").first().waitFor();
  await window.screenshot("terminal");
  expect(existsSync(join(workbench.project, "one"))).toBe(false);
  await page.keyboard.press("Enter");
  await expect.poll(() => existsSync(join(workbench.project, "two"))).toBe(true);
}
