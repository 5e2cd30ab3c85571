import { join } from "node:path";
import { expect, test } from "vitest";
import { gitIn, writeAll } from "../../support/git";
import { MARKER } from "../../support/secrets";
import { openEditor } from "../../support/shared-editor";
import { teamServer, usingServer } from "../../support/shared-team-server";

const files = { "a.py": "a = 1\n", "AGENTS.md": "Write in the imperative.\n" };

test("the commit message button fills its own repository's box, and loses nothing typed there", async (context) => {
  const server = await teamServer();
  const { window, workbench } = await openEditor(context, { file: "a.py", files, service: usingServer(server) });
  const { page } = window;
  const [shop, fresh] = ["shop", "fresh"].map((name) => join(workbench.project, name));
  const [inShop, inFresh] = [gitIn(shop), gitIn(fresh)];
  inFresh("init");
  writeAll(fresh, { "b.py": "b = 2\n" });
  await window.execute("git.openRepository", fresh);

  const boxOf = (folder) =>
    window.inHost(
      ({ extensions, Uri }, path) =>
        extensions.getExtension("vscode.git").exports.getAPI(1).getRepository(Uri.file(path)).inputBox.value,
      folder,
    );
  const click = async (name) => {
    const row = page.locator(".scm-view .scm-provider", { hasText: name }).last();
    await row.hover();
    await row.getByRole("button", { name: "Write Commit Message" }).click();
  };
  const lastRequest = () => server.to("/v1/chat/completions").at(-1);
  await window.execute("workbench.view.scm");
  const width = await window.setSideBarWidth(500);
  // With one repository, the button is in the view's own title.
  const title = page.locator(".pane-header", { hasText: "Changes" });
  await title.hover();
  await title.getByRole("button", { name: "Write Commit Message" }).click();
  await window.notice("Nothing is staged in fresh").waitFor();
  await window.clearNotices();

  inShop("init");
  inShop("commit", "--allow-empty", "-m", "shop: open the doors");
  inShop("config", "diff.external", "false");
  writeAll(shop, { ".env": `HOST=${MARKER}\n`, "yarn.lock": "pinned\n".repeat(200_000), "z.py": "total = 0\n" });
  await window.execute("git.openRepository", shop);

  // The palette takes the one with staged changes, which has no commit yet.
  inFresh("add", ".");
  server.script = ["```\nAdd b\n```"];
  await window.runCommand("Pilotlight: Write Commit Message");
  await expect.poll(() => boxOf(fresh)).toBe("Add b");

  inShop("add", "-f", ".");
  server.script = ['"shop: count the total"'];
  await click("shop");
  await expect.poll(() => boxOf(shop)).toBe("shop: count the total");
  await window.notice(".env is left out of the staged changes").waitFor();
  await window.screenshot("commit-message");
  const [system, question] = lastRequest().body.messages.map(({ content }) => content);
  expect(system).toContain("Write in the imperative.");
  for (const part of ["shop: open the doors", "+total = 0", "added yarn.lock (+200000 -0)"])
    expect(question).toContain(part);
  expect(question).not.toMatch(new RegExp(`pinned|${MARKER}`));
  await window.clearNotices();

  let finish;
  const lastEvents = 'data: {"choices":[{"delta":{},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n';
  server.script = ["Never shown"];
  server.endWith = (response) => (finish = () => response.end(lastEvents));
  await click("shop");
  await expect.poll(() => finish).toBeDefined();
  await window.answer("writing a commit message", "Cancel");
  await lastRequest().closed;

  finish = undefined;
  server.script = ["Add a second letter"];
  await click("fresh");
  await expect.poll(() => finish).toBeDefined();
  await page.locator(".scm-editor .view-lines", { hasText: /Add.b/ }).click();
  await window.press("Control+End");
  await page.keyboard.type(" by hand");
  await expect.poll(() => boxOf(fresh)).toBe("Add b by hand");
  finish();
  await expect.poll(() => boxOf(fresh)).toBe("Add b by hand\n\nAdd a second letter");
  expect(await boxOf(shop)).toBe("shop: count the total");
  for (const folder of [shop, fresh]) await window.execute("git.close", folder);
  await window.setSideBarWidth(width);
});
