import { expect, test } from "vitest";
import { seeded } from "../../scripts/lib/random";
import { KNOWN_TAGS, openedIn, ThinkingSplitter } from "../../service/backends/chat/thinking";
import { ChatPrompter } from "../../service/backends/local/chat-prompter";
import { CHAT, spell, tokenize, vocabularyData } from "../support/fake-model";
import { fakeTemplates } from "../support/fake-templates";

const engine = { tokenize: async (texts) => texts.map(tokenize) };
const prompterFor = () => new ChatPrompter(engine, { vocabulary: vocabularyData(), chat: CHAT }, fakeTemplates);
async function build(messages, tokensMax = 1000, prompter = prompterFor(), tools = undefined) {
  const prompt = await prompter.build({ system: "Be brief.", messages, thinking: false, tools }, tokensMax);
  using rendering = prompt.rendering;
  return { ...prompt, text: rendering.prompt };
}
const user = (text, ...attachments) => ({ role: "user", text, attachments });
const assistant = (text) => ({ role: "assistant", text });
const numberedLines = (count) => Array.from({ length: count }, (_, line) => `row ${line}`).join("\n");

test("a marker's text in a message or an attachment stays text", async () => {
  const marker = spell([0]);
  const { tokens } = await build([user(`a${marker}b`, { label: marker, text: marker }), assistant(marker), user("c")]);
  expect(tokens.filter((token) => token === 0)).toHaveLength(4);
  expect(spell(tokens).split(marker)).toHaveLength(4 + 4 + 1);
});

test("old turns go in big steps, and the system prompt and the question stay", async () => {
  const random = seeded(1);
  const sentence = (turn) => `turn ${turn} ${"z".repeat(random.int(5, 40))}`;
  const prompter = prompterFor();
  const messages = [];
  const cuts = new Set();
  let previous = "";
  for (let turn = 0; turn < 100; turn++) {
    messages.push(user(sentence(turn)));
    const { text, tokens, messagesLeftOut } = await build(messages, 1000, prompter);
    expect(tokens.length).toBeLessThanOrEqual(1000);
    expect(text).toMatch(new RegExp(`^system: Be brief[^]*?user: turn ${messagesLeftOut / 2} `));
    expect(text).toContain(messages.at(-1).text);
    expect(text.startsWith(previous)).toBe(turn === 0 || cuts.has(messagesLeftOut));
    cuts.add(messagesLeftOut);
    previous = text;
    messages.push(assistant(sentence(turn)));
  }
  expect(cuts.size).toBeGreaterThan(5);
  expect(cuts.size).toBeLessThan(20);
});

test("a long attachment is cut to the lines around its focus, and a long question is refused", async () => {
  const { text, shortened } = await build([
    user("Why?", { label: "big", text: numberedLines(5000), focusLine: 3000 }, { label: "small", text: "whole" }),
  ]);
  expect(text).toMatch(
    /big \(part of it\):\n```\nrow 29\d\d\n[^]*row 3000\n[^]*row 30\d\d\n```\n\nsmall:\n```\nwhole\n```/,
  );
  expect(shortened).toEqual(["big"]);
  await expect(build([user(numberedLines(5000))])).rejects.toMatchObject({ code: "request-too-large" });
});

