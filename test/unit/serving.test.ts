// The service's side of `pilotlight serve`, on a fake engine.
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { StopTexts } from "../../service/backends/local/stop-texts";
import { generateParamsSchema } from "../../service/protocol/serving-schemas";
import { generate } from "../../service/serving/generate";
import { Guests } from "../../service/serving/guests";
import { ServingSession } from "../../service/serving/session";
import { never } from "../support/fake-engine";
import { createService, FakeMachine } from "../support/fake-machine";
import { picksWriting, spell } from "../support/fake-model";
import { fakeTemplates } from "../support/fake-templates";
import { projectWith } from "../support/search";
import { GITHUB_TOKEN, KEY_LINE, privateKey } from "../support/secrets";

const user = (content) => ({ role: "user", content });
const conversation = (turns, more) => ({ kind: "conversation", turns, ...more });
const paramsOf = (prompt, more) => generateParamsSchema.parse({ id: "1", model: "m", prompt, ...more });

async function serve(settings, machine = new FakeMachine()) {
  const world = createService(settings, machine);
  const parsers = { syntaxOf: async (language) => ({ language }) };
  const session = new ServingSession({ ...world.service.serving, parsers });
  await world.service.roles.load("completion", world.caller().settings);
  const engine = () => machine.alive[0].fake;
  return {
    ...world,
    engine,
    willWrite: (text) => (engine().pick = picksWriting(text)),
    lastPrompt: () => spell(engine().contextOf(engine().lastStep[0].sequence)),
    infill: (prefix, suffix = "\n", more = {}) =>
      session.infill({ model: "m", prefix, suffix, quoted: [], ...more }, never),
    async generate(prompt, { onProgress, signal = never, ...more } = {}) {
      const streamed = { text: "", thinking: "" };
      const answer = await session.generate(paramsOf(prompt, more), signal, (progress) => {
        for (const part of ["text", "thinking"]) streamed[part] += progress[part];
        onProgress?.(progress);
      });
      if (answer) expect(answer).toMatchObject(streamed);
      return answer;
    },
  };
}

