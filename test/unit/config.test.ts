import { readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test, vi } from "vitest";
import { get, list, set, unset } from "../../service/cli/config/index";
import { userOfCommands, variant } from "../support/model-commands";

function setUp(text) {
  const user = userOfCommands();
  if (text !== undefined) writeFileSync(user.home.settings, text);
  const warn = vi.spyOn(console, "error").mockImplementation(() => {});
  return {
    user,
    text: () => readFileSync(user.home.settings, "utf8"),
    printed: () => user.log.mock.lastCall[0],
    warnings: () => warn.mock.calls.flat(),
  };
}

test.each([
  ["idle.evictSeconds", ["0.5"], 0.5],
  ["engine.gpuLayers", ["-1"], -1],
  ["chat.thinking", ["True"], true],
  ["engine.backend", ["cpu"], "cpu"],
  ["engine.device", ["4090"], "4090"],
  ["chat.instructions", ['Say "no".\nBriefly.'], 'Say "no".\nBriefly.'],
  ["privacy.secretFiles", ["*.{pem,key}", "[Ss]ecrets"], ["*.{pem,key}", "[Ss]ecrets"]],
  ["idle.lendTo", ['["a b", "c"]'], ["a b", "c"]],
  ["idle.lendTo", [""], []],
])("%s takes %j, and takes back what `get` prints", async (key, words, value) => {
  const { user, printed } = setUp();
  await set(key, words);
  expect(user.settings()[key]).toEqual(value);
  get(`pilotlight.${key}`, {});
  await set(key, [printed()]);
  get(key, { json: true });
  expect(JSON.parse(printed())).toEqual(value);
});

test.each([
  ["completion.maxTokens", ["9999"], /is 9999 in this command.*from 1 to 512/],
  ["idle.evictSeconds", [""], /a number from 0/],
  ["idle.evictSeconds", ["5m"], /a number from 0/],
  ["chat.thinking", ["null"], /true or false/],
  ["engine.backend", ["rocm"], /one of "auto"/],
  ["chat.instructions", ["be", "brief"], /takes one value.*quotes/],
  ["privacy.secretFiles", ["[*.pem,", "*.key]"], /not a JSON list/],
  ["server.chatUrl", ["https://ada:secret@gpu"], /^(?!.*secret).*no password/],
  ["chat.model", ["nothing"], /no model called/],
  ["idle.evictseconds", ["1"], /not a setting.*like it: idle.evictSeconds\./],
  ["version", ["2"], /not a setting/],
])("%s refuses %j, and the file stays as it was", async (key, words, message) => {
  const { text } = setUp("{}");
  await expect(set(key, words)).rejects.toThrow(message);
  expect(text()).toBe("{}");
});

test.each([
  ["only a comment", "// mine", '// mine\n{\n  "version": 1,\n  "chat.topK": 5\n}\n'],
  ["one line", '{"version":1}', '{"version":1,\n  "chat.topK": 5\n}'],
  [
    "a comment after its last key",
    '{\r\n\t"version": 1 // why\r\n\t// more\r\n}\r\n',
    '{\r\n\t"version": 1, // why\r\n\t// more\r\n\t"chat.topK": 5\r\n}\r\n',
  ],
  ["a trailing comma", '{\n    "version": 1,\n}', '{\n    "version": 1,\n    "chat.topK": 5\n}'],
  [
    "the key twice",
    '{ "chat.topK": 1, "version": 1, "chat.topK": /* a */ 2 /* b */ }',
    '{ "chat.topK": 1, "version": 1, "chat.topK": /* a */ 5 /* b */ }',
  ],
])("a file with %s keeps its comments and layout", async (_, before, after) => {
  const { user, text } = setUp(before);
  await set("chat.topK", ["5"]);
  expect([text(), user.settings()["chat.topK"]]).toEqual([after, 5]);
});

test("bad values and unknown keys are corrected one at a time, and those that remain are named", async () => {
  const { text, warnings, printed } = setUp('{"chat.topK": "many", "chat.topP": 7, /* hm */ "chat.topk": 1}');
  await set("chat.topK", ["5"]);
  expect(warnings()).toEqual([expect.stringContaining('"chat.topP" is 7')]);
  await unset("chat.topP");
  await unset("chat.topk");
  await expect(unset("version")).rejects.toThrow("not a setting");
  list({ json: true, changed: true });
  expect([JSON.parse(printed()), warnings().length]).toEqual([{ "chat.topK": 5 }, 1]);
  expect(text()).toContain("/* hm */");
});

test("the list tells a value that is set from a default, and a replaced list is shown", async () => {
  const { user, printed } = setUp('{"privacy.secretFiles": ["old"]}');
  await set("privacy.secretFiles", ["new"]);
  expect(printed()).toBe('"privacy.secretFiles" is ["new"]. It was ["old"].');
  list({});
  const rows = user.log.mock.calls.flat().map((row) => row.replaceAll(/ +/g, " "));
  expect(rows).toEqual(expect.arrayContaining(['privacy.secretFiles set ["new"]', "chat.topK default 40"]));
});

test("a model is given by a listed name or a path from the working folder, and one that is missing is named", async () => {
  const { user, warnings } = setUp();
  const path = user.write(".cache/llama.cpp/cached.gguf", variant(1));
  const stored = async (key, word) => (await set(key, [word]), user.settings()[key]);
  expect(await stored("chat.model", "cached")).toBe(path);
  expect(await stored("engine.draftModel", relative(".", path))).toBe(path);
  expect(await stored("models.directory", "big")).toBe(join(process.cwd(), "big"));
  expect(await stored("models.directory", "~/big")).toBe("~/big");
  expect(warnings()).toEqual([]);
  expect(await stored("chat.model", "starter")).toBe("starter");
  expect(warnings()).toEqual([expect.stringContaining("models pull starter")]);
});