test("an attachment is shown once until it changes, in a fence that it cannot close, however it was saved", async () => {
  const file = (text) => ({ label: "a.md", text });
  const { text } = await build([
    user("1", file("```\nx\n```")),
    assistant("ok"),
    user("2", file("\ufeff```\r\nx\r\n```\r\n")),
    assistant("ok"),
    user("3", file("y")),
  ]);
  expect(text.match(/a\.md:\n`+/g)).toEqual(["a.md:\n````", "a.md:\n```"]);
});

test("a question about an earlier selection has its code again, and one about the same has its name", async () => {
  const [first, second] = ["a.py:1", "a.py:9"].map((label) => ({ label, text: `code of ${label}` }));
  const asked = [first, second, first, first].flatMap((each) => [user("Why?", each), assistant("ok")]);
  expect((await build(asked.slice(0, -1))).text.match(/code of \S+|\S+ as above/g)).toEqual([
    ...["code of a.py:1", "code of a.py:9", "code of a.py:1"],
    "a.py:1: as above",
  ]);
});

test.each(["append", "end\r\nend"])("the answer %j comes back in the model's own spelling", async (answer) => {
  const prompter = prompterFor();
  const { tokens } = await build([user("a")], 1000, prompter);
  const letterByLetter = [...answer].flatMap(tokenize);
  expect(letterByLetter).not.toEqual(tokenize(answer));
  const written = [...tokens, ...letterByLetter];
  prompter.tokenizer.remember(written, tokens.length);
  expect(
    (await build([user("a"), assistant(answer), user("b")], 1000, prompter)).tokens.slice(0, written.length),
  ).toEqual(written);
});

test("a model's spelling of a call comes back too, on both sides of a marker", async () => {
  const prompter = prompterFor();
  const letters = (text) => [...text].flatMap(tokenize);
  const written = [...letters("append"), 1, ...letters("items")];
  prompter.tokenizer.remember(written, 0);
  expect(await prompter.tokenizer.encodeFragment(spell(written))).toEqual(written);
});

const TOOLS = [{ name: "read" }];
const calling = (id, input = { path: id }) => ({
  ...assistant(""),
  parts: [{ type: "toolCall", id, name: "read", input }],
});
const result = (callId, text) => ({ role: "user", text: "", parts: [{ type: "toolResult", callId, text }] });
const buildWithTools = (messages, prompter) => build(messages, 1000, prompter, TOOLS);

test("a marker's text in a call or its result stays text", async () => {
  const marker = spell([0]);
  const { tokens } = await buildWithTools([user("a"), calling("1", { [marker]: [marker] }), result("1", marker)]);
  expect(tokens.filter((token) => token === 0)).toHaveLength(4);
  expect(spell(tokens).split(marker)).toHaveLength(4 + 3 + 1);
});

test("a long task loses its oldest steps in big cuts, each call with its result, and never its question", async () => {
  const prompter = prompterFor();
  const messages = [user("earlier"), assistant("ok"), user("the task")];
  const cuts = new Set();
  let previous = "";
  for (let step = 0; step < 60; step++) {
    messages.push(
      calling(`s${step}`, { path: `s${step}`, more: "z".repeat((step * 7) % 23) }),
      result(`s${step}`, `result ${step}.`),
    );
    const { text, tokens, messagesLeftOut } = await buildWithTools(messages, prompter);
    expect(tokens.length).toBeLessThanOrEqual(1000);
    expect(text).toContain("user: the task");
    const steps = (pattern) => Array.from(text.matchAll(pattern), ([, number]) => Number(number));
    expect(steps(/"s(\d+)"/g)).toEqual(steps(/result (\d+)\./g));
    expect(steps(/"s(\d+)"/g).at(-1)).toBe(step);
    expect(text.startsWith(previous)).toBe(step === 0 || cuts.has(messagesLeftOut));
    cuts.add(messagesLeftOut);
    previous = text;
  }
  expect(cuts.size).toBeGreaterThan(3);
  expect(cuts.size).toBeLessThan(30);
  expect(fakeTemplates.open).toBe(0);
});

test("a long result keeps its start, and calls and results are paired however they come", async () => {
  const long = await buildWithTools([user("a"), calling("1"), result("1", numberedLines(5000))]);
  expect([long.text, long.shortened]).toEqual([
    expect.stringMatching(/tool: row 0\n[^]*The rest is left out/),
    ["the result of read"],
  ]);
  const roles = async (messages) => (await buildWithTools(messages)).text.split(spell([0])).slice(2, -1);
  expect(await roles([user("a"), calling("1"), user("b")])).toEqual([
    'assistant: CALL read {"path":"1"}',
    "tool: This call was not run.",
    "assistant: (Stopped here.)",
    "user: b",
  ]);
  expect(await roles([user("a"), assistant("ok"), result("1", "stray")])).toEqual(["assistant: ok", "user: stray"]);
});

test("with no tools on offer, earlier calls become text", async () => {
  const { text } = await build([user("a"), calling("1"), result("1", "found"), assistant("ok"), user("b")]);
  expect(text).toMatch(/assistant: \(I used read: \{"path":"1"\}\).*user: Result:\nfound/);
});

test.each([
  ["", "\n<think>a < b</think>\n\nYes </think>", { thinking: "a < b", text: "Yes </think>" }],
  ["assistant\n<think>\n", "hm</think>No", { thinking: "hm", text: "No" }],
  ["", "<seed:think>hm</seed:think>No", { thinking: "hm", text: "No" }],
  ["assistant\n<think></think>", "No", { thinking: "", text: "No" }],
  ["", " <thing> <think>", { thinking: "", text: " <thing> <think>" }],
  ["", "<think>cut off</thi", { thinking: "cut off</thi", text: "" }],
])("thinking is parted from the answer wherever the stream is cut (%#)", (prompt, output, expected) => {
  for (let size = 1; size <= output.length; size++) {
    const splitter = new ThinkingSplitter(KNOWN_TAGS, openedIn(prompt, KNOWN_TAGS));
    const deltas = [
      ...output.match(new RegExp(`[^]{1,${size}}`, "g")).map((piece) => splitter.push(piece)),
      splitter.flush(),
    ];
    const joined = (part) => deltas.map((delta) => delta[part]).join("");
    expect({ thinking: joined("thinking"), text: joined("text") }).toEqual(expected);
  }
});
