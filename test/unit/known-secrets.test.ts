import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { URI } from "vscode-uri";
import { Policy } from "../../service/privacy/policy";
import { Screening } from "../../service/privacy/screening";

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
  const root = mkdtempSync(join(tmpdir(), "known-secrets-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  const uri = URI.file(root);
  const surroundings = {
    policy: new Policy(() => uri),
    openFile: () => undefined,
    folders: [{ uri, isWorkspace: true }],
  };
  const screening = new Screening(surroundings, { "privacy.secretFiles": [] });

  const { text } = await screening.message({ role: "user", text: `Why?\n${SECRET}` });
  expect(text).toBe("Why?\n[MASKED_SECRET]\n");
});
