import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { History } from "../../extension/chat/history";
import { Session } from "../../extension/chat/session";
import { seeded } from "../../scripts/lib/random";
import { PilotlightError } from "../../service/protocol/errors";
import { cleanUser } from "../support/clean-user";

const echo = async ({ messages }) => ({ text: `re: ${messages.at(-1).text}`, thinking: "", ending: "complete" });
const windowOn = (folder, ask = echo) =>
  new Session({
    history: new History(folder, "workspace"),
    ask,
    show: () => {},
    onSaveFailed: (error) => expect.unreachable(error),
  });
const stored = (folder) => new History(folder, "workspace").list();
const textsIn = async (folder) =>
  (await stored(folder)).conversations.map(({ messages }) => messages.map(({ text }) => text));

test("two windows that take turns keep one conversation, and another workspace has its own", async () => {
  const { folder } = cleanUser();
  const [first, second] = [windowOn(folder), windowOn(folder)];
  await first.ask("a", []);
  await second.open((await stored(folder)).conversations[0]);
  await second.ask("b", []);
  await first.ask("c", []);
  expect(await textsIn(folder)).toEqual([["a", "re: a", "b", "re: b", "c", "re: c"]]);
  expect((await new History(folder, "another").list()).conversations).toEqual([]);
});

test("two windows that write at once lose no message", async () => {
  const { folder } = cleanUser();
  const random = seeded(1);
  const slowly = (params) => new Promise((resolve) => setTimeout(resolve, random.int(0, 5), echo(params)));
  const windows = [windowOn(folder, slowly), windowOn(folder, slowly)];
  await windows[0].ask("start", []);
  const asked = [];
  for (let round = 0; round < 10; round++) {
    await windows[1].open(await new History(folder, "workspace").read(windows[0].conversation.id));
    asked.push(`${round} 0`, `${round} 1`);
    await Promise.all(windows.map((window, index) => window.ask(`${round} ${index}`, [])));
  }
  expect((await textsIn(folder)).flat()).toEqual(
    expect.arrayContaining(asked.flatMap((text) => [text, `re: ${text}`])),
  );
});

test.each(['{"version":1,"mess', '{"version":2}', ""])(
  "the file %j costs only itself, and is not written over",
  async (damage) => {
    const { folder } = cleanUser();
    const window = windowOn(folder);
    await window.ask("safe", []);
    await window.open();
    await window.ask("open", []);
    const path = join(new History(folder, "workspace").folder, `${window.conversation.id}.json`);
    writeFileSync(path, damage);

    await window.ask("more", []);
    expect((await stored(folder)).unreadable).toEqual([path]);
    expect(await textsIn(folder)).toEqual([
      ["open", "re: open", "more", "re: more"],
      ["safe", "re: safe"],
    ]);
    expect(readFileSync(path, "utf8")).toBe(damage);
  },
);

test("a failure keeps the question and what was written, and a retry replaces only the answer", async () => {
  const { folder } = cleanUser();
  let ask = async (_params, _signal, onDelta) => {
    onDelta({ text: "half", thinking: "" });
    throw new PilotlightError("engine-died", { problem: "It died.", remedy: "Try again." });
  };
  const window = windowOn(folder, (...args) => ask(...args));
  await window.ask("why", [{ label: "a.py", text: "x" }]);
  expect((await stored(folder)).conversations[0].messages).toMatchObject([
    { text: "why" },
    { text: "half", problem: { problem: "It died." } },
  ]);
  ask = echo;
  await window.regenerate();
  await window.ask("how", [], 0);
  expect((await stored(folder)).conversations[0].messages).toMatchObject([
    { text: "how", attachments: [{ label: "a.py" }] },
    { text: "re: how" },
  ]);
});
