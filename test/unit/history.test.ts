import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { History } from "../../extension/chat/history";
import { Session } from "../../extension/chat/session";
import { seeded } from "../../scripts/lib/random";
import { PilotlightError } from "../../service/base/errors";
import { cleanUser } from "../support/clean-user";

const echo = async ({ messages }) => ({ text: `re: ${messages.at(-1).text}`, thinking: "", ending: "complete" });
const windowOn = (folder, ask = echo, parts = {}) =>
  new Session({
    history: new History(folder, "workspace"),
    ask,
    screen: async (message) => ({ message, withheld: [] }),
    show: () => {},
    onSaveFailed: (error) => expect.unreachable(error),
    ...parts,
  });
const stored = (folder) => new History(folder, "workspace").list();
const textsIn = async (folder) =>
  (await stored(folder)).conversations.map(({ messages }) => messages.map(({ text }) => text));

test("two windows that take turns keep one conversation, and another workspace has its own", async () => {
  const { folder } = cleanUser();
  const [first, second] = [windowOn(folder), windowOn(folder)];
  await first.ask("a", {});
  await second.open((await stored(folder)).conversations[0]);
  await second.ask("b", {});
  await first.ask("c", {});
  expect(await textsIn(folder)).toEqual([["a", "re: a", "b", "re: b", "c", "re: c"]]);
  expect((await new History(folder, "another").list()).conversations).toEqual([]);
});

test("two windows that write at once lose no message", async () => {
  const { folder } = cleanUser();
  const random = seeded(1);
  const slowly = (params) => new Promise((resolve) => setTimeout(resolve, random.int(0, 5), echo(params)));
  const windows = [windowOn(folder, slowly), windowOn(folder, slowly)];
  await windows[0].ask("start", {});
  const asked = [];
  for (let round = 0; round < 10; round++) {
    await windows[1].open(await new History(folder, "workspace").read(windows[0].conversation.id));
    asked.push(`${round} 0`, `${round} 1`);
    await Promise.all(windows.map((window, index) => window.ask(`${round} ${index}`, {})));
  }
  expect((await textsIn(folder)).flat()).toEqual(
    expect.arrayContaining(asked.flatMap((text) => [text, `re: ${text}`])),
  );
});

test.each(['{"version":1,"mess', '{"version":3,"revision":1,"updated":"2026-12-26T09:00:00.000Z","messages":[]}', ""])(
  "the file %j costs only itself, and is not written over",
  async (damage) => {
    const { folder } = cleanUser();
    const window = windowOn(folder);
    await window.ask("safe", {});
    await window.open();
    await window.ask("open", {});
    const path = join(new History(folder, "workspace").folder, `${window.conversation.id}.json`);
    writeFileSync(path, damage);

    await window.ask("more", {});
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
  await window.ask("why", { attachments: [{ label: "a.py", text: "x" }] });
  expect((await stored(folder)).conversations[0].messages).toMatchObject([
    { text: "why" },
    { text: "half", problem: { problem: "It died." } },
  ]);
  ask = echo;
  await window.regenerate();
  await window.ask("how", {}, 0);
  expect((await stored(folder)).conversations[0].messages).toMatchObject([
    { text: "how", attachments: [{ label: "a.py" }] },
    { text: "re: how" },
  ]);
});

const down = new PilotlightError("server-unavailable", { problem: "It is down.", remedy: "Wait." });
const writing = (text, end) => async (_params, signal, onDelta) => {
  onDelta({ text, thinking: "" });
  return end(signal, text);
};
const untilStopped = (signal, text) =>
  new Promise((resolve) => signal.addEventListener("abort", () => resolve({ text, thinking: "", ending: "stopped" })));

/** A window with one good answer, whose model then does what `next.ask` says. */
async function answeredWindow() {
  const { folder } = cleanUser();
  const next = { ask: echo };
  const page = {};
  const window = windowOn(folder, (...args) => next.ask(...args), { show: (event) => Object.assign(page, event) });
  await window.ask("why", {});
  return { folder, next, page, window };
}

test.each([
  ["fails at once", "", () => Promise.reject(down)],
  ["fails half way", "half", () => Promise.reject(down)],
  ["is stopped from outside", "half", async (_, text) => ({ text, thinking: "", ending: "stopped" })],
])("a good answer outlasts an attempt that %s, and so does an edited question", async (_, text, end) => {
  const { folder, next, page, window } = await answeredWindow();
  next.ask = writing(text, end);
  await window.regenerate();
  await window.ask("how", {}, 0);
  expect(await textsIn(folder)).toEqual([["why", "re: why"]]);
  expect(page).toMatchObject({ messages: [{ text: "why" }, { text: "re: why" }], failedAttempt: { question: "how" } });

  next.ask = echo;
  await window.regenerate();
  expect([await textsIn(folder), page.failedAttempt]).toEqual([[["how", "re: how"]], undefined]);
});

test("a new answer replaces the old if the user stops it, and not if the window closes", async () => {
  const { folder, next, page, window } = await answeredWindow();
  for (const [end, kept] of [
    ["dispose", "re: why"],
    ["stop", "stop"],
  ]) {
    next.ask = writing(end, untilStopped);
    const asking = window.regenerate();
    await expect.poll(() => page.text).toBe(end);
    window[end]();
    await asking;
    expect(await textsIn(folder)).toEqual([["why", kept]]);
  }
});

test.each([
  ["asks", (window) => window.ask("new", {}), [["new", "re: new"]]],
  ["edits", (window) => window.ask("new", {}, 0), [["new", "re: new"]]],
  ["regenerates", (window) => window.regenerate(), []],
  ["gets the focus", (window) => window.refresh(), []],
])("a deleted chat stays deleted when a second window %s", async (_, act, left) => {
  const { folder, page, window } = await answeredWindow();
  await new History(folder, "workspace").delete(window.conversation.id);
  await act(window);
  expect([await textsIn(folder), page.messages.length]).toEqual([left, left.flat().length]);
});

test("a chat that is deleted while it is answered stays deleted", async () => {
  const { folder, next, window } = await answeredWindow();
  next.ask = (params) => new History(folder, "workspace").delete(params.id).then(() => echo(params));
  await window.ask("more", {});
  expect([await textsIn(folder), window.shownMessages]).toEqual([[], []]);
});

test("a question is stored only as the policy leaves it, and waits on the page if that cannot be asked", async () => {
  const { folder } = cleanUser();
  const page = {};
  let screen = () => Promise.reject(down);
  const window = windowOn(folder, echo, {
    screen: (each) => screen(each),
    show: (event) => Object.assign(page, event),
  });
  await window.ask("raw", {});
  expect([await textsIn(folder), page.failedAttempt.question]).toEqual([[], "raw"]);
  screen = async (message) => ({ message: { ...message, text: "masked" }, withheld: ["It was."] });
  await window.regenerate();
  expect((await stored(folder)).conversations[0].messages[0]).toMatchObject({ text: "masked", withheld: ["It was."] });
});
