// What the first release wrote still opens whole. test/fixtures/released/README.md says how it was made.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { History } from "../../extension/chat/history";
import { SettingsFile } from "../../service/settings/settings-file";
import { mockHub, Repository } from "../support/mock-hub";
import { pinInCatalogue, userOfCommands, variant } from "../support/model-commands";
import { copyReleasedHome, tinyModel } from "../support/released";

async function setUp() {
  const repository = new Repository({ "tiny-Q8_0.gguf": tinyModel, "tiny-F16.gguf": tinyModel });
  const user = userOfCommands((await mockHub(repository.handle)).url);
  copyReleasedHome(user.folder);
  return { user, repository, download: join(user.home.models, "hub/owner/repository/tiny-Q8_0.gguf") };
}

test("its settings are all read, with no warning", async () => {
  const { user } = await setUp();
  const { version, ...written } = JSON.parse(readFileSync(user.home.settings, "utf8"));
  expect([version, Object.keys(written).length]).toEqual([1, 8]);
  expect(new SettingsFile(user.home.settings).read()).toMatchObject({ settings: written, warnings: [] });
});

test("its chat opens with attachments, thinking, report and problem", async () => {
  const { user } = await setUp();
  const [path] = globSync("*/*.json", { cwd: user.home.chats, absolute: true });
  const { messages } = JSON.parse(readFileSync(path, "utf8"));
  expect(messages.flatMap(Object.keys)).toEqual(
    expect.arrayContaining(["attachments", "thinking", "report", "problem"]),
  );
  const { conversations, unreadable } = await new History(user.home.chats, "file:///home/ada/project").list();
  expect([conversations.map((each) => each.messages), unreadable]).toEqual([[messages], []]);
});

test("its store and library are listed and chosen by the same names", async () => {
  const { user, download } = await setUp();
  expect((await user.list()).filter(({ installed, partialBytes }) => installed || partialBytes)).toMatchObject([
    { name: "mine", source: "added", usedFor: ["chat"], problem: null },
    { name: "tiny-Q8_0", usedFor: ["completion"], namedBy: ["completion.model", "engine.chatDraftModel"] },
    { name: "owner/repository:tiny-F16.gguf", partialBytes: 1000 },
  ]);
  for (const name of ["tiny-Q8_0", "owner/repository:q8_0"])
    expect(await user.use(name)).toMatchObject({ path: download });
});

test("its unfinished download is resumed, and its store keeps its version", async () => {
  const { user, repository } = await setUp();
  expect(readFileSync((await user.pull("owner/repository:f16")).path)).toEqual(tinyModel);
  expect(repository.downloads).toMatchObject([{ range: "bytes=1000-" }]);
  expect(globSync("partial/**", { cwd: user.home.models })).toEqual([]);
  expect(readFileSync(join(user.home.models, "store.json"), "utf8")).toBe('{"version":1}\n');
});

test("what it got from a repository is only forgotten, until a pull has shown the hub's hash", async () => {
  const { user, repository, download } = await setUp();
  expect((await user.remove("owner/repository:f16")).message).toMatch(/^Forgot the unfinished.* still in .*partial/);
  expect(globSync("partial/**", { cwd: user.home.models })).toHaveLength(1);
  expect((await user.remove("tiny-Q8_0")).message).toContain(`still at ${download}`);

  expect((await user.pull("owner/repository:q8_0")).message).toMatch(/already at/);
  expect((await user.remove("tiny-Q8_0")).message).toMatch(/^Deleted/);
  expect([existsSync(download), repository.downloads]).toEqual([false, []]);
});

test.each([
  ["the pinned hash", variant(1), false],
  ["another hash", variant(2), true],
])("a file of a catalogue model's name and size with %s", async (_, bytes, isKept) => {
  const { user } = await setUp();
  pinInCatalogue("qwen2.5-coder-1.5b", "coder.gguf", variant(1));
  const path = join(user.home.models, "qwen2.5-coder-1.5b.gguf");
  writeFileSync(path, bytes);
  expect(await user.use("qwen2.5-coder-1.5b")).toMatchObject({
    settings: { "completion.model": "qwen2.5-coder-1.5b" },
  });
  expect((await user.remove("qwen2.5-coder-1.5b")).message).toContain(path);
  expect(existsSync(path)).toBe(isKept);
});
