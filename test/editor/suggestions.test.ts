import { expect, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { vsixPath } from "../../scripts/paths";
import { onCpu } from "../support/models";
import { needStarter } from "../support/needs";
import { needWorkbench, Workbench } from "../support/workbench";

// The starter is tiny, and dependable only at going on with a pattern.
const thrice = (write) => ["a", "b", "c"].map(write).join("");
const branches = (name) => `if ready(${name}):\n    start(${name})\nelse:\n    wait(${name})\n`;
const cell = (source) => ({ cell_type: "code", metadata: {}, execution_count: 1, source, outputs: [] });
const output = { output_type: "stream", name: "stdout", text: "canary" };

const files = {
  "closers.py": thrice((name) => `${name} = load(path)\n`),
  "past.js": thrice((name) => `if (ready(job)) { ${name}(); }\n`),
  "indent.py": `${thrice(branches)}if ready(d):`,
  "outdent.py": `${thrice(branches)}if ready(d):\n    start(d)`,
  "crlf.py": thrice((name) => `def ${name}():\r\n    open_door()\r\n    shut_door()\r\n\r\n`),
  "list.js": `const user = { name: "", nap: "" };\n${thrice((name) => `const ${name} = user.name.trim();\n`)}`,
  "through.py": thrice((name) => `${name} = maximum(left, right)\n`),
  "shop/prices.js": "export function priceOfBasket(basket, currency) {\n  return basket.total * currency.rate;\n}\n",
  "shop/order.js": 'import { priceOfBasket } from "./prices.js";\n\npriceOfBasket();\n',
  "book.ipynb": JSON.stringify({
    ...{ nbformat: 4, nbformat_minor: 4, metadata: { language_info: { name: "python" } } },
    cells: [{ ...cell(`import math\n${thrice((name) => `${name} = math.sqrt(2)\n`)}`), outputs: [output] }, cell("")],
  }),
};

test("suggestions in the workbench, with auto-closing and IntelliSense as they are by default", async (context) => {
  needStarter(context);
  needWorkbench(context);
  await using sandbox = new Sandbox({ ...onCpu("starter"), "completion.maxTokens": 24, "completion.projectTokens": 0 });
  await using workbench = await Workbench.start({ env: sandbox.env, vsix: vsixPath, files });
  const window = await workbench.openWindow("closers.py");
  const { page } = window;
  const { keyboard } = page;
  const generated = async () => (await sandbox.status()).counters.tokensGenerated;
  const accept = async (ghost) => {
    await expect.poll(window.ghostText).toMatch(ghost);
    await keyboard.press("Tab");
  };
  const typeIn = async (file, text) => {
    await window.goToFile(file);
    await window.typeAtEnd(text);
  };
  const saved = async (file) => {
    await keyboard.press("Control+S");
    await page.locator(".tab.active:not(.dirty)").waitFor();
    return workbench.read(file);
  };

  await window.typeAtEnd("d = load(");
  await accept(/^path$/);
  expect(await saved("closers.py")).toMatch(/\nd = load\(path\)$/);

  await typeIn("past.js", "if (ready(");
  await accept(/^job.*\{/);
  expect(await saved("past.js")).toMatch(/\nif \(ready\(job\)\) \{[^{}]*\}$/);

  await typeIn("indent.py", "\n");
  await accept(/^start\(d\)/);
  expect(await saved("indent.py")).toMatch(/\nif ready\(d\):\n {4}start\(d\)$/);

  await typeIn("outdent.py", "\n");
  await expect.poll(window.ghostText).toMatch(/^else:/);
  await window.screenshot("step-out");
  await accept(/^else:/);
  expect(await saved("outdent.py")).toMatch(/\n {4}start\(d\)\nelse:$/);

  await typeIn("crlf.py", "def d():\n");
  await expect.poll(window.ghostText).toBe("open_door()");
  const beforeParts = await generated();
  await keyboard.press("Control+ArrowRight");
  await expect.poll(window.ghostText).toBe("()");
  expect(await window.ghostLines()).toBe("shut_door()");
  expect(await generated()).toBe(beforeParts);
  await keyboard.press("Tab");
  expect(await saved("crlf.py")).toMatch(/def d\(\):\r\n {4}open_door\(\)\r\n {4}shut_door\(\)$/);

  await typeIn("through.py", "d = ");
  await expect.poll(window.ghostText).toBe("maximum(left, right)");
  const beforeTyping = await generated();
  await keyboard.type("maxi", { delay: 30 });
  await keyboard.press("Backspace");
  await keyboard.type("imum(", { delay: 30 });
  await expect.poll(window.ghostText).toBe("left, right");
  expect(await generated()).toBe(beforeTyping);
  await keyboard.press("Escape");
  await page.waitForTimeout(2500); // longer than a pause
  expect(await window.ghostText()).toBe("");
  await keyboard.press("Alt+\\");
  await expect.poll(window.ghostText).toBe("left, right");
  await keyboard.press("Alt+]");
  await expect.poll(window.ghostText).toMatch(/^(?!left, right$)./);

  await typeIn("list.js", "const d = user.na");
  await keyboard.press("Control+Space");
  await page.locator(".suggest-widget .monaco-list-row.focused", { hasText: "name" }).waitFor();
  await expect.poll(window.ghostText).toBe("me.trim();");
  await window.screenshot("with-list");
  await keyboard.press("Escape");

  const background = async () => (await sandbox.status()).counters.backgroundTokensComputed;
  await page.waitForTimeout(1000); // the last key's own prefetch
  const beforeSelecting = await background();
  await keyboard.press("Shift+Home");
  await expect.poll(background).toBeGreaterThan(beforeSelecting);
  await window.runCommand("Why No Suggestion Here?");
  await window.notice("Text is selected").waitFor();
  await window.runCommand("Turn Suggestions On or Off for This Language");
  await window.notice("off for javascript").waitFor();
  await window.typeAtEnd(";");
  await window.runCommand("Why No Suggestion Here?");
  await window.notice('"completion.disabledLanguages" has javascript').waitFor();
  await window.runCommand("Turn Suggestions On or Off for This Language");
  await window.notice("on for javascript").waitFor();
  await window.runCommand("Clear All Notifications");
  await window.runCommand("Show Suggestion Counts");
  expect(await window.notice("These counts").innerText()).toMatch(/\d+ shown, 5 accepted/);
  await window.runCommand("Clear All Notifications");

  // The definition's file has never been opened.
  sandbox.configure({ "completion.projectTokens": 256 });
  await expect
    .poll(async () => {
      await typeIn("order.js", "const total = 1;\n");
      await page.waitForTimeout(3000);
      await window.runCommand("Show Last Prompt");
      await page.locator(".tab.active", { hasText: "last.pilotlight-prompt" }).waitFor();
      await window.screenshot("last-prompt");
      const text = await window.text();
      return text;
    })
    .toMatch(/= \/\/ shop\/prices\.js⏎[^]*currency\.rate/);

  await window.runCommand("File: New Untitled Text File");
  await page.locator(".tab.active", { hasText: "Untitled" }).waitFor();
  await keyboard.type("for i in ra", { delay: 30 });
  await expect.poll(window.ghostText).toMatch(/^nge/);

  await window.goToFile("book.ipynb");
  await page.locator(".cell-editor-container .view-lines").nth(1).click();
  await window.untilIdle();
  await keyboard.type("d = math.sqrt(", { delay: 30 });
  await expect.poll(window.ghostText).toBe("2");
  await window.screenshot("notebook");
  await window.runCommand("Show Last Prompt");
  await page.locator(".tab.active", { hasText: "last.pilotlight-prompt" }).waitFor();
  expect(await window.text()).toMatch(/^(?![^]*canary)[^]*import math/);
}, 300_000);
