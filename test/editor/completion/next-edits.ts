// With no model, and with the editor's IntelliSense and TypeScript server as they are by default.
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { MockTeamServer } from "../../support/mock-team-server";
import { MARKERS } from "../../support/next-edits";
import { openEditor } from "../../support/shared-editor";
import { teamServer } from "../../support/shared-team-server";

const THEMES = {
  dark: ["Dark Modern", "vs-dark"],
  contrast: ["Default High Contrast", "hc-black"],
  light: ["Light Modern", "vs"],
};
const trainWith = (name) => `def train(data, ${name}, cfg):
    for start in range(0, len(data), ${name}):
        step(data[start : start + ${name}], bs=cfg.bs)
    ${name} += 1
${"\n".repeat(70)}    return "bs", ${name}


def evaluate(data, bs):
    return data[:bs]
`;
const LOGS = ["a", "b", "c", "d"].map((name) => `save(${name});\nload(${name});\n`).join("");
const files = {
  "train.py": trainWith("bs"),
  "keys.py": "def f(bs):\n    evaluate = 1\n    return bs\n",
  "logs.js": LOGS,
  "prices.ts": "export function priceOf(count: number) {\n  return 2 * count;\n}\n",
  "order.ts": "export const count = 3;\n\nexport const price = ",
  "members.ts":
    "interface Job {\n  bs: number;\n}\nexport const f = (job: Job, other: { bs: 1 }) => other.bs + job.bs;\n",
  "tsconfig.json": JSON.stringify({ compilerOptions: { lib: ["es5"], module: "esnext" } }),
};

async function editing(context, file, more = {}) {
  const { window, workbench } = await openEditor(context, { file, files, ...more });
  /** The text that decorations add, which is in no element. */
  const drawn = () =>
    window.page.evaluate(() =>
      [...globalThis.document.querySelectorAll(".editor-instance .view-line span[class*=ced-]")]
        .map((span) => globalThis.getComputedStyle(span, "::after").content)
        .filter((content) => content.startsWith('"'))
        .join(" ")
        .replaceAll("\u00a0", " "),
    );
  const goTo = async (line, character) => {
    const select = ({ Selection, window }, ...at) =>
      void (window.activeTextEditor.selection = new Selection(...at, ...at));
    await window.inHost(select, line, character);
    await window.page.getByText(`Ln ${line + 1}, Col ${character + 1}`, { exact: true }).waitFor();
  };
  /** Types over the word that starts there, and closes the editor's own list if that has opened. */
  const retype = async (line, character, word) => {
    await goTo(line, character);
    await window.press("Control+Shift+ArrowRight");
    await window.page.keyboard.type(word, { delay: 30 });
    await window.execute("hideSuggestWidget");
  };
  const tabThrough = async (going = "Tab to go") => {
    const before = await window.documentText();
    await expect.poll(drawn).toContain(going);
    await window.press("Tab");
    await expect.poll(drawn).toContain("Tab to accept");
    await window.press("Tab");
    await expect.poll(window.documentText).not.toBe(before);
  };
  /** Accepts the offer, and types as soon as `shown` is on the screen. The extension hears of neither for a second. */
  const acceptAndType = async (shown, keys) => {
    await expect.poll(drawn).toContain("Tab to accept");
    await window.inHost(({ workspace }) => {
      const listener = workspace.onDidChangeTextDocument(() => {
        listener.dispose();
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
      });
    });
    await window.press("Tab");
    await window.page.locator(".editor-instance .view-line:not(:has([class*=ced-]))", { hasText: shown }).waitFor();
    await window.page.keyboard.type(keys);
    // A late move of the cursor would put this key elsewhere.
    await expect.poll(window.documentText).toContain(keys);
    await window.page.keyboard.type("!");
  };
  const expectNoOffer = async () => {
    await delay(1000);
    expect(await drawn()).toBe("");
  };
  return { window, workbench, drawn, goTo, retype, tabThrough, acceptAndType, expectNoOffer };
}

