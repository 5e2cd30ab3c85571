// With auto-closing and IntelliSense as they are by default.
import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { onCpu } from "../../support/models";
import { needStarter } from "../../support/needs";
import { openEditor } from "../../support/shared-editor";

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
  // Without it, the editor's TypeScript server reads every declaration of the DOM.
  "jsconfig.json": JSON.stringify({ compilerOptions: { lib: ["es5"] } }),
  "book.ipynb": JSON.stringify({
    ...{ nbformat: 4, nbformat_minor: 4, metadata: { language_info: { name: "python" } } },
    cells: [{ ...cell(`import math\n${thrice((name) => `${name} = math.sqrt(2)\n`)}`), outputs: [output] }, cell("")],
  }),
};

async function editing(context, file, projectTokens = 0) {
  needStarter(context);
  const service = { ...onCpu("starter"), "completion.maxTokens": 24, "completion.projectTokens": projectTokens };
  const { window, workbench, sandbox } = await openEditor(context, { file, files, service });
  const counter = (name) => async () => (await sandbox.status()).counters[name];
  const saved = async () => {
    await window.press("Control+S");
    await window.page.locator(".tab.active:not(.dirty)").waitFor();
    return workbench.read(file);
  };
  return { window, saved, generated: counter("tokensGenerated"), background: counter("backgroundTokensComputed") };
}

async function acceptedCount(window) {
  await window.execute("pilotlight.showCounts");
  const [, accepted] = /\d+ shown, (\d+) accepted/.exec(await window.notice("These counts").innerText());
  await window.clearNotices();
  await window.notice("These counts").waitFor({ state: "detached" });
  return Number(accepted);
}

async function lastPrompt(window) {
  await window.runCommand("Show Last Prompt");
  await window.tab("last.pilotlight-prompt").waitFor();
  return window.text();
}

describe("a suggestion", () => {
  test.for([
    ["keeps one closing bracket", "closers.py", "d = load(", /^path$/, /\nd = load\(path\)$/],
    ["runs past the closers", "past.js", "if (ready(", /^job.*\{/, /\nif \(ready\(job\)\) \{[^{}]*\}$/],
    ["keeps the editor's indent", "indent.py", "\n", /^start\(d\)/, /\nif ready\(d\):\n {4}start\(d\)$/],
    ["steps out of a block", "outdent.py", "\n", /^else:/, /\n {4}start\(d\)\nelse:$/],
  ])("%s, and is counted", async ([, file, typed, ghost, result], context) => {
    const { window, saved } = await editing(context, file);
    const accepted = await acceptedCount(window);
    await window.typeAtEnd(typed);
    await expect.poll(window.ghostText).toMatch(ghost);
    if (file === "outdent.py") await window.screenshot("step-out");
    await window.press("Tab");
    expect(await saved()).toMatch(result);
    await expect.poll(() => acceptedCount(window)).toBe(accepted + 1);
  });

  test("of two lines is accepted in parts with no new request, as CRLF, and is counted once", async (context) => {
    const { window, saved, generated } = await editing(context, "crlf.py");
    const accepted = await acceptedCount(window);
    await window.typeAtEnd("def d():\n");
    await expect.poll(window.ghostText).toBe("open_door()");
    const before = await generated();
    await window.press("Control+ArrowRight");
    await expect.poll(window.ghostText).toBe("()");
    expect(await window.ghostLines()).toBe("shut_door()");
    expect(await generated()).toBe(before);
    await window.press("Tab");
    expect(await saved()).toMatch(/def d\(\):\r\n {4}open_door\(\)\r\n {4}shut_door\(\)$/);
    await expect.poll(() => acceptedCount(window)).toBe(accepted + 1);
  });

  test("is typed through, stays dismissed until it is asked for, and has an alternative", async (context) => {
    const { window, generated } = await editing(context, "through.py");
    const { keyboard } = window.page;
    const accepted = await acceptedCount(window);
    await window.typeAtEnd("d = ");
    await expect.poll(window.ghostText).toBe("maximum(left, right)");
    const before = await generated();
    await keyboard.type("maxi", { delay: 30 });
    await keyboard.press("Backspace");
    await keyboard.type("imum(", { delay: 30 });
    await expect.poll(window.ghostText).toBe("left, right");
    expect(await generated()).toBe(before);
    await keyboard.press("Escape");
    await delay(2500); // longer than a pause
    expect(await window.ghostText()).toBe("");
    await keyboard.press("Alt+\\");
    await expect.poll(window.ghostText).toBe("left, right");
    await keyboard.press("Alt+]");
    await expect.poll(window.ghostText).toMatch(/^(?!left, right$)./);
    await window.runCommand("Show Suggestion Counts");
    expect(await window.notice("These counts").innerText()).toMatch(new RegExp(`\\d+ shown, ${accepted} accepted`));
  });

  test("goes on from IntelliSense's choice, and a selection is read ahead but gets none", async (context) => {
    const { window, background } = await editing(context, "list.js");
    const accepted = await acceptedCount(window);
    await window.typeAtEnd("const d = user.na");
    await window.press("Control+Space");
    await window.page.locator(".suggest-widget .monaco-list-row.focused", { hasText: "name" }).waitFor();
    await expect.poll(window.ghostText).toBe("me.trim();");
    await window.screenshot("with-list");
    await window.press("Escape");

    await delay(1000); // the last key's own prefetch
    const before = await background();
    await window.press("Shift+Home");
    await expect.poll(background).toBeGreaterThan(before);
    await window.runCommand("Why No Suggestion Here?");
    await window.notice("Text is selected").waitFor();
    expect(await acceptedCount(window)).toBe(accepted);
  });

  test("is turned off for a language, which is given as the reason, and on again", async (context) => {
    const { window } = await editing(context, "list.js");
    await window.runCommand("Turn Suggestions On or Off for This Language");
    await window.notice("off for javascript").waitFor();
    await expect.poll(window.status).toBe("Pilotlight: off");
    await window.runCommand("Why No Suggestion Here?");
    await window.notice('"completion.disabledLanguages" has javascript').waitFor();
    await window.runCommand("Turn Suggestions On or Off for This Language");
    await window.notice("on for javascript").waitFor();
  });

  test("is given a definition from a file that has never been opened", async (context) => {
    const { window } = await editing(context, "shop/order.js", 256);
    const promptAfterTyping = async () => {
      await window.goToFile("shop/order.js");
      await window.typeAtEnd("const total = 1;\n");
      // Context is gathered in a pause.
      await delay(3000);
      return lastPrompt(window);
    };
    await expect.poll(promptAfterTyping, { timeout: 60_000 }).toMatch(/= \/\/ shop\/prices\.js⏎[^]*currency\.rate/);
    await window.screenshot("last-prompt");
  });

  test("comes in an untitled file", async (context) => {
    const { window } = await editing(context, "closers.py", 256);
    await window.execute("workbench.action.files.newUntitledFile");
    await window.tab("Untitled").waitFor();
    await window.typeAtEnd("for i in ra");
    await expect.poll(window.ghostText).toMatch(/^nge/);
  });

  test("in a notebook comes from the cells above, and not from their output", async (context) => {
    const { window } = await editing(context, "book.ipynb", 256);
    await window.page.locator(".cell-editor-container .view-lines").nth(1).click();
    await window.untilIdle();
    await window.page.keyboard.type("d = math.sqrt(", { delay: 30 });
    await expect.poll(window.ghostText).toBe("2");
    await window.screenshot("notebook");
    await expect.poll(() => lastPrompt(window)).toMatch(/import math/);
    expect(await window.text()).not.toContain("canary");
  });
});
