import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { URI } from "vscode-uri";
import { localDisk } from "../../service/privacy/files";
import { Policy } from "../../service/privacy/policy";
import { Screening } from "../../service/privacy/screening";
import { writeAll } from "../support/git";

const SECRET = "SITE=north-gate-marker\n";
const many = (count, entry) => Object.fromEntries(Array.from({ length: count }, (_, index) => entry(index)));

test.each([
  ["below many folders", { ...many(300, (i) => [`p${i}/a.ts`, ""]), "z/deploy/.env": SECRET }],
  ["behind many files", { ...many(2100, (i) => [`${i}.ts`, ""]), "z/.env": SECRET }],
  ["that is large", { ".env": `${"# padding\n".repeat(30_000)}${SECRET}` }],
  [
    "behind much private data",
    { ".pilotlightignore": "*.csv\n", ...many(17, (i) => [`${i}.csv`, "\n".repeat(246_723)]), "z/.env": SECRET },
  ],
])("a line from a secret file %s is masked", async (_, files) => {
  const screening = screeningIn(projectWith(files));
  const { text } = await screening.message({ role: "user", text: `Why?\n${SECRET}` });
  expect(text).toBe("Why?\n[MASKED_SECRET]\n");
});

test("a project on another machine has its secret files, private files and keys looked for too", async () => {
  const record = "Ada, 12 North Gate\nGrace, 7 South Gate\n";
  const key = `-----BEGIN RSA PRIVATE KEY-----\n${"MIIEowIBAAKCAQEA7x9k".repeat(4)}\n-----END RSA PRIVATE KEY-----\n`;
  const files = { "deploy/.env": SECRET, "data/.pilotlightignore": "*.csv", "data/a.csv": record, "notes.txt": key };
  const root = projectWith(files).with({ scheme: "vscode-remote", authority: "box" });
  const through = (look) => (uri) => look(uri.with({ scheme: "file", authority: "" }));
  const remote = Object.fromEntries(Object.entries(localDisk).map(([name, look]) => [name, through(look)]));
  const screening = screeningIn(root, { ...remote, isAvailable: () => true });

  const attachments = [{ uri: `${root}/notes.txt`, label: "notes.txt:2", text: "MIIEowIBAAKC" }];
  const message = await screening.message({ role: "user", text: `${SECRET}${record}`, attachments });
  expect(message.text).not.toMatch(/gate/i);
  expect(message.attachments).toEqual([]);
});

function projectWith(files) {
  const root = mkdtempSync(join(tmpdir(), "known-secrets-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  writeAll(root, files);
  return URI.file(root);
}

function screeningIn(uri, remote) {
  const surroundings = {
    policy: new Policy(() => uri, remote),
    openFile: () => undefined,
    folders: [{ uri, isWorkspace: true }],
  };
  return new Screening(surroundings, { "privacy.secretFiles": [] });
}