test("a stream ends before its first stop, however it is cut into pieces, and loses nothing else", () => {
  const text = (maxLength) => fc.string({ unit: fc.constantFrom("a", "b", "\n"), maxLength });
  const property = fc.property(fc.array(text(3)), text(4), (pieces, stop) => {
    const cutter = new StopTexts([stop]);
    const shown = pieces.map((piece) => (cutter.hasStopped ? "" : cutter.push(piece))).join("") + cutter.flush();
    expect(shown).toBe(stop === "" ? pieces.join("") : pieces.join("").split(stop)[0]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a client's stop ends the answer and not the thinking, and half of one is kept at the end", async () => {
  const { generate, willWrite } = await serve();
  willWrite("<think>one. two</think>three. four");
  const asked = conversation([user("Count")], { thinking: true });
  expect(await generate(asked, { stops: [". "] })).toMatchObject({ thinking: "one. two", text: "three" });
  willWrite("a = b.");
  expect(await generate({ kind: "text", text: "x" }, { stops: [". "] })).toMatchObject({ text: "a = b." });
  expect(fakeTemplates.open).toBe(0);
});

test("the prompt is exactly what was sent, and only a raw one may hold markers", async () => {
  const { generate, willWrite, engine, lastPrompt } = await serve({ "chat.instructions": "Be rude." });
  const markersSeen = async (prompt) => {
    willWrite("");
    await generate(prompt);
    return engine()
      .contextOf(engine().lastStep[0].sequence)
      .filter((token) => token < 5);
  };
  const text = `<|fim_prefix|> ${GITHUB_TOKEN}`;
  expect(await markersSeen(conversation([user(text)]))).toEqual([0]);
  expect(lastPrompt()).toBe(`user: ${text}<|endoftext|>assistant: `);
  expect(await markersSeen({ kind: "gap", prefix: text, suffix: text })).toEqual([1, 2, 3]);
  expect(await markersSeen({ kind: "text", text })).toEqual([1]);
});

test("a prompt that does not fit is refused, and an answer ends where the context does", async () => {
  const { generate, engine } = await serve({}, Object.assign(new FakeMachine(), { contextTokens: 256 }));
  for (const prompt of [{ kind: "text", text: "x".repeat(256) }, conversation([user("x".repeat(1e6))])]) {
    await expect(generate(prompt)).rejects.toMatchObject({ code: "request-too-large", message: /256 tokens/ });
  }
  expect([engine().steps, fakeTemplates.open]).toEqual([[], 0]);
  const answer = await generate({ kind: "text", text: "x".repeat(250) }, { maxTokens: 1000 });
  expect(answer).toMatchObject({ ending: "limit", effort: { promptTokens: 250, tokensGenerated: 6 } });
});

test("answers with no limit run side by side, and each is written whole", async () => {
  const { generate, engine } = await serve({ "engine.speculation": false });
  const script = "x".repeat(1100);
  const picks = ["a", "b"].map(() => picksWriting(script));
  engine().pick = (context, required) => picks[spell([context[0]]) === "a" ? 0 : 1](context, required);
  const answers = await Promise.all(["a", "b"].map((text) => generate({ kind: "text", text })));
  for (const answer of answers) expect(answer).toMatchObject({ text: script, ending: "complete" });
  expect(engine().steps.length).toBeLessThan(1200);
});

test("a seed gives each token the same draw, and neighbouring seeds share none", async () => {
  const { generate, engine } = await serve();
  const seedsOf = async (seed) => {
    engine().steps.length = 0;
    await generate({ kind: "text", text: "x" }, { seed, maxTokens: 5 });
    return engine().steps.map(([{ sampling }]) => sampling.seed);
  };
  const first = await seedsOf(1);
  expect(await seedsOf(1)).toEqual(first);
  expect(new Set([...first, ...(await seedsOf(2))]).size).toBe(10);
});

test.each(["dense", "hybrid"])("a follow-up to a released %s model computes only its new turn", async (kind) => {
  const { generate, pool, tier, willWrite } = await serve({}, new FakeMachine(kind));
  willWrite("Hello, you.");
  const first = await generate(conversation([user("Hi")]), { maxTokens: 5 });
  await pool.sleep("released");
  expect(tier()).toBe("released");
  const turns = [user("Hi"), { role: "assistant", content: first.text }, user("More")];
  const { effort } = await generate(conversation(turns), { maxTokens: 1 });
  expect(effort.cachedTokens).toBe(first.effort.promptTokens + 4);
});

test("an answer that ends inside a character adds nothing to later prompts", async () => {
  const { generate, willWrite, lastPrompt } = await serve();
  for (const [text, maxTokens] of [
    ["<|endoftext|>", 1],
    ["<|endoftext|>abc", 2],
  ]) {
    willWrite("你");
    await generate({ kind: "text", text }, { maxTokens });
    willWrite("");
    await generate({ kind: "text", text });
    expect(lastPrompt()).toBe(text);
  }
});

test("an empty answer at the end of a conversation is no start to go on from, and a cut call is dropped", async () => {
  const { generate, willWrite } = await serve();
  const render = vi.spyOn(fakeTemplates, "render");
  await generate(conversation([user("Hi"), { role: "assistant", content: "" }]), { maxTokens: 1 });
  expect(render.mock.calls).toMatchObject([[{}, { messages: [user("Hi")], continues: false }]]);
  willWrite('So CALL f {"a":\n1}');
  const cut = await generate(conversation([user("Go")], { tools: [{ name: "f" }] }), { stops: ["\n"] });
  expect(cut).toMatchObject({ text: "So", toolCalls: undefined, ending: "complete" });
});

test("a lease pauses an answer and refuses a new one, and sleep ends an answer with an error", async () => {
  const { generate, lend, clock, machine, pool } = await serve({ "idle.whileLent": "pause" });
  const prompt = { kind: "text", text: "x" };
  const { text } = await generate(prompt, { maxTokens: 20 });

  let lease;
  const answer = generate(prompt, { maxTokens: 20, onProgress: () => (lease ??= lend()) });
  await clock.advance(5000);
  const giveBack = await lease;
  expect(machine.onCard).toEqual([]);
  await expect(generate(prompt)).rejects.toMatchObject({ code: "lent" });
  giveBack();
  await clock.advance(5000);
  expect(await answer).toMatchObject({ text, ending: "limit" });

  const stopped = generate(prompt, { onProgress: () => void pool.sleep("evicted") });
  await expect(stopped).rejects.toThrow(/put to sleep/);
});

test("a call keeps the digits that the model wrote, and a missing or broken one is no answer to `required`", async () => {
  const { generate, willWrite } = await serve();
  const asked = conversation([user("Go")], { tools: [{ name: "f" }], toolChoice: "required" });
  willWrite('CALL f {"id":12345678901234567891}');
  expect((await generate(asked)).toolCalls).toMatchObject([{ name: "f", arguments: '{"id":12345678901234567891}' }]);
  for (const output of ["No.", "CALL g {}"]) {
    willWrite(output);
    await expect(generate(asked)).rejects.toThrow(/did not write a valid tool call/);
  }
});

test("with both tools and a schema, the model either calls or answers in the schema", async () => {
  const prompt = conversation([user("Go")], { tools: [{ name: "f" }], schema: { type: "object" } });
  const answerIf = async (first) => {
    let streamed = "";
    const backend = {
      async generate({ prompt: { schema }, onProgress, signal }) {
        const answer = { thinking: "Hm. ", ending: "complete", ...(schema ? { text: "{}" } : first) };
        onProgress({ ...answer, text: "" });
        onProgress({ ...answer, thinking: "" });
        return signal.aborted ? undefined : answer;
      },
    };
    const onProgress = ({ thinking, text }) => (streamed += thinking + text);
    return { ...(await generate(backend, { ...paramsOf(prompt), signal: never, onProgress })), streamed };
  };
  expect(await answerIf({ text: "", toolCalls: [{ name: "f" }] })).toMatchObject({
    toolCalls: [{ name: "f" }],
    streamed: "Hm. ",
  });
  expect(await answerIf({ text: "Well" })).toMatchObject({ text: "{}", streamed: "Hm. {}" });
});

test("the latest four models stay in the pool, and so does any that is at work", () => {
  const invited = new Set();
  const guests = new Guests((model) => (invited.add(model), { [Symbol.dispose]: () => invited.delete(model) }));
  const working = guests.use("a");
  for (const model of "bcdbef") guests.use(model)[Symbol.dispose]();
  expect([...invited]).toEqual([..."abdef"]);
  working[Symbol.dispose]();
  expect([...invited]).toEqual([..."bdef"]);
  guests[Symbol.dispose]();
  expect(invited.size).toBe(0);
});

const fileOf = (name) => Array.from({ length: 400 }, (_, line) => `${name}${line} = ${line % 7}\n`).join("");
const windowOf = (text) =>
  text
    .split(/(?<=\n)/)
    .slice(-257)
    .join("");
const computedBy = ({ effort }) => effort.promptTokens - effort.cachedTokens;

test("infill computes a few tokens a key while its window slides, and after a visit to another file", async () => {
  const { infill } = await serve();
  let text = fileOf("first");
  await infill(windowOf(text));
  for (const key of "a = 1\nb = 2\n\nc = 3\nd")
    expect(computedBy(await infill(windowOf((text += key))))).toBeLessThan(5);

  expect(computedBy(await infill(windowOf(fileOf("other"))))).toBeGreaterThan(500);
  expect(computedBy(await infill(windowOf(text)))).toBeLessThan(50);
});

test.each([
  ["f(", ")\n", "a, b);", "a, b"],
  ["f(", ")\n", "g(a))", "g(a)"],
  ["\ufeffx = 1\r\ny = ", "\r\n", "x\n", "x"],
  ["if a:\n    b\n    ", "\n", "else:\n", ""],
  ["if a:\n", "\n", "    b\n", "    b"],
])("infill between %j and %j only inserts", async (prefix, suffix, output, inserted) => {
  const { infill, willWrite } = await serve({ "completion.maxTokens": 20, "completion.enabled": false });
  willWrite(output);
  expect((await infill(prefix, suffix)).text).toBe(inserted);
});

test("infill quotes what the client sends, but no secret", async () => {
  const { infill, lastPrompt } = await serve({ "privacy.secretFiles": ["*.mine"] });
  const quoted = [
    { path: "src/a.py", text: `shown = "${GITHUB_TOKEN}"\n` },
    { path: ".env", text: "hidden=1\n" },
    { path: "b.mine", text: "hidden=3\n" },
  ];
  const { folder } = projectWith(Object.fromEntries(quoted.map(({ path, text }) => [path, text])));
  quoted.push({ path: "C:\\project\\.env", text: "hidden=2\n" });
  await infill("x = ", "\n", { quoted, folders: [folder] });
  expect(lastPrompt()).toContain('shown = "[MASKED_SECRET]"');
  expect(lastPrompt()).not.toContain("hidden");
  expect(await infill(`key = "${GITHUB_TOKEN}`, '"\n')).toMatchObject({ text: "", declined: /credential/ });
});

test("a quote reaches the model only if its file is found, and the policy does not exclude it", async () => {
  const { infill, lastPrompt } = await serve();
  const text = "first = '值'\n\tsecond = 2\n";
  const named = (...names) => Object.fromEntries(names.map((name) => [name, text]));
  const project = projectWith({
    ...named("open.py", "private/a.py", "built.py", "both.py"),
    "saved.py": `\ufeff${text.replaceAll("\n", "\r\n")}`,
    "namesake.py": "first = '值'\n\tsecond = 22\n",
    "deploy.py": `${privateKey(Array(8).fill(KEY_LINE))}${text}`,
    "wide.py": Buffer.from(`\ufeff${privateKey(Array(8).fill(KEY_LINE))}${text}`, "utf16le"),
    ".pilotlightignore": "private/",
    ".gitignore": "built.py",
  });
  const other = projectWith({ ...named("both.py", "other.py"), ".gitignore": "both.py" });
  // A prompt that is repeated is answered with no step.
  let count = 0;
  const isQuoted = async (path, folders = [project.folder, other.folder]) => {
    const { quotesLeftOut } = await infill(`x${count++} = `, "\n", { quoted: [{ path, text }], folders });
    expect(quotesLeftOut, path).toBe(lastPrompt().includes("second") ? 0 : 1);
    return quotesLeftOut === 0;
  };

  for (const path of ["open.py", "./saved.py", "other.py", project.path("open.py")])
    expect(await isQuoted(path), path).toBe(true);
  const excluded = ["private/a.py", "private\\a.py", "built.py", "both.py", project.path("private/a.py")];
  for (const path of [
    ...excluded,
    "deploy.py",
    project.path("deploy.py"),
    project.path("wide.py"),
    "",
    "namesake.py",
    "absent.py",
    "private",
    "fugitive:///.git//0/open.py",
  ])
    expect(await isQuoted(path), path).toBe(false);
  expect(await isQuoted("../open.py", [project.path("private")])).toBe(false);
  expect(await isQuoted("../open.py", [project.path("private"), project.folder])).toBe(true);

  project.write({ "open.py": "rewritten" });
  expect(await isQuoted("open.py")).toBe(true);
  project.write({ ".pilotlightignore": "open.py" });
  await expect.poll(() => isQuoted("open.py")).toBe(false);
});

test("llama.vim's request in a pause computes new quotes for the next key, and wakes no model", async () => {
  const { infill, lastPrompt, pool, tier } = await serve();
  const text = windowOf(fileOf("first"));
  const quoted = [{ path: "a.py", text: "def helper():\n    pass\n" }];
  const folders = [projectWith({ "a.py": quoted[0].text }).folder];
  await infill(`${text}a`);
  await infill("", "", { quoted, folders, maxTokens: 0 });
  expect(computedBy(await infill(`${text}ab`, "\n", { quoted, folders }))).toBeLessThan(5);
  expect(lastPrompt()).toContain("def helper");

  await pool.sleep("evicted");
  await infill("", "", { maxTokens: 0 });
  expect(tier()).toBe("evicted");
});
