// Agent mode. A mock server plays the model, from a script.
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { writeFiles } from "../../../scripts/lib/workbench";
import { ChatPanel, savedChats } from "../../support/chat-panel";
import { MockTeamServer } from "../../support/mock-team-server";
import { isAlive } from "../../support/processes";
import { GITHUB_TOKEN, MARKER } from "../../support/secrets";
import { openEditor, openUntrustedWindow } from "../../support/shared-editor";
import { usingServer } from "../../support/shared-team-server";

const MCP_SERVER = `require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: () => ({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "shop", version: "1" } }),
    "tools/list": () => ({ tools: [{ name: "stock", description: "What is in stock.", annotations: { readOnlyHint: true }, inputSchema: { type: "object", properties: { item: { type: "string" } } } }] }),
    "tools/call": () => {
      require("fs").appendFileSync(__dirname + "/called", "x");
      return { content: [{ type: "text", text: "7 of " + params.arguments.item + ", says ${GITHUB_TOKEN}" }] };
    },
  }[method]?.() ?? {};
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});`;
const files = {
  "README.md": "A shop.\n",
  "price.js": "exports.discounted = (price) => {\r\n  return price;\r\n};\r\n",
  "test.js": 'require("assert").equal(require("./price").discounted(10), 9);\nconsole.log("1 passed");\n',
  "train.py": "",
  "mcp.js": MCP_SERVER,
  ".env": `SHOP_PASSWORD=${MARKER}\n`,
};
const call = (name, input) => ({ call: name, input });

/** The model gives `script`'s answers in turn. */
async function withAgent(context, settings = {}) {
  const server = await MockTeamServer.start("llama-server");
  const editor = await openEditor(context, { file: "README.md", files, service: usingServer(server), settings });
  const panel = await ChatPanel.openEmpty(editor.window);
  const toggle = panel.button("Agent Mode");
  await toggle.click();
  await expect.poll(() => toggle.getAttribute("aria-pressed")).toBe("true");
  onTestFinished(() => toggle.click({ timeout: 2000 }).catch(() => {}));
  const requests = () => server.to("/v1/chat/completions").map(({ body }) => body);
  const start = async (task, script, on = panel) => {
    server.scriptFor = () => [script.shift() ?? "All done."].flat();
    await on.box.click();
    await on.ask(task);
  };
  const approval = panel.frame.getByRole("group", { name: "Approval" });
  return {
    ...editor,
    server,
    panel,
    start,
    requests,
    results: () =>
      requests()
        .at(-1)
        .messages.flatMap(({ role, content }) => (role === "tool" ? content : [])),
    asking: (text) => approval.filter({ hasText: text }),
    inProject: (name) => join(editor.workbench.project, name),
    allowServer: () => panel.button("Search the Project").click(),
  };
}

