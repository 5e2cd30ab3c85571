import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { describe, expect, test } from "vitest";
import { onCpu } from "../../support/models";
import { openEditor } from "../../support/shared-editor";

describe("serving", () => {
  test("offers a free port if the usual one is taken, copies its key, and stops", async (context) => {
    // If this fails, something else has the port, which does as well.
    const squatter = createServer().listen(8012, "127.0.0.1");
    context.onTestFinished(() => void squatter.close());
    await once(squatter, "listening").catch(() => undefined);
    const { window, sandbox } = await openEditor(context, {
      file: "a.py",
      files: { "a.py": "y = 1\n" },
      service: onCpu(),
    });
    await window.page.context().grantPermissions(["clipboard-read", "clipboard-write"]);

    await window.runCommand("Pilotlight: Serve Models");
    await window.answer("Port 8012 is in use", "Use a Free Port");
    const [url] = /http:\S+\/v1/.exec(await window.notice("Serving your models").innerText());
    await window.screenshot("serving");
    await window.answer("Serving your models", "Copy Key");
    const key = readFileSync(sandbox.home.serveKey, "utf8").trim();
    await expect.poll(() => window.inHost(({ env }) => env.clipboard.readText())).toBe(key);

    const request = { method: "POST", headers: { authorization: `Bearer ${key}` } };
    const ask = () => fetch(`${url}/completions`, { ...request, body: '{"prompt": "x", "max_tokens": 1}' });
    expect(await (await ask()).json()).toMatchObject({ model: "dense-short", usage: { prompt_tokens: 1 } });
    const input_extra = ["a.py", "elsewhere.py"].map((filename) => ({ filename, text: "y = 1\n" }));
    const body = JSON.stringify({ input_prefix: "x = ", input_suffix: "", input_extra });
    expect(await (await fetch(`${url}/infill`, { ...request, body })).json()).toMatchObject({ quotes_left_out: 1 });
    await window.runCommand("Pilotlight: Stop Serving Models");
    await expect.poll(() => ask().catch(({ cause }) => cause.code)).toBe("ECONNREFUSED");
  });
});
