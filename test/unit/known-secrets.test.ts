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
const KEY = `-----BEGIN RSA PRIVATE KEY-----\n${"MIIEowIBAAKCAQEA7x9k".repeat(4)}\n-----END RSA PRIVATE KEY-----\n`;
const inUtf16 = (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le");
const many = (count, entry) => Object.fromEntries(Array.from({ length: count }, (_, index) => entry(index)));

test.each([
  ["below many folders", { ...many(300, (i) => [`p${i}/a.ts`, ""]), "z/deploy/.env": SECRET }],
  ["behind many files", { ...many(2100, (i) => [`${i}.ts`, ""]), "z/.env": SECRET }],
  ["that is large", { ".env": `${"# padding\n".repeat(30_000)}${SECRET}` }],
  ["that PowerShell wrote", { ".env": inUtf16(SECRET) }],
  ["in big-endian UTF-16", { ".env": inUtf16(SECRET).swap16() }],
  ["that PowerShell added to", { ".env": Buffer.concat([Buffer.from("A=1\n\n"), inUtf16(SECRET).subarray(2)]) }],
  ["that was UTF-16 before this line", { ".env": Buffer.concat([inUtf16("A=1\n"), Buffer.from(SECRET)]) }],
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
  const files = {
    "deploy/.env": inUtf16(SECRET),
    "data/.pilotlightignore": "*.csv",
    "data/a.csv": record,
    "notes.txt": KEY,
  };
  const root = projectWith(files).with({ scheme: "vscode-remote", authority: "box" });
  const through = (look) => (uri) => look(uri.with({ scheme: "file", authority: "" }));
  const remote = Object.fromEntries(Object.entries(localDisk).map(([name, look]) => [name, through(look)]));
  const screening = screeningIn(root, { ...remote, isAvailable: () => true });

  const attachments = [{ uri: `${root}/notes.txt`, label: "notes.txt:2", text: "MIIEowIBAAKC" }];
  const message = await screening.message({ role: "user", text: `${SECRET}${record}`, attachments });
  expect(message.text).not.toMatch(/gate/i);
  expect(message.attachments).toEqual([]);
});

test.each([
  ["is big-endian", (wide) => wide.swap16()],
  ["got it from PowerShell at an even offset", (wide) => Buffer.concat([Buffer.from("id,x\r\n"), wide.subarray(2)])],
  ["got it from PowerShell at an odd offset", (wide) => Buffer.concat([Buffer.from("id,x\n"), wide.subarray(2)])],
])("Cyrillic from a private file that %s is masked", async (_, saved) => {
  const record = "Анна, улица Ленина 12\nИван, улица Мира 7\n";
  const root = projectWith({ ".pilotlightignore": "*.csv", "a.csv": saved(inUtf16(record)) });
  const { text } = await screeningIn(root).message({ role: "user", text: record });
  expect(text).toBe("[MASKED_SECRET]\n[MASKED_SECRET]\n");
});

test("in UTF-16, a private file and a file with a key are what they would be in UTF-8", async () => {
  const record = "Анна, улица Ленина 12\nИван, улица Мира 7\n";
  const files = {
    "a.csv": record,
    "deploy.ps1": `${KEY}$pin = 1`,
    "open.ps1": "$pin = 1",
  };
  const wide = Object.entries(files).map(([name, text]) => [name, inUtf16(text)]);
  const root = projectWith({ ".pilotlightignore": "*.csv", ...Object.fromEntries(wide) });
  const attachments = ["deploy.ps1", "open.ps1"].map((label) => ({ uri: `${root}/${label}`, label, text: "$pin = 1" }));
  const message = await screeningIn(root).message({ role: "user", text: record, attachments });
  expect(message).toMatchObject({ text: "[MASKED_SECRET]\n[MASKED_SECRET]\n", attachments: [{ label: "open.ps1" }] });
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
