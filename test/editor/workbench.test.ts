import { expect, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { starterSources } from "../../scripts/lib/starter";
import { vsixPath } from "../../scripts/paths";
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
  const hub = await mockHub(serveFolder(await starterSources()));
  await using sandbox = new Sandbox({ "engine.backend": "cpu", "engine.threads": 1 }, { HF_ENDPOINT: hub.url });
  await using workbench = await Workbench.start({ env: sandbox.env, vsix: vsixPath, files });
  const first = await workbench.openWindow("fibonacci.py");

  await expect.poll(first.status).toBe("Pilotlight: no model");
  await first.statusItem.click();
  await first.screenshot("menu");
  await first.choose("Download a Model");
  await first.choose("starter");
  await expect.poll(first.status, { timeout: 90_000 }).toBe("Pilotlight: asleep (released)");
  expect(await sandbox.status()).toMatchObject({ enginePid: null, model: { name: "starter" } });

  await first.typeAtEnd("return fib");
  await expect.poll(first.ghostText).toMatch(/^onacci\(n ?- ?1\) \+ fibonacci\(n ?- ?2\)$/);
  await expect.poll(first.status).toBe("Pilotlight: ready");
  await first.screenshot("ghost-text");
  // The editor's own list may be open over the word. The first Tab is then the list's.
  if (await first.page.locator(".suggest-widget.visible").count()) await first.page.keyboard.press("Tab");
  await expect.poll(first.ghostText).toMatch(/\+ fibonacci/);
  await first.page.keyboard.press("Tab");
  await expect.poll(first.ghostText).toBe("");
  expect(await first.text()).toMatch(/return fibonacci\(n ?- ?1\) \+ fibonacci\(n ?- ?2\)/);

  await first.openFile(".env");
  await sandbox.cli("sleep");
  await expect.poll(first.status).toBe("Pilotlight: asleep (evicted)");
  const { servicePid, enginePid } = await sandbox.status();
  await first.typeAtEnd("abc");
  await expect.poll(first.status).toBe("Pilotlight: secret file");
  expect(await sandbox.status()).toMatchObject({ tier: "evicted" });

  const second = await workbench.openWindow("imports.py");
  await second.typeAtEnd("if __name__ == '__ma");
  await expect.poll(second.ghostText).toMatch(/^in__/);
  expect(await sandbox.status()).toMatchObject({ servicePid, enginePid, tier: "resident" });

  sandbox.configure({ "engine.threads": "many" });
  await expect.poll(second.status).toBe("Pilotlight: error");
  expect(await second.statusDetails()).toMatch(/"engine.threads" is "many".*Set it to a whole number/s);
  await second.screenshot("error");
  sandbox.configure({ "engine.threads": 1 });
  await expect.poll(second.status).toBe("Pilotlight: ready");

  await sandbox.cli("stop");
  await expect.poll(second.status).toBe("Pilotlight: asleep");
  await second.typeAtEnd(":\nfor i in ra");
  await expect.poll(second.ghostText).toMatch(/^nge\(/);
  expect(await second.page.locator(".notification-toast").count()).toBe(0);

  const last = await sandbox.status();
  await workbench.killWindows();
  await expect.poll(() => [last.servicePid, last.enginePid].map(isAlive), { timeout: 30_000 }).toEqual([false, false]);
});
