import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { vsixPath } from "../../scripts/paths";
import { ChatPanel } from "../support/chat-panel";
import { cleanUser } from "../support/clean-user";
import { MockTeamServer } from "../support/mock-team-server";
import { MARKER } from "../support/secrets";
import { needWorkbench, Workbench } from "../support/workbench";

const KEY = "sk-team-0123456789";
/** So that an ignored file can be found, and settings can be typed in as they are. */
const EDITOR_SETTINGS = {
  "search.useIgnoreFiles": false,
  "workbench.editor.useModal": "off",
  ...Object.fromEntries(["ClosingBrackets", "ClosingQuotes", "Surround"].map((aid) => [`editor.auto${aid}`, "never"])),
};

// One story, because starting a workbench costs more than all its steps.
test("with a team server and no model: where code goes, a key, what chat keeps and withholds, and settings", async (context) => {
  needWorkbench(context);
  const server = await MockTeamServer.start("llama-server", { key: KEY });
  const planted = await MockTeamServer.start("llama-server");
  const { host } = new URL(server.url);
  const urls = (url) => ({ "pilotlight.server.completionUrl": url, "pilotlight.server.chatUrl": url });
  const files = {
    ...{ "shop.py": "items = []\ntotal = 0\n", "scratch.py": `a = "${MARKER}"\n`, "locked.js": "let a =" },
    ...{ ".env": `HOST=${MARKER}\n`, ".gitignore": "scratch.py" },
    ".vscode/settings.json": JSON.stringify({ ...urls(planted.url), "files.readonlyInclude": { "locked.js": true } }),
  };
  await using sandbox = new Sandbox({}, cleanUser().env);
  await using workbench = await Workbench.start({
    env: sandbox.env,
    vsix: vsixPath,
    files,
    settings: { ...urls(server.url), ...EDITOR_SETTINGS },
  });
  const window = await workbench.openWindow("shop.py");
  const setKey = async (key) => {
    await window.runCommand("Pilotlight: Set Team Server Key");
    await window.enter(`API key for ${server.url}`, key);
    await window.notice(key ? "is saved" : "is removed").waitFor();
  };

  await expect.poll(window.status).toMatch(new RegExp(`^Pilotlight: server not tried yet\\s+${host}$`));
  expect(await window.statusDetails()).toContain(`Code is sent as you type to ${server.url}`);
  expect(server.requests).toEqual([]);
  await window.typeAtEnd("items.");
  await expect.poll(window.status).toContain("server key refused");
  expect(await window.statusDetails()).toContain("wants an API key");

  await setKey(KEY);
  await window.typeAtEnd("app");
  await expect.poll(window.ghostText).toBe("end(item)");
  expect(await window.notice("recommends").count()).toBe(0);

  server.script = ["It makes ", "an empty list."];
  const panel = await ChatPanel.open(window);
  await panel.frame.getByText(`Questions and attached code are sent to ${host}.`).waitFor();
  expect(await panel.frame.getByText(/stays on this machine|needs a model/).count()).toBe(0);
  await panel.ask("What does this do?");
  await expect.poll(panel.lastText).toBe("It makes an empty list.");
  await window.screenshot("team-server");

  await checkChatKeepsThings({ window, panel, server });
  await checkNothingLeaks({ window, panel, server, sandbox });
  await window.goToFile("shop.py");
  await setKey("");
  await panel.box.click();
  await panel.ask("And now?");
  await panel.last.getByText("wants an API key").waitFor();
  expect(readFileSync(sandbox.home.settings, "utf8")).not.toContain(KEY);
  expect(planted.requests).toEqual([]);

  await setKey(KEY);
  await checkDeletedChatStaysDeleted({ workbench, panel, sandbox });
  await checkSettings({ workbench, window, server, sandbox });
}, 300_000);

const lastQuestion = (server) => server.to("/v1/chat/completions").at(-1).body.messages.at(-1).content;
const chatFiles = (sandbox) =>
  globSync("*/*.json", { cwd: sandbox.home.chats, absolute: true }).map((path) => readFileSync(path, "utf8"));

async function checkChatKeepsThings({ window, panel, server }) {
  server.intercept = (_, reply) => reply({}, 503);
  await panel.press("Regenerate");
  await panel.frame.getByRole("alert").getByText("is not ready").waitFor();
  expect(await panel.lastText()).toBe("It makes an empty list.");
  await expect.poll(window.status).toContain("chat server down");
  await window.screenshot("regenerate-failed");
  server.intercept = undefined;
  await window.runCommand("Pilotlight: Try Again");
  await expect.poll(window.status).toMatch(/^Pilotlight: on the team server\s+127/);

  for (const [line, question] of [
    [1, "what does @staticmethod do?"],
    [2, "And this?"],
    [1, "And this again?"],
  ]) {
    await window.typeAtEnd("");
    for (const key of ["Control+Home", ...(line === 2 ? ["ArrowDown"] : []), "Shift+End"])
      await window.page.keyboard.press(key);
    await expect.poll(panel.chips).toEqual([`shop.py:${line}`]);
    await panel.box.click();
    await panel.ask(question);
    await panel.untilAnswered();
    expect(lastQuestion(server)).toBe(
      `shop.py:${line}:\n\`\`\`python\n${["items = []", "total = 0"][line - 1]}\n\`\`\`\n\n${question}`,
    );
  }
}

