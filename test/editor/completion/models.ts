import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import { describe, expect, test } from "vitest";
import { writeFiles } from "../../../scripts/lib/workbench";
import { cleanUser, installedModels } from "../../support/clean-user";
import { mockHub, Repository, sendRange } from "../../support/mock-hub";
import { modelPath } from "../../support/models";
import { openEditor } from "../../support/shared-editor";

const tinyModel = () => readFileSync(modelPath("dense"));

async function withNoModels(context, settings = {}) {
  const editor = await openEditor(context, {
    file: "a.py",
    files: { "a.py": "" },
    service: { "engine.threads": 1 },
    settings,
    // This name resolves nowhere, so the hub is reached through the editor's proxy setting or not at all.
    env: { HF_ENDPOINT: "http://hub.test" },
  });
  const { window, sandbox } = editor;
  for (const path of [sandbox.home.models, sandbox.home.library]) rmSync(path, { recursive: true, force: true });
  if (editor.isNew) await window.notice("Pilotlight found").waitFor();
  await window.clearNotices();
  await expect.poll(window.status).toBe("Pilotlight: no model");
  const run = async (title) => {
    // Only a few notifications fit on the screen.
    await window.clearNotices();
    await window.runCommand(`Pilotlight: ${title}`);
  };
  const hasRoles = (roles) => expect.poll(async () => (await sandbox.status()).roles).toMatchObject(roles);
  return { ...editor, page: window.page, user: cleanUser(), run, hasRoles };
}

describe("the model commands", () => {
  test("Set Up leads to the walkthrough and to other models, and a file's name makes no link", async (context) => {
    const { window, page, user, run } = await withNoModels(context);
    await run("Set Up");
    await window.answer("Pilotlight found", "Walkthrough");
    await page.getByText("One download, chosen for your graphics card.").first().waitFor();
    await window.screenshot("walkthrough");
    await window.statusItem.click();
    await window.screenshot("menu");
    await window.choose("Set Up");
    await window.answer("Pilotlight found", "Other Models…");
    await window.choose("A local GGUF file");
    await window.enter("Add a model", user.write("page [x](command:oops).gguf", "<html>"), "oops");
    await window.notice("is not a GGUF file").waitFor();
    expect(await window.notice("is not a GGUF file").locator(".notification-list-item-message a").count()).toBe(0);
  });

  test("local files are added, loaded, unloaded, chosen and forgotten", async (context) => {
    const { window, page, sandbox, user, run, hasRoles } = await withNoModels(context);
    await run("Add a Local Model File");
    await window.enter("Add a model", user.write("мой model.gguf", tinyModel()), "мой");
    await window.notice("мой model is ready, and in use for completion").waitFor();
    const second = user.write("many/nested/second.gguf", tinyModel());
    await run("Add a Folder of Models");
    await window.enter("Add every model", join(user.folder, "many/"), "nested");
    await window.answer("second is ready", "Use for Chat");
    await hasRoles({ completion: { model: { name: "мой model" } }, chat: { model: { name: "second" } } });

    await run("Load Model");
    await window.choose("second");
    await hasRoles({ completion: { tier: "released" }, chat: { tier: "resident" } });
    await run("Unload Model");
    await window.choose("second");
    await hasRoles({ chat: { tier: "released" } });
    await run("Choose the Chat Model");
    await window.choose("мой model");
    await hasRoles({ chat: { model: { name: "мой model" } } });

    await run("Remove a Model");
    await page.locator(".quick-input-list").getByText(second).waitFor();
    await window.screenshot("remove");
    await window.choose("second");
    await page.getByRole("button", { name: "Forget", exact: true }).click();
    await window.notice("Forgot second").waitFor();
    expect(await installedModels(sandbox)).toMatchObject([{ name: "мой model" }]);
    expect(existsSync(second)).toBe(true);
  });

  test("a download has the token and the proxy, and resumes; the model is chosen, shown and deleted", async (context) => {
    const repository = new Repository({
      "tiny-Q8_0.gguf": tinyModel(),
      "tiny-Q4_K_M.gguf": readFileSync(modelPath("hybrid")),
    });
    const proxy = await mockHub(repository.handle);
    const { window, page, sandbox, user, run, hasRoles } = await withNoModels(context, { "http.proxy": proxy.url });
    await sandbox.cli("models", "add", user.write("мой model.gguf", tinyModel()));
    await hasRoles({ completion: { model: { name: "мой model" } } });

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
    await run("Show Model Details");
    await window.choose("tiny-Q8_0");
    await expect.poll(window.text).toMatch(/qwen2.*dense state[^]*Used for +completion/);
    await window.screenshot("details");

    await run("Remove a Model");
    await window.choose("tiny-Q8_0");
    const confirmation = await page.locator(".monaco-dialog-box").innerText();
    expect(confirmation).toContain(join(sandbox.home.models, "hub/owner/repository/tiny-Q8_0.gguf"));
    expect(confirmation).toContain('"completion.model"');
    await window.screenshot("delete");
    await page.getByRole("button", { name: "Delete", exact: true }).click();
    await expect.poll(window.status).toBe("Pilotlight: no model");
    await window.notice("Deleted tiny-Q8_0").waitFor();
    expect(await installedModels(sandbox)).toMatchObject([{ name: "мой model" }]);
  });

  test("the service's log and the models' folder open", async (context) => {
    const { window, workbench, sandbox, run } = await withNoModels(context);
    writeFiles(sandbox.home.models, { "notes.txt": "" });
    await run("Show Service Log");
    await window.tab("service.log").waitFor();

    const opened = workbench.browser.waitForEvent("page");
    await run("Open Models Folder");
    await (await opened).getByRole("treeitem", { name: "notes.txt" }).waitFor();
  });
});