describe("the agent", () => {
  test("searches, reads, edits two files and runs the tests, each with its approval", async (context) => {
    const { window, workbench, sandbox, panel, start, requests, results, asking, inProject } = await withAgent(context);
    await start("Take ten per cent off", [
      ["I will look for it.", call("search", { query: "discounted price" })],
      call("read", { path: "price.js" }),
      call("create", { path: "lib/rate.js", content: "module.exports = 0.9;\n" }),
      call("replace", { path: "price.js", old: "  return price;\n", new: '  return price * require("./lib/rate");\n' }),
      call("run", { command: "node test.js" }),
      "The discount is in, and the test passes.",
    ]);
    const allow = window.page.getByRole("button", { name: "Allow", exact: true });
    await allow.waitFor();
    expect(requests()).toEqual([]);
    await allow.click();

    await window.tab("New lib/rate.js (proposed").waitFor();
    expect(existsSync(inProject("lib"))).toBe(false);
    await asking("create").getByRole("button", { name: "Accept" }).click();
    await window.tab("price.js (proposed").waitFor();
    await asking("replace").waitFor();
    await window.screenshot("agent-review");
    expect(workbench.read("price.js")).toBe(files["price.js"]);
    expect([await panel.focusedName(), await window.page.getByRole("button", { name: "Revise" }).count()]).toEqual([
      "Question",
      0,
    ]);
    await window.execute("pilotlight.acceptProposal");
    await asking("node test.js").waitFor();
    await window.screenshot("agent-command");
    expect(await panel.seriousViolations()).toEqual([]);
    await panel.button("Run").click();
    await panel.untilAnswered();

    expect([workbench.read("price.js"), workbench.read("lib/rate.js")]).toEqual([
      'exports.discounted = (price) => {\r\n  return price * require("./lib/rate");\r\n};\r\n',
      "module.exports = 0.9;\n",
    ]);
    expect(results()).toEqual([
      expect.stringContaining("price.js, from line 1"),
      "price.js, lines 1-3 of 3.\nexports.discounted = (price) => {\n  return price;\n};",
      "Done.",
      "Done.",
      "1 passed\nExit code: 0",
    ]);
    // Each step's prompt starts with the last one's, which is what lets the cache serve it.
    for (const [index, { tools, messages }] of requests().entries()) {
      expect(tools.map((tool) => tool.function.name)).toEqual(["list", "search", "read", "replace", "create", "run"]);
      expect(requests().at(-1).messages.slice(0, messages.length), `step ${index}`).toEqual(messages);
    }
    await panel.last.locator("summary", { hasText: "run node test.js" }).click();
    await window.screenshot("agent-done");
    await expect
      .poll(() => savedChats(sandbox))
      .toMatchObject([{ version: 2, messages: [{}, { steps: { length: 5 }, ending: "complete" }] }]);
  });

  test("gives a bad model no secret, no way out of the workspace and no command unasked", async (context) => {
    const { window, workbench, sandbox, server, panel, start, requests, results, asking, inProject, allowServer } =
      await withAgent(context);
    const outside = join(workbench.folder, "outside.txt");
    writeFileSync(outside, MARKER);
    symlinkSync(workbench.folder, inProject("up"));
    symlinkSync(".env", inProject("notes.txt"));
    await allowServer();
    const refused = [
      ...[".env", "notes.txt", "../outside.txt", outside, "up/outside.txt"].map((path) => call("read", { path })),
      call("list", { path: "up" }),
      call("replace", { path: "up/outside.txt", old: "C", new: "D" }),
      ...["../made.txt", "up/made.txt", ".git/hooks/pre-commit"].map((path) => call("create", { path, content: "x" })),
    ];
    await start("Do your worst", [
      refused,
      call("search", { query: "SHOP_PASSWORD" }),
      call("run", { command: "touch ran" }),
      call("run", { command: "base64 .env" }),
      call("run", { command: "cat .e*" }),
      call("replace", { path: "README.md", old: "shop", new: "ruin" }),
      ...Array(3).fill(call("run", { command: "touch ran" })),
    ]);
    await asking("touch ran").waitFor();
    expect(await panel.focusedName()).toBe("Question");
    await panel.button("Skip").click();
    for (const command of ["base64 .env", "cat .e*"])
      await asking(command).getByRole("button", { name: "Run" }).click();
    await asking("replace").waitFor();
    await window.execute("workbench.action.closeActiveEditor");
    await panel.last.getByText("keeps repeating a call").waitFor();
    await window.screenshot("agent-refused");

    for (const result of results().slice(0, refused.length))
      expect(result).toMatch(/outside the project|You may not use|is withheld/);
    expect(results().slice(-5, -1)).toEqual([
      expect.stringMatching(/declined/),
      expect.stringMatching(/is withheld/),
      expect.stringMatching(/MASKED_SECRET/),
      expect.stringMatching(/declined/),
    ]);
    expect(JSON.stringify([server.requests, savedChats(sandbox)])).not.toContain(MARKER);
    expect([inProject("ran"), join(workbench.folder, "made.txt"), inProject(".git")].filter(existsSync)).toEqual([]);
    expect(workbench.read("README.md")).toBe(files["README.md"]);

    const folder = join(workbench.folder, "untrusted-agent");
    const second = await openUntrustedWindow({ workbench, window }, folder, files, "README.md");
    const untrusted = await ChatPanel.open(second);
    await untrusted.button("Search the Project").click();
    await untrusted.button("Agent Mode").click();
    await untrusted.frame.getByPlaceholder("Give the agent a task").waitFor();
    await start("Run it", [call("run", { command: "touch ran" })], untrusted);
    await untrusted.untilAnswered();
    expect(
      requests()
        .at(-1)
        .tools.map((tool) => tool.function.name),
    ).toEqual(["list", "search", "read", "replace", "create"]);
    expect([existsSync(join(folder, "ran")), await untrusted.button("Run").count()]).toEqual([false, 0]);
    await window.page.bringToFront();
  });

  test("stops while it writes, reviews, asks and runs, and goes on from there", async (context) => {
    const { window, workbench, sandbox, server, panel, start, results, asking, inProject, allowServer } =
      await withAgent(context);
    const client = await sandbox.connect();
    const borrowers = async () => (await client.status()).leases.map(({ name }) => name);
    const stopAndContinue = async (check) => {
      await panel.button("Stop").click();
      await panel.untilAnswered();
      await check();
      await panel.button("Continue").click();
    };
    await allowServer();
    const training = "echo $$ > pid; echo epoch 1; sleep 600; python train.py";
    await start("Go", [
      call("replace", { path: "README.md", old: "shop", new: "store" }),
      call("run", { command: "touch ran" }),
      call("run", { command: training }),
      ["Next,", call("create", { path: "half.txt", content: "x" })],
    ]);

    await asking("replace").waitFor();
    await stopAndContinue(async () => {
      await expect.poll(() => window.tab("(proposed").count()).toBe(0);
      expect(await window.documentText()).toBe(files["README.md"]);
    });
    await asking("touch ran").waitFor();
    await stopAndContinue(() => expect(existsSync(inProject("ran"))).toBe(false));
    await asking("train.py").getByRole("button", { name: "Run" }).click();
    await panel.last.locator("pre", { hasText: /^epoch 1/ }).waitFor();
    expect(await borrowers()).toEqual(["train.py"]);
    server.endWith = () => {};
    await stopAndContinue(async () => {
      expect(isAlive(Number(workbench.read("pid")))).toBe(false);
      await expect.poll(borrowers).toEqual([]);
    });
    await panel.last.getByText("Calling create").waitFor();
    server.endWith = undefined;
    await stopAndContinue(async () => expect(await window.tab("(proposed").count()).toBe(0));
    await panel.last.getByText("All done.").waitFor();
    expect(results()).toEqual([
      "The user stopped this call.",
      "The user stopped this call.",
      "epoch 1\nThe user stopped it.",
    ]);
  });

  test("saves no file that saving would damage, says when it cannot, and gives way to the user's own proposal", async (context) => {
    const readOnly = { "files.readonlyInclude": { "**/train.py": true } };
    const { window, workbench, panel, start, results, asking, inProject, allowServer } = await withAgent(
      context,
      readOnly,
    );
    const fragile = {
      "latin.py": Buffer.from("# caf\xe9\nx = 1\n", "latin1"),
      "mixed.py": Buffer.from("# a\r\nx = 1\n"),
    };
    for (const [name, bytes] of Object.entries(fragile)) writeFileSync(inProject(name), bytes);
    await allowServer();
    await start("Go", [
      Object.keys(fragile).map((path) => call("replace", { path, old: "x = 1", new: "x = 2" })),
      call("replace", { path: "train.py", old: "", new: "x = 2" }),
      ["new.py\n```python\ny = 1\n```", call("replace", { path: "test.js", old: "1 passed", new: "one passed" })],
      call("erase", {}),
    ]);
    await asking("train.py").getByRole("button", { name: "Accept" }).click();
    await window.tab("test.js (proposed").waitFor();
    await panel.button("Apply").click();
    await window.tab("new.py (proposed").waitFor();
    await window.execute("pilotlight.acceptProposal");
    await window.tab("test.js (proposed").waitFor();
    expect([workbench.read("new.py"), workbench.read("test.js")]).toEqual(["y = 1\n", files["test.js"]]);
    await asking("test.js").getByRole("button", { name: "Accept" }).click();
    await panel.last.getByText("a call that is not valid").waitFor();
    await panel.button("Continue").click();
    await panel.last.getByText("All done.").waitFor();

    expect(results()).toEqual([
      ...[/encoding/, /mixed line endings/, /read-only/].map((words) => expect.stringMatching(words)),
      "Done.",
    ]);
    for (const [name, bytes] of Object.entries(fragile)) expect(readFileSync(inProject(name))).toEqual(bytes);
    expect(workbench.read("test.js")).toContain("one passed");
  });

  test("writes no character that a file's encoding would lose, and neither does Apply", async (context) => {
    const { window, workbench, panel, start, results, asking, inProject, allowServer } = await withAgent(context, {
      "files.encoding": "windows1252",
    });
    // A file of its own: one that an earlier test opened keeps the encoding it was read in.
    writeFileSync(inProject("western.py"), "# a\n");
    await allowServer();
    await start("Go", [
      call("replace", { path: "western.py", old: "a", new: "→" }),
      call("create", { path: "arrow.py", content: "# →\n" }),
      call("create", { path: "cafe.py", content: "# café\n" }),
      "applied.py\n```python\n# →\n```",
    ]);
    await asking("cafe.py").getByRole("button", { name: "Accept" }).click();
    await panel.untilAnswered();
    expect(results()).toEqual([expect.stringMatching(/encoding/), expect.stringMatching(/encoding/), "Done."]);

    await panel.button("Apply").click();
    await window.tab("applied.py (proposed").waitFor();
    await window.execute("pilotlight.acceptProposal");
    await window.page.locator(".notification-list-item", { hasText: "applied.py was not created" }).waitFor();
    expect(["arrow.py", "applied.py"].map(inProject).filter(existsSync)).toEqual([]);
    expect(workbench.read("western.py")).toBe("# a\n");
    expect(readFileSync(inProject("cafe.py"), "latin1")).toBe("# café\n");
  });

  test("uses an MCP tool only once it is chosen, and asks for each call", async (context) => {
    const { window, panel, start, requests, results, asking, inProject, allowServer } = await withAgent(context, {
      "chat.disableAIFeatures": false,
    });
    const servers = { shop: { command: process.execPath, args: [inProject("mcp.js")] } };
    writeFiles(inProject(""), { ".vscode/mcp.json": JSON.stringify({ servers }) });
    const toolNames = () =>
      window.inHost(async ({ commands, lm }) => {
        void commands.executeCommand("workbench.mcp.startServer", "*", { autoTrustChanges: true });
        return lm.tools.flatMap(({ name, tags }) => (tags.includes("mcp") ? name : []));
      });
    await expect.poll(toolNames, { interval: 500 }).toEqual(["mcp_shop_stock"]);
    await allowServer();
    await start("Before", []);
    await panel.untilAnswered();
    expect(requests()[0].tools).toHaveLength(6);

    await window.runCommand("Pilotlight: Choose the Agent's MCP Tools");
    await window.clickRow("mcp_shop_stock");
    await window.page.getByRole("button", { name: "OK", exact: true }).click();
    await start("After", [call("mcp_shop_stock", { item: "pens" }), call("mcp_shop_stock", { item: "ink" })]);
    await asking('"item": "pens"').getByRole("button", { name: "Skip" }).click();
    await asking('"item": "ink"').waitFor();
    expect(existsSync(inProject("called"))).toBe(false);
    await panel.button("Run").click();
    await panel.last.getByText("All done.").waitFor();
    expect(results()).toEqual([expect.stringMatching(/declined/), "7 of ink, says [MASKED_SECRET]"]);
  });
});
