import { describe, expect, test } from "vitest";
import { modelPath } from "../../support/models";
import { needStarter } from "../../support/needs";
import { isAlive } from "../../support/processes";
import { openEditor } from "../../support/shared-editor";

const files = { "main.py": "import os\nif __name__ == '__main__':\n    ", ".env": "TOKEN=" };

async function withModelAwake(context) {
  needStarter(context);
  const service = { "completion.model": modelPath("starter"), "completion.minConfidence": 0, "engine.threads": 1 };
  const editor = await openEditor(context, { file: "main.py", files, service });
  await editor.window.execute("pilotlight.wake");
  await expect.poll(editor.window.status).toBe("Pilotlight: on the CPU");
  return editor;
}

describe("the status", () => {
  test("names a secret file, where typing wakes nothing", async (context) => {
    const { window, sandbox } = await withModelAwake(context);
    await window.goToFile(".env");
    await expect.poll(window.status).toBe("Pilotlight: secret file");
    await sandbox.cli("sleep");
    await expect.poll(window.statusDetails).toContain("starter is asleep");
    await window.typeAtEnd("abc");
    await window.runCommand("Why No Suggestion Here?");
    await window.notice("never sees this file").waitFor();
    expect(await sandbox.status()).toMatchObject({ tier: "evicted" });
  });

  test("follows Free GPU Now and Wake, and a snooze until it is ended", async (context) => {
    const { window, sandbox } = await withModelAwake(context);
    await window.execute("pilotlight.sleep");
    await expect.poll(window.status).toBe("Pilotlight: asleep");
    await window.runCommand("Pilotlight: Snooze Suggestions");
    await window.choose("5 minutes");
    await expect.poll(window.status).toBe("Pilotlight: snoozed");
    await window.runCommand("Pilotlight: Wake");
    await expect.poll(() => sandbox.status()).toMatchObject({ tier: "resident" });
    await window.execute("pilotlight.resume");
    await expect.poll(window.status).toBe("Pilotlight: on the CPU");
  });

  test("shows a bad setting until it is corrected", async (context) => {
    const { window, sandbox } = await withModelAwake(context);
    sandbox.configure({ "engine.threads": "many" });
    await expect.poll(window.status).toBe("Pilotlight: error");
    expect(await window.statusDetails()).toMatch(/"engine.threads" is "many".*Set it to a whole number/s);
    await window.screenshot("error");
    sandbox.configure({ "engine.threads": 1 });
    await expect.poll(window.status).toBe("Pilotlight: on the CPU");
  });

  test("calls a crash in mid-request an error and a stop no fault, and a key recovers from each", async (context) => {
    const { window, sandbox } = await withModelAwake(context);
    const { keyboard } = window.page;
    const leaveRequestUnanswered = async (text) => {
      await window.typeAtEnd(text);
      await expect.poll(window.ghostText).toMatch(/^\(/);
      await window.press("Escape", "Escape");
      const running = await sandbox.status();
      process.kill(running.enginePid, "SIGSTOP");
      context.onTestFinished(() => void (isAlive(running.enginePid) && process.kill(running.enginePid, "SIGKILL")));
      await keyboard.type(" ");
      await expect.poll(window.statusDetails).toContain("Working on a suggestion");
      return running;
    };
    process.kill((await leaveRequestUnanswered("for i in range")).servicePid, "SIGKILL");
    await expect.poll(window.status).toBe("Pilotlight: error");

    await keyboard.press("Backspace");
    await leaveRequestUnanswered("(3):\nfor j in range");
    await sandbox.cli("stop");
    await expect.poll(window.status).toBe("Pilotlight: asleep");
    expect(await window.ghostText()).toBe("");
    await keyboard.type("(");
    await expect.poll(window.ghostText).not.toBe("");
    expect(await window.page.locator(".notification-toast").count()).toBe(0);
  });
});
