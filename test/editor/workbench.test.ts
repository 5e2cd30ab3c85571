import { expect, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { starterSources } from "../../scripts/lib/starter";
import { vsixPath } from "../../scripts/paths";
import { cleanUser } from "../support/clean-user";
import { needStarter } from "../support/needs";
import { isAlive } from "../support/processes";
import { needWorkbench, Workbench } from "../support/workbench";
import { mockHub, serveFolder } from "../support/mock-hub";

const files = {
  "fibonacci.py": "def fibonacci(n):\n    if n <= 1:\n        return n\n    ",
  "imports.py": "import os\n",
  ".env": "TOKEN=",
};

// One story, because starting a workbench costs more than all its steps.
test("the installed extension: first model, ghost text, sleep, two windows, and a clean end", async (context) => {
  needStarter(context);
  needWorkbench(context);
  const serveStarter = serveFolder(await starterSources());
  let requests = 0;
  const hub = await mockHub((request, response) => {
    requests++;
    return request.url.includes("SmolLM2") ? serveStarter(request, response) : response.writeHead(403).end();
  });
  await using sandbox = new Sandbox({ "engine.threads": 1 }, { ...cleanUser().env, HF_ENDPOINT: hub.url });
  const otherExtension = { publisher: "Continue", name: "continue", displayName: "Continue" };
  await using workbench = await Workbench.start({ env: sandbox.env, vsix: vsixPath, files, otherExtension });
  const first = await workbench.openWindow("fibonacci.py");

  await expect.poll(first.status).toBe("Pilotlight: no model");
  expect(await first.notice("Pilotlight found").innerText()).toMatch(
    /no usable GPU.*GiB of memory.*qwen2.5-coder-0.5b \(506 MiB, Apache-2.0\).*also come from Continue/s,
  );
  await first.screenshot("first-run");
  expect(requests).toBe(0);
  await first.answer("Pilotlight found", "Download");
  await first.notice("HTTP 403").waitFor();
  await first.screenshot("refused");
  await first.answer("HTTP 403", "Get the Starter Model");
  await first.notice(/starter: \d+% of 259 MiB/).waitFor();
  await first.screenshot("download");
  await first.notice("starter is the completion model").waitFor();
  await expect.poll(first.status, { timeout: 90_000 }).toBe("Pilotlight: asleep");
  expect(await sandbox.status()).toMatchObject({ tier: "released", enginePid: null, model: { name: "starter" } });

  await first.typeAtEnd("return fib");
  await expect.poll(first.ghostText).toMatch(/^onacci\(n ?- ?1\) \+ fibonacci\(n ?- ?2\)$/);
  await expect.poll(first.status).toBe("Pilotlight: on the CPU");
  await first.screenshot("ghost-text");
  // The editor's own list may be open over the word. The first Tab is then the list's.
  if (await first.page.locator(".suggest-widget.visible").count()) await first.page.keyboard.press("Tab");
  await expect.poll(first.ghostText).toMatch(/\+ fibonacci/);
  await first.page.keyboard.press("Tab");
  await expect.poll(first.ghostText).toBe("");
  expect(await first.text()).toMatch(/return fibonacci\(n ?- ?1\) \+ fibonacci\(n ?- ?2\)/);

  await first.openFile(".env");
  await expect.poll(first.status).toBe("Pilotlight: secret file");
  await sandbox.cli("sleep");
  await expect.poll(first.statusDetails).toContain("starter is asleep");
  const { servicePid, enginePid } = await sandbox.status();
  await first.typeAtEnd("abc");
  await first.runCommand("Why No Suggestion Here?");
  await first.notice("never sees this file").waitFor();
  expect(await sandbox.status()).toMatchObject({ tier: "evicted" });

  const second = await workbench.openWindow("imports.py");
  await second.typeAtEnd("if __name__ == '__ma");
  await expect.poll(second.ghostText).toMatch(/^in__/);
  expect(await sandbox.status()).toMatchObject({ servicePid, enginePid, tier: "resident" });

  sandbox.configure({ "engine.threads": "many" });
  await expect.poll(second.status).toBe("Pilotlight: error");
  expect(await second.statusDetails()).toMatch(/"engine.threads" is "many".*Set it to a whole number/s);
  await second.screenshot("error");
  sandbox.configure({ "engine.threads": 1, "completion.minConfidence": 0 });
  await expect.poll(second.status).toBe("Pilotlight: on the CPU");

  const leaveRequestUnanswered = async (text) => {
    await second.typeAtEnd(text);
    await expect.poll(second.ghostText).toMatch(/^\(/);
    await second.page.keyboard.press("Escape");
    await second.page.keyboard.press("Escape");
    const running = await sandbox.status();
    process.kill(running.enginePid, "SIGSTOP");
    context.onTestFinished(() => void (isAlive(running.enginePid) && process.kill(running.enginePid, "SIGKILL")));
    await second.page.keyboard.type(" ");
    await expect.poll(second.statusDetails).toContain("Working on a suggestion");
    return running;
  };
  process.kill((await leaveRequestUnanswered(":\nfor i in range")).servicePid, "SIGKILL");
  await expect.poll(second.status).toBe("Pilotlight: error");

  // Unlike a crash, a stop is no fault. One key starts the service again, and is answered.
  await second.page.keyboard.press("Backspace");
  await leaveRequestUnanswered("(3):\nfor j in range");
  await sandbox.cli("stop");
  await expect.poll(second.status).toBe("Pilotlight: asleep");
  expect(await second.ghostText()).toBe("");
  await second.page.keyboard.type("(");
  await expect.poll(second.ghostText).not.toBe("");
  expect(await second.page.locator(".notification-toast").count()).toBe(0);

  const last = await sandbox.status();
  await workbench.killWindows();
  await expect.poll(() => [last.servicePid, last.enginePid].map(isAlive), { timeout: 30_000 }).toEqual([false, false]);
}, 300_000);
