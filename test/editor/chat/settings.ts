import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { ChatPanel, savedChats } from "../../support/chat-panel";
import { openEditor } from "../../support/shared-editor";
import { teamServer, usingServer } from "../../support/shared-team-server";

const textAt = (path) => readFileSync(path, "utf8");
const jsonAt = (path) => JSON.parse(textAt(path));
const withValues = (path, values) => JSON.stringify({ ...jsonAt(path), ...values });
const change = (path, values) => writeFileSync(path, withValues(path, values));

async function withTwoSettingsFiles(context, more) {
  const server = await teamServer();
  const scene = { file: "shop.py", files: { "shop.py": "items = []\n" }, service: usingServer(server) };
  const editor = await openEditor(context, { ...scene, ...more });
  const { window, workbench, sandbox } = editor;
  const userFile = workbench.userSettings;
  // code-server can miss a change that another program makes to this file.
  const saveInEditor = async (text) => {
    await window.execute("workbench.action.openSettingsJson");
    await window.tab("settings.json").waitFor();
    await window.inHost(async ({ commands, Range, window }, text) => {
      await commands.executeCommand("workbench.action.files.revert");
      const editor = window.activeTextEditor;
      await editor.edit((builder) => builder.replace(new Range(0, 0, editor.document.lineCount, 0), text));
      await commands.executeCommand("workbench.action.files.save");
    }, text);
    await expect.poll(() => textAt(userFile)).toBe(text);
    await window.goToFile("shop.py");
  };
  return { ...editor, server, userFile, sharedFile: sandbox.home.settings, saveInEditor };
}

describe("the editor's settings and Pilotlight's own", () => {
  test("a language that is off in the editor's is turned on, and off in the shared file", async (context) => {
    const { window, userFile, sharedFile, saveInEditor } = await withTwoSettingsFiles(context);
    await window.typeAtEnd("items.app");
    await expect.poll(window.status).toContain("Pilotlight: on the team server");
    change(sharedFile, { "completion.disabledLanguages": ["markdown"] });
    await expect.poll(() => jsonAt(userFile)["pilotlight.completion.disabledLanguages"]).toEqual(["markdown"]);
    await saveInEditor(withValues(userFile, { "[python]": { "pilotlight.completion.enabled": false } }));
    await expect.poll(window.status).toContain("Pilotlight: off");
    for (const [state, label] of [
      ["on", "on the team server"],
      ["off", "off"],
    ]) {
      await window.runCommand("Turn Suggestions On or Off for This Language");
      await window.notice(`${state} for python`).waitFor();
      await expect.poll(window.status).toContain(`Pilotlight: ${label}`);
    }
    expect(jsonAt(sharedFile)["completion.disabledLanguages"]).toEqual(["markdown", "python"]);
  });

  test("a slip in the editor's file, which loses the keys after it, removes nothing", async (context) => {
    const { window, userFile, sharedFile, saveInEditor } = await withTwoSettingsFiles(context);
    await saveInEditor(withValues(userFile, { "pilotlight.privacy.secretFiles": ["shop.py"] }));
    await expect.poll(window.status).toContain("secret file");
    const [sound, shared] = [userFile, sharedFile].map(textAt);
    await saveInEditor(sound.replace(',"pilotlight.', '},"pilotlight.'));
    await expect.poll(window.statusDetails).toMatch(/not valid JSON[^]*never sees this file/);
    expect(textAt(sharedFile)).toBe(shared);
    // The editor may miss this correction. Pilotlight looks again once the file has settled, and must remove nothing.
    writeFileSync(userFile, sound);
    await delay(5000);
    expect(textAt(sharedFile)).toBe(shared);
    expect(await window.statusDetails()).toContain("never sees this file");
  });
});

// One test, since loading a window again costs as much as several.
test("a reopened window has its snooze and its chat, and deals with what changed while it was closed", async (context) => {
  const editor = await withTwoSettingsFiles(context, { endsEditor: true });
  const { window: first, workbench, sandbox, server, userFile, sharedFile } = editor;
  const { page } = first;
  server.script = ["It makes an empty list:\n\n```python\n[]\n```"];
  const chat = await ChatPanel.openEmpty(first);
  await chat.ask("What does this do?");
  await chat.untilAnswered();
  const answer = await chat.lastText();
  await expect.poll(() => savedChats(sandbox)[0]?.messages.at(-1).text).toContain("empty list");
  const command = join(workbench.folder, ".local", "bin", "pilotlight");
  await first.execute("pilotlight.installShellCommand");
  await expect.poll(() => existsSync(command)).toBe(true);
  await first.runCommand("Pilotlight: Snooze Suggestions");
  await first.choose("15 minutes");
  await expect.poll(first.statusDetails).toContain("snoozed");
  await page.goto("about:blank");

  // As an update leaves it: naming a folder that has gone.
  const script = textAt(command);
  writeFileSync(command, script.replaceAll("/dist/", "-old/dist/"));
  // One address is cleared beside a bad value, and the other is changed on both sides.
  change(sharedFile, { "server.chatUrl": `${server.url}/v1` });
  const cleared = { "pilotlight.server.completionUrl": undefined, "pilotlight.server.chatUrl": undefined };
  change(userFile, { ...cleared, "pilotlight.engine.threads": "many" });

  const window = await workbench.driveWindow(() => page.goBack().then(() => page));
  await expect.poll(() => textAt(command)).toBe(script);
  await expect.poll(window.statusDetails).toMatch(/"engine.threads" is "many"[^]*snoozed/);
  await expect.poll(() => jsonAt(sharedFile)).not.toHaveProperty(["server.completionUrl"]);
  await window.notice("Both have changed").waitFor();
  await window.screenshot("settings-disagree");
  await window.answer("Both have changed", "Use the Editor's");
  await expect.poll(window.status).toBe("Pilotlight: error");
  expect(jsonAt(sharedFile)).not.toHaveProperty(["server.chatUrl"]);
  await expect.poll((await ChatPanel.open(window)).lastText).toBe(answer);
});
