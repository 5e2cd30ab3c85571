import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { Policy } from "../../service/privacy/policy";
import { placeAt, requestAt } from "../support/cursor";

async function requestIn(marked, uri, patterns = []) {
  const exclusion = await new Policy(() => undefined).exclusionOf(placeAt(marked, uri).document, {
    "privacy.secretFiles": patterns,
  });
  return requestAt(marked, {}, { uri, exclusion });
}
const codeFor = async (uri, patterns) => (await requestIn("TOKEN=▮", uri, patterns)).code;

test.each([
  "file:///p/.env",
  "file:///p/.ENV.local",
  "file:///p/certs/server.PEM",
  "file:///p/x/../prod.env",
  "file:///p/a%0Ab/.env",
  "file:///p/a.key",
  "file:///p/a.p12",
  "file:///p/id_rsa",
  "file:///p/id_ed25519_sk",
  "file:///p/.npmrc",
  "file:///p/.netrc",
  "file:///home/u/.ssh/config",
  "file:///home/u/.aws/sso/cache.json",
  "file:///c%3A/Users/u/my%20app/.env",
  "vscode-remote://ssh-remote+box/srv/.env",
  "untitled:.env",
])("%s is secret", async (uri) => expect(await codeFor(uri)).toBe("secret-file"));

test.each(["file:///p/environment.py", "file:///p/keys.ts", "file:///p/a.keyboard", "untitled:Untitled-1"])(
  "%s is not secret",
  async (uri) => expect(await requestIn("x▮", uri)).toHaveProperty("excerpt"),
);

test("the user's patterns add to the built-in ones", async () => {
  const patterns = ["vault/", "*.secret", "config/prod.yml", "app/(admin)", "conf\\a.py"];
  for (const path of ["vault/a/b.txt", "x.Secret", "config/prod.yml", "app/(admin)/a.ts", "conf/a.py", ".env"]) {
    expect(await codeFor(`file:///p/${path}`, patterns), path).toBe("secret-file");
  }
  expect(await codeFor("file:///p/config/dev.yml", patterns)).toBeUndefined();
});

test("a link to a secret file is secret", async () => {
  const folder = mkdtempSync(join(tmpdir(), "pilotlight-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, ".env"), "");
  symlinkSync(".env", join(folder, "notes.txt"));
  expect(await codeFor(pathToFileURL(join(folder, "notes.txt")).href)).toBe("secret-file");
});

test("a private key makes any file secret, however far from the cursor", async () => {
  const header = ["-----BEGIN OPENSSH", "PRIVATE KEY-----"].join(" ");
  expect(await requestIn(`${header}\n${"AAAA\n".repeat(9000)}▮`)).toMatchObject({
    reason: expect.stringMatching(/private key/),
  });
});

test("a huge line is declined, and so is everything when completion is off", () => {
  expect(requestAt(`${"a;".repeat(1e6)}▮`).code).toBe("too-large");
  expect(requestAt("x▮", { "completion.enabled": false }).code).toBe("disabled");
});

test("a selection reads as gone, but still counts against its file", () => {
  const selecting = (marked, line, character) => requestAt(marked, {}, { selectionEnd: { line, character } });
  expect(selecting("a\r\nx = ▮f(\r\n1) + 2\r\nb", 2, 2).excerpt).toEqual(requestAt("a\r\nx = ▮ + 2\r\nb").excerpt);
  expect(selecting('x = ▮1\npassword = "hunter2"', 1, 0).code).toBe("credential");
  expect(selecting(`x = ▮\n${"a;".repeat(1e6)}`, 1, 0).code).toBe("too-large");
});
