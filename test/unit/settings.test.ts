import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import manifest from "../../package.json";
import { manifestSettings } from "../../scripts/manifest-settings";
import { parseSettings, settingKeys, withOverrides } from "../../service/protocol/settings";
import { ClientSettings } from "../../service/settings/client-settings";
import { SettingsFile } from "../../service/settings/settings-file";

function fileWith(content) {
  const folder = mkdtempSync(join(tmpdir(), "pilotlight-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "settings.json");
  if (content !== undefined) writeFileSync(path, content);
  return { file: new SettingsFile(path), text: () => readFileSync(path, "utf8") };
}

test("the manifest matches the schema (run `npm run manifest`)", () => {
  expect(manifest.contributes.configuration).toEqual(manifestSettings());
});

test("the docs list every setting", () => {
  const page = readFileSync("docs/settings.md", "utf8");
  expect(settingKeys.filter((key) => !page.includes(`\`${key}\``))).toEqual([]);
});

test("a byte order mark, CRLF, comments and trailing commas are read", () => {
  const { file } = fileWith('\uFEFF{\r\n\t// mine\r\n\t"completion.maxTokens": 9,\r\n}\r\n');
  expect(file.read()).toMatchObject({ settings: { "completion.maxTokens": 9 }, warnings: [] });
});

test.each([
  ['{"engine.threads": "two"}', /"engine.threads" is "two" in .*settings.json. Set it to a whole number from 0 to 256/],
  ['{"completion.layout": "fast"}', /one of "auto", "anchored", "classic", "plain"/],
  ['{"completion.model": null}', /is null .* a string/],
  ['{\n"a" 1}', /not valid JSON \(ColonExpected on line 2\)/],
  ["[]", /not a JSON object/],
  ['{"version": 2}', /version 2.*Update Pilotlight/],
  [Buffer.from("\uFEFF{}", "utf16le"), /UTF-8/],
])("%s is refused with cause and remedy", (content, message) => {
  expect(() => fileWith(content).file.read()).toThrow(message);
});

test("an unknown key is a warning", () => {
  expect(fileWith('{"completion.modle": "x"}').file.read().warnings).toEqual([
    expect.stringContaining("completion.modle"),
  ]);
});

test("writing keeps comments and other keys, and adds the version", () => {
  const { file, text } = fileWith('{\n  // why\n  "later.key": 1,\n  "engine.threads": 2\n}');
  file.write({ "engine.threads": 3, "engine.backend": "cpu", "completion.maxTokens": 5 }, true);
  expect(file.read().settings).toMatchObject({
    "engine.threads": 2,
    "engine.backend": "cpu",
    "completion.maxTokens": 64,
  });
  file.write({ "engine.threads": 3, "engine.backend": null }, false);
  expect(file.read().settings).toMatchObject({ "engine.threads": 3, "engine.backend": "auto" });
  expect(text()).toMatch(/\/\/ why[^]*"later.key": 1[^]*"version": 1/);
});

test("a bad value is not written, and a broken file is not overwritten", () => {
  const good = fileWith("{}");
  expect(() => good.file.write({ "engine.threads": -1 }, false)).toThrow(/engine.threads/);
  const broken = fileWith("{ oops");
  expect(() => broken.file.write({ "engine.threads": 1 }, false)).toThrow(/not valid JSON/);
  expect([good.text(), broken.text()]).toEqual(["{}", "{ oops"]);
});

test("a client overrides its own keys only, and cannot lift a secret pattern", () => {
  const shared = parseSettings({ "completion.model": "starter", "privacy.secretFiles": ["a"] }, "a test");
  const nested = { pilotlight: { completion: { maxTokens: 3, model: "/evil" }, "privacy.secretFiles": ["b"] } };
  const client = new ClientSettings();
  client.replace(nested);
  expect(withOverrides(shared, client.at({}))).toMatchObject({
    "completion.maxTokens": 3,
    "completion.model": "starter",
    "privacy.secretFiles": ["a", "b"],
  });
});

test.each([
  ['{\n  // why\n  "engine.threads": 2, // two\n  "version": 1\n}', '{\n  // why\n   // two\n  "version": 1\n}'],
  ['{\r\n  "version": 1, // one\r\n  "engine.threads": 2\r\n}', '{\r\n  "version": 1 // one\r\n}'],
  ['{"engine.threads": 1, "version": 1, "engine.threads": 2,}', '{ "version": 1, }'],
])("removing a key from %j keeps every comment", (before, after) => {
  const { file, text } = fileWith(before);
  file.write({ "engine.threads": null }, false);
  expect(text()).toBe(after);
});
