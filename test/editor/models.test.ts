import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { vsixPath } from "../../scripts/paths";
import { cleanUser, installedModels } from "../support/clean-user";
import { mockHub, Repository, sendRange } from "../support/mock-hub";
import { modelPath } from "../support/models";
import { needWorkbench, Workbench } from "../support/workbench";

test("every model command works from the palette", async (context) => {
  needWorkbench(context);
  const model = readFileSync(modelPath("dense"));
  const user = cleanUser();
  const repository = new Repository({ "tiny-Q8_0.gguf": model, "tiny-Q4_K_M.gguf": readFileSync(modelPath("hybrid")) });
  // The hub's name resolves nowhere, so it is reached through the editor's proxy setting or not at all.
  const proxy = await mockHub(repository.handle);
  await using sandbox = new Sandbox({ "engine.threads": 1 }, { ...user.env, HF_ENDPOINT: "http://hub.test" });
  const settings = { "http.proxy": proxy.url };
  await using workbench = await Workbench.start({ env: sandbox.env, vsix: vsixPath, files: { "a.py": "" }, settings });
  const window = await workbench.openWindow("a.py");
  const { page } = window;
  const run = async (title) => {
    // Only a few notifications fit on the screen.
    await window.runCommand("Notifications: Clear All Notifications");
    await window.runCommand(`Pilotlight: ${title}`);
  };
  const hasRoles = (roles) => expect.poll(async () => (await sandbox.status()).roles).toMatchObject(roles);

  await window.answer("Pilotlight found", "Walkthrough");
  await page.getByText("One download, chosen for your graphics card.").first().waitFor();
  await window.screenshot("walkthrough");
  await window.statusItem.click();
  await window.screenshot("menu");
  await window.choose("Set Up");
  await window.answer("Pilotlight found", "Other Models…");
  await window.choose("A local GGUF file");
  await window.enter("Add a model", user.write("page [x](command:oops).gguf", "<html>"), "oops");
  expect(await window.notice("is not a GGUF file").locator(".notification-list-item-message a").count()).toBe(0);

  await run("Add a Local Model File");
  await window.enter("Add a model", user.write("мой model.gguf", model), "мой");
  await window.notice("мой model is ready, and in use for completion").waitFor();
  user.write("many/nested/second.gguf", model);
  await run("Add a Folder of Models");
  await window.enter("Add every model", join(user.folder, "many/"), "nested");
  await window.answer("second is ready", "Use for Chat");
  await hasRoles({ completion: { model: { name: "мой model" } }, chat: { model: { name: "second" } } });

  await run("Set Hugging Face Token");
  await window.enter("Hugging Face token", "hf_secret");
  repository.send = (...args) => sendRange(...args, { limit: 1 << 21 });
  await run("Download a Model");
  await page.getByText("qwen2.5-coder-0.5b").first().waitFor();
  await window.screenshot("catalogue");
  await window.choose("Another Hugging Face repository");
  await window.enter("Download from", "https://huggingface.co/owner/repository");
  await page.getByText("fits in memory").first().waitFor();
  await window.screenshot("quantisations");
  await window.choose("Q8_0");
  await expect.poll(() => repository.downloads).toMatchObject([{ authorization: "Bearer hf_secret" }]);
  const storedSizes = () =>
    globSync("**", { cwd: sandbox.home.models, absolute: true, dot: true }).map((path) => statSync(path).size);
  await expect.poll(storedSizes).toContain(1 << 21);
  await window.answer(/\d+% of/, "Cancel");
  await window.notice("is paused").waitFor();
  repository.send = (_bytes, _request, response) => response.writeHead(503, { "retry-after": 600 }).end();
  await run("Download a Model");
  await window.choose("downloaded so far");
  await window.notice("HTTP 503").waitFor();
  await window.screenshot("try-again");
  repository.send = sendRange;
  await window.answer("HTTP 503", "Try Again");
  await window.notice("tiny-Q8_0 is ready").waitFor();
  expect(repository.downloads.at(-1).range).toBe(`bytes=${1 << 21}-`);

  await run("Choose the Completion Model");
  await page.getByText("on this machine", { exact: true }).first().waitFor();
  await window.screenshot("choose");
  await window.choose("tiny-Q8_0");
  await hasRoles({ completion: { model: { name: "tiny-Q8_0" } } });
  await run("Load Model");
  await window.choose("second");
  await hasRoles({ completion: { tier: "released" }, chat: { tier: "resident" } });
  await run("Unload Model");
  await window.choose("second");
  await hasRoles({ chat: { tier: "released" } });
  await run("Choose the Chat Model");
  await window.choose("мой model");
  await hasRoles({ chat: { model: { name: "мой model" } } });

  await run("Show Model Details");
  await window.choose("tiny-Q8_0");
  await expect.poll(window.text).toMatch(/qwen2.*dense state[^]*Used for +completion/);
  await window.screenshot("details");

  await run("Remove a Model");
  await page.locator(".quick-input-list").getByText(join(user.folder, "many/nested/second.gguf")).waitFor();
  await window.screenshot("remove");
  await window.choose("second");
  await page.getByRole("button", { name: "Forget", exact: true }).click();
  await window.notice("Forgot second").waitFor();
  await run("Remove a Model");
  await window.choose("tiny-Q8_0");
  const confirmation = await page.locator(".monaco-dialog-box").innerText();
  expect(confirmation).toContain(join(sandbox.home.models, "hub/owner/repository/tiny-Q8_0.gguf"));
  expect(confirmation).toContain('"completion.model"');
  await window.screenshot("delete");
  await page.getByRole("button", { name: "Delete", exact: true }).click();
  await expect.poll(window.status).toBe("Pilotlight: no model");
  expect(await installedModels(sandbox)).toMatchObject([{ name: "мой model" }]);
  expect(existsSync(join(user.folder, "many/nested/second.gguf"))).toBe(true);

  await run("Show Service Log");
  await page.locator(".tab.active", { hasText: "service.log" }).waitFor();
  await run("Snooze Suggestions");
  await window.choose("5 minutes");
  await run("Wake");

  const opened = workbench.browser.waitForEvent("page");
  await run("Open Models Folder");
  await (await opened).getByRole("treeitem", { name: "store.json" }).waitFor();
});
