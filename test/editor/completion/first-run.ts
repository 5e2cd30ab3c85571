import { expect, test } from "vitest";
import { starterSources } from "../../../scripts/lib/starter";
import { mockHub, serveFolder } from "../../support/mock-hub";
import { needStarter } from "../../support/needs";
import { openEditor } from "../../support/shared-editor";

test("a first run offers a model, fetches it only on a click, and completes with it", async (context) => {
  needStarter(context);
  const serveStarter = serveFolder(await starterSources());
  let requests = 0;
  const hub = await mockHub((request, response) => {
    requests++;
    return request.url.includes("SmolLM2") ? serveStarter(request, response) : response.writeHead(403).end();
  });
  const { window, sandbox } = await openEditor(context, {
    file: "fibonacci.py",
    files: { "fibonacci.py": "def fibonacci(n):\n    if n <= 1:\n        return n\n    " },
    service: { "engine.threads": 1 },
    env: { HF_ENDPOINT: hub.url },
    newEditor: true,
  });

  await expect.poll(window.status).toBe("Pilotlight: no model");
  expect(await window.notice("Pilotlight found").innerText()).toMatch(
    /no usable GPU.*GiB of memory.*qwen2.5-coder-0.5b \(506 MiB, Apache-2.0\).*also come from Continue/s,
  );
  await window.screenshot("first-run");
  expect(requests).toBe(0);
  await window.answer("Pilotlight found", "Download");
  await window.notice("HTTP 403").waitFor();
  await window.screenshot("refused");
  await window.answer("HTTP 403", "Get the Starter Model");
  await window.notice(/starter: \d+% of 259 MiB/).waitFor();
  await window.screenshot("download");
  await window.notice("starter is the completion model").waitFor();
  await expect.poll(window.status, { timeout: 90_000 }).toBe("Pilotlight: asleep");
  expect(await sandbox.status()).toMatchObject({ tier: "released", enginePid: null, model: { name: "starter" } });

  await window.typeAtEnd("return fib");
  await expect.poll(window.ghostText).toMatch(/^onacci\(n ?- ?1\) \+ fibonacci\(n ?- ?2\)$/);
  await expect.poll(window.status).toBe("Pilotlight: on the CPU");
  await window.screenshot("ghost-text");
  // The editor's own list may be open over the word. The first Tab is then the list's.
  if (await window.page.locator(".suggest-widget.visible").count()) await window.press("Tab");
  await expect.poll(window.ghostText).toMatch(/\+ fibonacci/);
  await window.press("Tab");
  await expect.poll(window.ghostText).toBe("");
  expect(await window.text()).toMatch(/return fibonacci\(n ?- ?1\) \+ fibonacci\(n ?- ?2\)/);
}, 300_000);
