import { once } from "node:events";
import { existsSync, linkSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer, Socket } from "node:net";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import { expect, onTestFinished, test, vi } from "vitest";
import { createHome } from "../../service/base/home";
import { list } from "../../service/cli/models/list";
import { OwnFiles } from "../../service/models/store/own-files";
import { Receipts } from "../../service/models/store/receipts";
import { mockHub, Repository, sendRange } from "../support/mock-hub";
import { pinInCatalogue, userOfCommands, variant } from "../support/model-commands";

const NAME = "qwen2.5-coder-0.5b";

async function setUp() {
  const repository = new Repository({ "coder.gguf": variant(1) });
  pinInCatalogue(NAME, "coder.gguf", variant(1));
  const user = userOfCommands((await mockHub(repository.handle)).url);
  return { user, repository, place: join(user.home.models, `${NAME}.gguf`) };
}

test("two files of one name are told apart, and each is chosen and removed by its path", async () => {
  const { user, place } = await setUp();
  const own = user.write(`${NAME}.gguf`, variant(2));
  await user.add(own);
  expect(await user.use(NAME)).toMatchObject({ settings: { "completion.model": own } });
  await user.pull(NAME);
  await list({ check: true });
  const rows = user.log.mock.calls.flat().filter((line) => line.startsWith(NAME));
  expect(rows).toEqual([expect.stringContaining(place), expect.stringContaining(own)]);

  expect((await user.remove(NAME)).error.remedy).toBe(
    `Give the path instead: ${place} (catalogue) or ${own} (added by you).`,
  );
  expect(await user.use(NAME)).toMatchObject({ message: expect.stringContaining(place), path: place });
  expect(await user.use(own)).toMatchObject({ settings: { "completion.model": own } });
  await user.remove(own);
  expect([own, place].map(existsSync)).toEqual([true, true]);
  await user.remove(NAME);
  expect([own, place].map(existsSync)).toEqual([true, false]);
});

test("removing the user's link to a download deletes nothing", async () => {
  const { user, place } = await setUp();
  await user.pull(NAME);
  const link = join(user.home.folder, "link.gguf");
  symlinkSync(place, link);
  expect([(await user.remove(link)).error.problem, existsSync(link)]).toEqual([
    expect.stringContaining("your own link"),
    true,
  ]);
});

test("a download is chosen by its path where its name would lead to the user's file", async () => {
  const { user, place } = await setUp();
  await user.pull(NAME);
  user.write(`stuff/${NAME}.gguf`, variant(2));
  user.configure({ "models.directory": "~/stuff" });
  expect((await user.use(place)).settings).toEqual({ "completion.model": place });
});

test("a removal names the file and each setting that it clears, and one that fails clears none", async () => {
  const { user, place } = await setUp();
  await user.pull(NAME);
  const settings = { "chat.model": NAME, "engine.draftModel": place, "engine.chatDraftModel": `models/${NAME}.gguf` };
  user.configure(settings);
  vi.spyOn(OwnFiles.prototype, "delete").mockRejectedValueOnce(
    Object.assign(new Error("read-only"), { code: "EROFS" }),
  );
  expect((await user.remove(NAME)).error.message).toMatch(/Could not remove .*read-only.*try again/);
  expect(user.settings()).toMatchObject(settings);

  expect((await user.remove(NAME)).message).toBe(
    `Deleted ${NAME}. It was the model for chat, so choose another. Cleared "chat.model" and "engine.draftModel" and "engine.chatDraftModel". Its file was at ${place}.`,
  );
});

test("a file that the user puts in a download's place meanwhile stays, and nothing is fetched twice", async () => {
  const { user, repository, place } = await setUp();
  repository.send = (...args) => {
    writeFileSync(place, variant(2));
    sendRange(...args);
  };
  expect((await user.pull(NAME)).error.problem).toContain(`${place} is in the way`);
  expect(readFileSync(place)).toEqual(variant(2));

  await user.remove(place);
  rmSync(place);
  expect((await user.pull(NAME)).message).toMatch(/^Installed/);
  expect([repository.downloads.length, (await user.remove(NAME)).message]).toEqual([
    1,
    expect.stringMatching(/^Deleted/),
  ]);
});

test("a pull that stops between writing the receipt and renaming leaves the old edition ours", async () => {
  const { user, repository } = await setUp();
  const { path } = await user.pull("owner/repository");
  repository.files["coder.gguf"] = variant(2);
  const { write } = Receipts.prototype;
  vi.spyOn(Receipts.prototype, "write").mockImplementation(function (place, contents) {
    write.call(this, place, contents);
    if (place === path) throw new Error("killed");
  });
  expect((await user.pull("owner/repository", { force: true })).error.message).toBe("killed");
  expect((await user.remove(path)).message).toMatch(/^Deleted/);
});

test("resuming writes through no hard link, and a file of the lock's name is not waited for", async () => {
  const { user, repository } = await setUp();
  repository.send = (bytes, request, response) => {
    repository.send = (...args) => args[2].writeHead(403).end();
    sendRange(bytes, request, response, { limit: 1000, thenDo: () => response.socket.end() });
  };
  await user.pull(NAME);
  const [draft] = globSync("partial/**/*.part", { cwd: user.home.models, absolute: true });
  const backup = join(user.folder, "backup");
  linkSync(draft, backup);
  repository.send = sendRange;

  const lock = user.write(`.pilotlight/models/partial/${NAME}.lock`, "mine");
  expect((await user.pull(NAME)).error.problem).toContain(`${lock} is in the way`);
  rmSync(lock);
  expect((await user.pull(NAME)).message).toMatch(/^Installed/);
  expect(readFileSync(backup)).toHaveLength(1000);
});

test("a switch has worked even if the running service does not answer", async () => {
  const { user } = await setUp();
  createHome(user.home);
  const silent = createServer((socket) => socket.resume()).listen(user.home.socket);
  onTestFinished(() => void silent.close());
  await once(silent, "listening");
  const { setTimeout } = Socket.prototype;
  vi.spyOn(Socket.prototype, "setTimeout").mockImplementation(function (_ms, onTimeout) {
    return setTimeout.call(this, 20, onTimeout);
  });
  const warn = vi.spyOn(console, "error").mockImplementation(() => {});

  const own = user.write("own.gguf", variant(2));
  expect(await user.use(own)).toMatchObject({ message: "own is the completion model." });
  expect(warn.mock.calls).toEqual([[expect.stringMatching(/warning: .*does not answer/)]]);
});
