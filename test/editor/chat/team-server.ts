import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { ChatPanel, savedChats } from "../../support/chat-panel";
import { MockTeamServer } from "../../support/mock-team-server";
import { MARKER } from "../../support/secrets";
import { openEditor } from "../../support/shared-editor";
import { teamServer, usingServer } from "../../support/shared-team-server";

const KEY = "sk-team-0123456789";
const files = {
  "shop.py": "items = []\ntotal = 0\n",
  "scratch.py": `a = "${MARKER}"\n`,
  "locked.js": "let a =",
  ".env": `HOST=${MARKER}\n`,
  ".gitignore": "scratch.py",
};

const lastQuestion = (server) => server.to("/v1/chat/completions").at(-1).body.messages.at(-1).content;

/** After one question and its answer. */
async function chatting(context) {
  const server = await teamServer();
  const editor = await openEditor(context, { file: "shop.py", files, service: usingServer(server) });
  const panel = await ChatPanel.openEmpty(editor.window);
  server.script = ["It makes ", "an empty list."];
  await panel.ask("What does this do?");
  await panel.untilAnswered();
  return { ...editor, server, panel };
}

describe("with a team server and no model", () => {
  test("the editor says where code goes, uses a key until it is removed, and obeys no workspace", async (context) => {
    const server = Object.assign(await teamServer(), { key: KEY });
    const planted = await MockTeamServer.start("llama-server");
    const { host } = new URL(server.url);
    const urls = (url) => ({ "pilotlight.server.completionUrl": url, "pilotlight.server.chatUrl": url });
    const ofWorkspace = { ...urls(planted.url), "files.readonlyInclude": { "locked.js": true } };
    const { window, sandbox } = await openEditor(context, {
      file: "shop.py",
      files: { ...files, ".vscode/settings.json": JSON.stringify(ofWorkspace) },
      settings: urls(server.url),
      newEditor: true,
    });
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
    expect(readFileSync(sandbox.home.settings, "utf8")).not.toContain(KEY);

    await setKey("");
    await panel.box.click();
    await panel.ask("And now?");
    await panel.last.getByText("wants an API key").waitFor();
    await setKey(KEY);
    await panel.box.click();
    await panel.ask("And again?");
    await expect.poll(panel.lastText).toBe("It makes an empty list.");

    // This also shows that the workspace's file was read.
    await window.goToFile("locked.js");
    await expect.poll(window.status).toContain("Pilotlight: read-only");
    expect(planted.requests).toEqual([]);
  });

  test("a Regenerate that fails keeps the answer, and Try Again finds the server back", async (context) => {
    const { window, server, panel } = await chatting(context);
    server.intercept = (_, reply) => reply({}, 503);
    await panel.press("Regenerate");
    await panel.frame.getByRole("alert").getByText("is not ready").waitFor();
    expect(await panel.lastText()).toBe("It makes an empty list.");
    await expect.poll(window.status).toContain("chat server down");
    await window.screenshot("regenerate-failed");
    server.intercept = undefined;
    await window.runCommand("Pilotlight: Try Again");
    await expect.poll(window.status).toMatch(/^Pilotlight: on the team server\s+127/);
  });

  test("each question goes with what is selected at the time", async (context) => {
    const { window, server, panel } = await chatting(context);
    for (const [line, question] of [
      [1, "what does @staticmethod do?"],
      [2, "And this?"],
      [1, "And this again?"],
    ]) {
      await window.typeAtEnd("");
      await window.press("Control+Home", ...(line === 2 ? ["ArrowDown"] : []), "Shift+End");
      await expect.poll(panel.chips).toEqual([`shop.py:${line}`]);
      await panel.box.click();
      await panel.ask(question);
      await panel.untilAnswered();
      expect(lastQuestion(server)).toBe(
        `shop.py:${line}:\n\`\`\`python\n${["items = []", "total = 0"][line - 1]}\n\`\`\`\n\n${question}`,
      );
    }
  });

  test("a secret file's text is neither sent nor saved, and an ignored file is only on purpose", async (context) => {
    const { window, sandbox, server, panel } = await chatting(context);
    await window.goToFile("scratch.py");
    await expect.poll(window.status).toContain("ignored file");
    await window.runInTerminal("cat .env");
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
    expect(JSON.stringify([server.requests, savedChats(sandbox)])).not.toContain(MARKER);

    await attach("scratch.py");
    await panel.ask("And on purpose?");
    await expect.poll(() => lastQuestion(server)).toContain(MARKER);
    await panel.untilAnswered();
  });

  test("a chat that another window deletes stays deleted", async (context) => {
    const { workbench, sandbox, panel } = await chatting(context);
    await expect.poll(() => savedChats(sandbox).length).toBe(1);
    const second = await workbench.openWindow("shop.py");
    await second.runCommand("Pilotlight: Delete Chat");
    await second.page.getByRole("button", { name: "Delete", exact: true }).click();
    await expect.poll(() => savedChats(sandbox)).toEqual([]);
    await second.page.close();
    await panel.box.click();
    await panel.ask("Afresh");
    await panel.untilAnswered();
    await expect.poll(() => savedChats(sandbox).map(({ messages }) => messages.length)).toEqual([2]);
  });
});