describe("next edits", () => {
  test("Tab carries a parameter's new name to its uses, each as one undo step, in every theme", async (context) => {
    const { window, drawn, retype, tabThrough, expectNoOffer } = await editing(context, "train.py");
    await retype(0, 16, "batch_size");
    await expect.poll(drawn).toBe('"batch_size" "Tab to go here"');
    for (const [name, [theme, className]] of Object.entries(THEMES)) {
      await window.setUserSetting("workbench.colorTheme", theme);
      await window.page.locator(`.monaco-workbench.${className}`).waitFor();
      await window.screenshot(`next-edit-${name}`);
    }
    for (let use = 0; use < 3; use++) await tabThrough();
    await expect.poll(drawn).toContain("line 75");
    await window.screenshot("next-edit-out-of-view");
    await tabThrough();
    const renamed = trainWith("batch_size");
    expect(await window.documentText()).toBe(renamed);
    await expectNoOffer();

    await window.press("Control+Z");
    await expect.poll(window.documentText).toBe(renamed.replace('"bs", batch_size', '"bs", bs'));
    await expectNoOffer();
  });

  test("after two like edits, Tab makes the rest", async (context) => {
    const { window, drawn, goTo, tabThrough, expectNoOffer } = await editing(context, "logs.js");
    for (const line of [0, 2]) {
      await goTo(line, 6);
      await window.page.keyboard.type(", 10", { delay: 30 });
    }
    await tabThrough();
    await expect.poll(drawn).toContain("Tab to go");
    await window.screenshot("next-edit-repeat");
    await tabThrough();
    expect(await window.documentText()).toBe(LOGS.replaceAll(/(save\(.)/g, "$1, 10"));
    await expectNoOffer();
  });

  test("a missing import is offered, and the cursor comes back afterwards", async (context) => {
    const { window, drawn, acceptAndType } = await editing(context, "order.ts");
    // A server that earlier tests started has not seen this project's tsconfig.json, and so knows of no other file.
    await window.execute("typescript.restartTsServer");
    await window.typeAtEnd("priceOf(count);");
    await expect.poll(drawn).toContain("import { priceOf }");
    await window.screenshot("next-edit-import");
    await window.press("Tab");
    await acceptAndType(/import/, " // here");
    await expect
      .poll(window.documentText)
      .toBe(`import { priceOf } from "./prices";\n\n${files["order.ts"]}priceOf(count); // here!`);
  });

  test("keys that follow an accepted edit go after it, however busy the extension host is", async (context) => {
    const { window, drawn, retype, acceptAndType } = await editing(context, "keys.py");
    await retype(0, 6, "batch_size");
    await expect.poll(drawn).toContain("Tab to go");
    await window.press("Tab");
    await acceptAndType(/return\sbatch_size/, " # here");
    await expect.poll(window.documentText).toContain("return batch_size # here!\n");
  });

  test.for([
    ["goes to the edit", [0, 10], "def f(size # here):\n    evaluate = 1\n    return bs\n"],
    ["accepts it from afar", [2, 8], "def f(size):\n    evaluate = 1\n    retu # herern bs\n"],
  ])("keys stay together if they overtake the Tab that %s", async ([, cursor, wanted], context) => {
    const { window, workbench, drawn, goTo, retype } = await editing(context, "keys.py");
    await retype(0, 6, "size");
    await expect.poll(drawn).toContain("size");
    await goTo(...cursor);
    await expect.poll(drawn).toContain(cursor[0] === 0 ? "Tab to go" : "Tab to accept");
    const signal = join(workbench.folder, randomUUID());
    const blockUntil = (_, path) =>
      void setImmediate(() => {
        while (!process.getBuiltinModule("fs").existsSync(path))
          Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
      });
    await window.inHost(blockUntil, signal);
    await window.press("Tab");
    await window.page.keyboard.type(" #");
    writeFileSync(signal, "");
    await expect.poll(window.documentText).toContain(" #");
    await window.execute("noop");
    await window.page.keyboard.type(" here");
    await expect.poll(window.documentText).toBe(wanted);
  });

  test("a member follows by the editor's references", async (context) => {
    const { window, goTo, tabThrough } = await editing(context, "members.ts");
    const countOf = ({ commands, Position, window }, command) =>
      commands
        .executeCommand(command, window.activeTextEditor.document.uri, new Position(1, 2))
        .then((found) => found?.length);
    await expect.poll(() => window.inHost(countOf, "vscode.executeDefinitionProvider")).toBe(1);
    await goTo(1, 2);
    await window.press("Control+Shift+ArrowRight");
    // The extension asks these two once the cursor rests. The server answers in order, however long it takes.
    await window.inHost(() => new Promise((resolve) => setTimeout(resolve, 300)));
    expect(await window.inHost(countOf, "vscode.executeDefinitionProvider")).toBe(1);
    expect(await window.inHost(countOf, "vscode.executeDocumentHighlights")).toBe(2);
    await window.page.keyboard.type("size", { delay: 30 });
    await window.execute("hideSuggestWidget");
    await tabThrough();
    expect(await window.documentText()).toContain("other.bs + job.size;");
  });

  test("an offer is there again after a look at another file, or after a stray key is undone", async (context) => {
    const { window, drawn, retype } = await editing(context, "keys.py");
    await retype(0, 6, "size");
    await expect.poll(drawn).toContain("size");
    await window.goToFile("logs.js");
    await expect.poll(drawn).toBe("");
    await window.goToFile("keys.py");
    await expect.poll(drawn).toContain("size");
    await window.press("End", ";");
    await expect.poll(window.documentText).toContain(":;");
    await window.press("Control+Z");
    await expect.poll(window.documentText).not.toContain(":;");
    await expect.poll(drawn).toContain("size");
  });

  test("a model's edit of several lines is shown whole in a hover", async (context) => {
    const server = await MockTeamServer.start("llama-server", { moreMarkers: MARKERS.Sweep });
    const wanted = "def f(bs, n):\n    evaluate = 1\n    if n:\n        return 0\n    return bs\n";
    server.script = [wanted, "<|file_sep|>"];
    const { window, drawn, goTo } = await editing(context, "keys.py", {
      service: { "server.nextEditUrl": server.url },
    });
    await goTo(0, 8);
    await window.page.keyboard.insertText(", n");
    await window.execute("hideSuggestWidget");
    await expect.poll(drawn).toContain("Tab to go");
    await window.press("Tab");
    await window.page.locator(".monaco-hover", { hasText: /\+\s+return\s0/ }).waitFor();
    await window.screenshot("next-edit-hover");
    await window.press("Tab");
    await expect.poll(window.documentText).toBe(wanted);
  });

  test("Tab keeps its meaning with ghost text, the list, a snippet or a selection, and in the indentation", async (context) => {
    const server = Object.assign(await teamServer(), { script: [] });
    const { window, drawn, goTo, retype } = await editing(context, "keys.py", {
      service: { "server.completionUrl": server.url },
    });
    const tabGives = async (wanted) => {
      await expect.poll(drawn).toContain("size");
      await window.press("Tab");
      await expect.poll(window.documentText).toContain(wanted);
    };
    await retype(0, 6, "size");
    await goTo(1, 4);
    await expect.poll(drawn).toBe('"size"');
    await tabGives("\n        evaluate = 1");

    await window.press("Shift+Tab", "End");
    await window.execute("editor.action.insertSnippet", { snippet: " + g($1, $2)" });
    await expect.poll(drawn).toContain("size");
    await window.press("Tab", "7", "Escape", "End");
    await expect.poll(window.documentText).toContain("g(, 7)");

    await window.page.keyboard.type(" + evalu", { delay: 30 });
    await window.page.locator(".suggest-widget.visible").waitFor();
    await tabGives("+ evaluate");

    server.script = ["ghost\n"];
    await window.page.keyboard.type(" + ");
    await expect.poll(window.ghostText).toBe("ghost");
    server.script = [];
    await tabGives("+ ghost");

    await expect.poll(drawn).toContain("size");
    await window.press("Shift+ArrowUp", "Tab");
    await expect.poll(window.documentText).toMatch(/^ {4}def f[^]*return bs\n$/);
  });

  test("Escape dismisses it for good, and a snooze or a language's setting withdraws it", async (context) => {
    const { window, drawn, retype, expectNoOffer } = await editing(context, "train.py");
    await retype(77, 19, "count");
    await window.press("Control+End");
    await window.press("ArrowUp", "End");
    await expect.poll(drawn).toBe('"count" "Tab to accept"');
    await window.press("Escape");
    await window.page.keyboard.type(" # a");
    await expectNoOffer();

    await retype(77, 13, "rows");
    await expect.poll(drawn).toContain("rows");
    await window.runCommand("Pilotlight: Snooze");
    await window.clickRow("5 minutes");
    await expect.poll(drawn).toBe("");
    await window.execute("pilotlight.resume");

    await retype(0, 16, "size");
    await expect.poll(drawn).toMatch(/size|line 2/);
    await window.setUserSetting("[python]", { "pilotlight.nextEdit.enabled": false });
    await expect.poll(drawn).toBe("");
  });
});