async function checkNothingLeaks({ window, panel, server, sandbox }) {
  const { page } = window;
  await window.goToFile("scratch.py");
  await expect.poll(window.status).toContain("ignored file");
  await window.runCommand("Terminal: Create New Terminal");
  await page.locator(".terminal-wrapper.active .terminal-command-decoration").first().waitFor();
  await page.keyboard.type("sleep 1; cat .env\n");
  await page.locator(".terminal-command-decoration.codicon-terminal-decoration-success").waitFor();
  await window.runCommand("View: Toggle Terminal");
  const attach = async (what) => {
    await panel.button("Attach Context").click();
    await window.choose(what);
    await panel.untilFocused();
  };
  await attach("Last terminal command");
  await panel.ask("Why?");
  await panel.frame.getByText("Last terminal command is not sent, because the command names .env").waitFor();
  await panel.untilAnswered();
  await window.screenshot("withheld");
  expect(JSON.stringify([server.requests, chatFiles(sandbox)])).not.toContain(MARKER);

  await attach("scratch.py");
  await panel.ask("And on purpose?");
  await expect.poll(() => lastQuestion(server)).toContain(MARKER);
}

async function checkDeletedChatStaysDeleted({ workbench, panel, sandbox }) {
  const second = await workbench.openWindow("shop.py");
  await second.runCommand("Pilotlight: Delete Chat");
  await second.page.getByRole("button", { name: "Delete", exact: true }).click();
  await expect.poll(() => chatFiles(sandbox)).toEqual([]);
  await second.page.close();
  await panel.box.click();
  await panel.ask("Afresh");
  await panel.untilAnswered();
  expect(chatFiles(sandbox).map((text) => JSON.parse(text).messages.length)).toEqual([2]);
}

async function checkSettings({ workbench, window, server, sandbox }) {
  const userFile = join(workbench.folder, "data", "User", "settings.json");
  const jsonAt = (path) => JSON.parse(readFileSync(path, "utf8"));
  const change = (path, values) => writeFileSync(path, JSON.stringify({ ...jsonAt(path), ...values }));
  // code-server can miss a change that another program makes to this file.
  const saveInEditor = async (text) => {
    await window.runCommand("Preferences: Open User Settings (JSON)");
    await window.page.locator(".tab.active", { hasText: "settings.json" }).waitFor();
    await window.typeAtEnd("");
    await window.page.keyboard.press("Control+A");
    await window.page.keyboard.insertText(text);
    await window.page.keyboard.press("Control+S");
    await expect.poll(() => readFileSync(userFile, "utf8")).toBe(text);
    await window.goToFile("shop.py");
  };
  const withUser = (values) => JSON.stringify({ ...jsonAt(userFile), ...values });

  await window.goToFile("locked.js");
  await expect.poll(window.status).toContain("Pilotlight: read-only");
  await window.goToFile("shop.py");
  change(sandbox.home.settings, { "completion.disabledLanguages": ["markdown"] });
  await expect.poll(() => jsonAt(userFile)["pilotlight.completion.disabledLanguages"]).toEqual(["markdown"]);
  await saveInEditor(withUser({ "[python]": { "pilotlight.completion.enabled": false } }));
  await expect.poll(window.status).toContain("Pilotlight: off");
  for (const [state, label] of [
    ["on", "on the team server"],
    ["off", "off"],
  ]) {
    await window.runCommand("Turn Suggestions On or Off for This Language");
    await window.notice(`${state} for python`).waitFor();
    await expect.poll(window.status).toContain(`Pilotlight: ${label}`);
  }
  expect(jsonAt(sandbox.home.settings)["completion.disabledLanguages"]).toEqual(["markdown", "python"]);

  // A slip in the editor's own file loses the keys after it.
  await saveInEditor(withUser({ "pilotlight.privacy.secretFiles": ["shop.py"] }));
  await expect.poll(window.status).toContain("secret file");
  const [sound, shared] = [userFile, sandbox.home.settings].map((path) => readFileSync(path, "utf8"));
  await saveInEditor(sound.replace(',"pilotlight.', '},"pilotlight.'));
  await expect.poll(window.statusDetails).toMatch(/not valid JSON[^]*never sees this file/);
  expect(readFileSync(sandbox.home.settings, "utf8")).toBe(shared);
  // The editor may miss this correction. Pilotlight looks again once the file has settled, and must remove nothing.
  writeFileSync(userFile, sound);
  await delay(5000);
  expect(readFileSync(sandbox.home.settings, "utf8")).toBe(shared);
  expect(await window.statusDetails()).toContain("never sees this file");

  await window.runCommand("Pilotlight: Snooze Suggestions");
  await window.choose("15 minutes");
  await expect.poll(window.statusDetails).toContain("snoozed");
  await window.page.goto("about:blank");

  // While the editor is closed: one address is cleared beside a bad value, and the other is changed on both sides.
  change(sandbox.home.settings, { "server.chatUrl": `${server.url}/v1` });
  const cleared = { "pilotlight.server.completionUrl": undefined, "pilotlight.server.chatUrl": undefined };
  change(userFile, { ...cleared, "pilotlight.engine.threads": "many" });
  await window.page.goBack();
  await expect.poll(window.statusDetails).toMatch(/"engine.threads" is "many"[^]*snoozed/);
  await expect.poll(() => jsonAt(sandbox.home.settings)).not.toHaveProperty(["server.completionUrl"]);
  await window.notice("Both have changed").waitFor();
  await window.screenshot("settings-disagree");
  await window.answer("Both have changed", "Use the Editor's");
  await expect.poll(window.status).toBe("Pilotlight: error");
  expect(jsonAt(sandbox.home.settings)).not.toHaveProperty(["server.chatUrl"]);
}
