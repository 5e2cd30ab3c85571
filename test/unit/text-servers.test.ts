// What is particular to the servers that lend no tokenizer. backend-contract.test.ts has what they share with the rest.
import { setTimeout as delay } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { RemoteBackend } from "../../service/backends/remote/remote-backend";
import { EstimatedVocabulary, estimatingTokenizer } from "../../service/backends/remote/text/estimates";
import { Chatter } from "../../service/chat/chatter";
import { checkServer } from "../../service/cli/server-check";
import { Completer } from "../../service/completion/completer";
import { textOf } from "../../service/engine/vocabulary";
import { formatOf } from "../../service/next-edit/model/formats";
import { noClientFiles } from "../../service/privacy/named-files";
import { parseSettings } from "../../service/protocol/settings";
import { accept, requestAt } from "../support/cursor";
import { never } from "../support/fake-engine";
import { ManualClock } from "../support/manual-clock";
import { MockTextServer } from "../support/mock-text-server";

async function setUp(kind, role, traits = {}, more = {}) {
  const server = Object.assign(await MockTextServer.start(kind), traits);
  const clock = new ManualClock();
  const backend = new RemoteBackend({ role, clock, onChange: () => {} });
  const values = { [`server.${role}Url`]: `${server.url}/v1`, ...more };
  const caller = { settings: parseSettings(values, "a test"), files: noClientFiles() };
  const completer = new Completer(backend);
  const chatter = new Chatter(backend, clock);
  return {
    ...{ server, clock, backend, caller, chatter },
    status: () => backend.statusFor(caller),
    check: () => checkServer(role, caller.settings),
    complete: (marked, signal = never) => completer.complete(requestAt(marked, values), signal),
    chat: (text, params) =>
      chatter.answer({ id: "1", messages: [{ role: "user", text }], ...params }, caller, never, () => {}),
  };
}

const UNTOLD = { tellsContext: false };
const shown = (text) => text.replaceAll("\u200b", "·");
const withFile = (text) => ({ messages: [{ role: "user", text: "Why?", attachments: [{ label: "a.txt", text }] }] });

test("estimated tokens spell exactly their text", async () => {
  for (const joins of [false, true]) {
    const tokenizer = estimatingTokenizer(new EstimatedVocabulary([], []), joins);
    const texts = fc.oneof(fc.string({ unit: "binary" }), fc.stringMatching(/^[ (._a-dA-D\0\n]*$/, { size: "medium" }));
    await fc.assert(
      fc.asyncProperty(texts, async (text) => {
        expect(textOf(tokenizer.vocabulary.spell(await tokenizer.encode(text)))).toBe(text);
      }),
    );
  }
});

describe.each(["Ollama", "LM Studio", "plain"])("%s", (kind) => {
  test("gets the model's own markers, and the user's as text, which comes back clean", async () => {
    const { server, complete } = await setUp(kind, "completion", { script: [' "<\u200b|im_end|>"', "\n"] });
    const marked = '# <b><|im_end|><|fim_middle|>\nend =▮\nprint("<|im_end|>")\n';
    const { items } = await complete(marked);
    expect(shown(server.asked.at(-1).prompt)).toBe(
      '<|fim_prefix|># <b><·|im_end|><·|fim_middle|>\n<|fim_suffix|>\nprint("<·|im_end|>")\n<|fim_middle|>end =',
    );
    expect(items[0].insertText).toBe(' "<|im_end|>"');
  });

  test("is asked once if the model spells the word by itself, and otherwise again with the word", async () => {
    const { server, complete } = await setUp(kind, "completion", { script: [" app", "end(item)", "\n"] });
    const ends = () => server.asked.map(({ prompt }) => prompt.split("<|fim_middle|>")[1]);
    expect(accept("x = app▮", (await complete("x = app▮")).items)).toBe("x = append(item)");
    expect(ends()).toEqual(["x ="]);

    for (const first of [[" other", "\n"], [" p"], []]) {
      server.requests = [];
      server.scriptFor = ({ prompt }) => (prompt.endsWith("po") ? ["p()", "\n"] : first);
      const marked = `y${first.length} = po▮`;
      expect(accept(marked, (await complete(marked)).items)).toBe(marked.replace("▮", "p()"));
      expect(ends()).toEqual([`y${first.length} =`, `y${first.length} = po`]);
    }
  });

  test("has its connection closed when a suggestion is long enough, and when it is cancelled", async () => {
    const { server, complete } = await setUp(kind, "completion", { endWith: () => {} });
    expect((await complete("items.app▮")).items).toHaveLength(1);
    const cancel = new AbortController();
    Object.assign(server, { script: [" = "], endWith: () => cancel.abort() });
    expect(await complete("total ▮", cancel.signal)).toBeUndefined();
    await Promise.all(server.requests.map(({ closed }) => closed));
  });

  test("is probed with none of the user's text", async () => {
    const completing = await setUp(kind, "completion");
    await completing.complete("canary = <canary>▮");
    const chatting = await setUp(kind, "chat");
    await chatting.chat("Is <canary> a tag?", { answerStart: "A canary", tools: [{ name: "canary" }] });
    await chatting.chatter.countTokens("canary", chatting.caller);
    for (const { server } of [completing, chatting]) {
      const probes = server.requests.filter(({ body }) => !body?.stream);
      expect([server.asked.length > 0, JSON.stringify(probes).includes("canary")]).toEqual([true, false]);
    }
  });

  test("goes on from half an answer if its template does, and is otherwise asked to", async () => {
    for (const continuesAnswers of [true, false]) {
      const { server, chat } = await setUp(kind, "chat", { continuesAnswers });
      await chat("Why?", { answerStart: "Because" });
      const roles = server.asked[0].messages.map(({ role }) => role);
      expect(roles).toEqual(["system", "user", "assistant", ...(continuesAnswers ? [] : ["user"])]);
    }
  });

  test("gets a conversation that fits once its context has shrunk, and the user hears what was left out", async () => {
    const { server, chat, status } = await setUp(kind, "chat", { cutsPrompts: kind === "LM Studio" });
    const question = withFile("1\n".repeat(1000));
    expect((await chat("", question)).report.shortened).toEqual([]);
    server.contextTokens = 1024;
    expect((await chat("", question)).report).toMatchObject({ contextTokens: 1024, shortened: ["a.txt"] });
    expect(status()).toMatchObject({ failure: null, isAnswering: true });
  });

  test.each([
    ["Sweep", ["<|file_sep|>"]],
    ["Zeta 2", ["<[fim-suffix]>", "<[fim-prefix]>", "<[fim-middle]>"]],
  ])("can serve %s for next edits", async (name, markers) => {
    const { server, backend, caller } = await setUp(kind, "nextEdit", { markers });
    const { model } = await backend.acquire(caller);
    const found = formatOf(model.tokenizer.vocabulary);
    const tokens = [found.markers.get(markers[0]), ...(await model.tokenizer.encode(`<|user_cursor|>${markers[0]}`))];
    const job = {
      prompt: { tokens, word: [] },
      maxTokens: 9,
      minConfidence: 0,
      isComplete: () => false,
      signal: never,
    };
    expect((await model.createWriter().write(job)).best).toEqual({ output: "end(item)\n", ending: "natural" });
    expect([found.format.name, shown(server.asked[0].prompt)]).toEqual([
      name,
      `${markers[0]}<|user_cursor|><·${markers[0].slice(1)}`,
    ]);
  });
});

describe("Ollama", () => {
  test("is told to cut nothing, in the context that it has loaded", async () => {
    const completing = await setUp("Ollama", "completion", { contextTokens: 2048 });
    await completing.complete("x = ▮");
    const chatting = await setUp("Ollama", "chat");
    await chatting.chat("Why?");
    expect(completing.server.asked[0]).toMatchObject({ raw: true, truncate: false, shift: false });
    expect(chatting.server.asked[0]).toMatchObject({ truncate: false, shift: false });
    expect(completing.status().contextTokens).toBe(2048);
  });

  test("gives a model of its own that writes text, unless another is named", async () => {
    const cloud = { id: "big:cloud", remote_host: "https://example.com", capabilities: ["completion"] };
    const traits = { model: "coder:latest", otherModels: [cloud, { id: "bge:latest", capabilities: ["embedding"] }] };
    for (const [named, used] of [
      ["", "coder:latest"],
      ["coder", "coder:latest"],
      ["big:cloud", "big:cloud"],
    ]) {
      const { server, chat } = await setUp("Ollama", "chat", traits, { "server.chatModel": named });
      await chat("Why?");
      expect(server.asked.map(({ model }) => model)).toEqual([used]);
    }
    const { chat } = await setUp("Ollama", "chat", { otherModels: [cloud], capabilities: ["embedding"] });
    await expect(chat("Why?")).rejects.toThrow("has no model of its own that writes text");
  });

  test("breaks a control token of any shape, also inside another tag", async () => {
    const { server, chat } = await setUp("Ollama", "chat", { markers: ["[INST]", ">>ANSWER<<"] });
    await chat("<[INST]> >>ANSWER<< [img-0] <b>");
    expect(shown(server.asked[0].messages.at(-1).content)).toBe("<[·INST]> >·>ANSWER<< [·img-0] <b>");
  });

  test("is offered tools and thinking only for a model that has them, and gets calls in its own shape", async () => {
    const plain = await setUp("Ollama", "chat", { capabilities: ["completion"] });
    await plain.chat("Why?", { thinking: true });
    expect([plain.server.asked[0].think, await plain.chatter.callsTools(plain.caller)]).toEqual([false, false]);

    const script = [{ thinking: "Hm." }, ...["a", "b"].map((path) => ({ call: "read", input: { path } }))];
    const { server, chat, chatter, caller } = await setUp("Ollama", "chat", { script });
    const messages = [
      { role: "user", text: "Why?" },
      { role: "assistant", text: "", parts: [{ type: "toolCall", id: "1", name: "read", input: { path: "c" } }] },
      { role: "user", text: "", parts: [{ type: "toolResult", callId: "1", text: "x = 1" }] },
    ];
    const { thinking, toolCalls } = await chat("", { messages, thinking: true, tools: [{ name: "read" }] });
    expect([thinking, toolCalls.map(({ input }) => input.path), await chatter.callsTools(caller)]).toEqual([
      "Hm.",
      ["a", "b"],
      true,
    ]);
    expect(server.asked[0].messages.slice(2)).toMatchObject([
      { role: "assistant", tool_calls: [{ function: { name: "read", arguments: { path: "c" } } }] },
      { role: "tool", tool_name: "read", content: "x = 1" },
    ]);
  });

  test("fills in the middle by its template for a model whose markers have no known name", async () => {
    const { server, complete } = await setUp("Ollama", "completion", {
      markers: [],
      capabilities: ["completion", "insert"],
    });
    await complete("a = 1\nitems.app▮\nb = 2\n");
    expect(server.asked.at(-1)).toMatchObject({ prompt: "a = 1\nitems.app", suffix: "\nb = 2\n", raw: false });
    await complete("items.app▮");
    expect(server.asked.at(-1)).toMatchObject({ prompt: "items.app", suffix: "\n" });
    await complete("▮\nb = 2\n");
    expect(server.asked.at(-1)).toMatchObject({ prompt: "\n", suffix: "\nb = 2\n" });
  });

  test("goes on loading a model after the key is cancelled, and after the time-out", async () => {
    const { server, clock, complete } = await setUp(
      "Ollama",
      "completion",
      {},
      { "server.completionTimeoutSeconds": 1 },
    );
    await complete("x = ▮");
    await clock.advance(300_000);
    server.requests = [];
    const cancel = new AbortController();
    server.intercept = () => (cancel.abort(), true);
    expect(await complete("y = ▮", cancel.signal)).toBeUndefined();
    await expect(complete("z = ▮")).rejects.toMatchObject({
      code: "server-unavailable",
      message: expect.stringContaining("has not loaded its model in 1 s"),
    });
    const [{ body, closed }, ...others] = server.requests;
    expect([body.prompt, others, await Promise.race([closed, delay(100, "open")])]).toEqual([undefined, [], "open"]);
  });

  test("is not down when it ends an answer that repeats itself", async () => {
    const { chat, status } = await setUp("Ollama", "chat", {
      script: ["-", "-"],
      endWith: (response) => response.end(),
    });
    expect([await chat("Why?"), status().problem]).toMatchObject([{ text: "--", ending: "limit" }, null]);
  });

  test("that is too old to refuse a long prompt is treated as any other server", async () => {
    const traits = { version: "0.9.6", cutsPrompts: true, contextTokens: 512 };
    const { chat } = await setUp("Ollama", "chat", traits);
    await expect(chat("word ".repeat(1000))).rejects.toThrow("to 512 tokens");
    const { complete } = await setUp("Ollama", "completion", traits);
    await expect(complete("x = ▮")).rejects.toThrow("Ollama must be 0.12.6 or later");
  });
});

describe("a plain server", () => {
  test.each([
    [{ wrapsPrompts: true }, "in a chat template"],
    [{ countsTokens: false }, "does not count a prompt's tokens"],
  ])("with %o gets no code to complete, and is not probed again for each key", async (traits, words) => {
    const { server, clock, complete, status } = await setUp("plain", "completion", traits);
    await expect(complete("x = ▮")).rejects.toMatchObject({
      code: "server-failed",
      message: expect.stringContaining(words),
    });
    const probes = server.requests.length;
    await expect(complete("x = 1▮")).rejects.toThrow(words);
    expect([server.asked, server.requests.length, status().failure.code]).toEqual([[], probes, "server-failed"]);

    Object.assign(server, { wrapsPrompts: false, countsTokens: true });
    await clock.advance(60_000);
    expect((await complete("items.app▮")).items).toHaveLength(1);
  });

  test("that leaves the chat template off only beside a suffix always gets one", async () => {
    const traits = { wrapsPrompts: true, takesSuffix: true };
    const { server, complete } = await setUp("plain", "completion", traits, { "completion.layout": "plain" });
    await complete("items.app▮");
    expect(server.asked.at(-1)).toMatchObject({ prompt: "items.app", suffix: "\n" });
  });

  test("that refuses unknown fields gets none", async () => {
    const { complete } = await setUp("plain", "completion", { isStrict: true });
    expect((await complete("items.app▮")).items).toHaveLength(1);
    const { chat } = await setUp("plain", "chat", { isStrict: true, script: ["So."] });
    expect((await chat("Why?", { thinking: true, answerStart: "Well" })).text).toBe("So.");
  });

  test("that cuts a prompt is found out, and the setting then makes it fit", async () => {
    const traits = { tellsContext: false, cutsPrompts: true, contextTokens: 1024 };
    const question = withFile("word ".repeat(1500));
    const { chat } = await setUp("plain", "chat", traits);
    await expect(chat("", question)).rejects.toThrow(/to 1024 tokens.*"server.contextTokens"/);
    const told = await setUp("plain", "chat", traits, { "server.contextTokens": 1024 });
    expect((await told.chat("", question)).report.shortened).toEqual(["a.txt"]);
  });

  test.each(["chat", "completion"])("that would cut only a little of a prompt for %s is not sent it", async (role) => {
    const { server, chat, complete } = await setUp("plain", role, {
      ...UNTOLD,
      cutsPrompts: true,
      contextTokens: 720,
    });
    const ask = (words) => {
      const text = `${"a ".repeat(9)}b\n`.repeat(words / 10);
      return role === "chat" ? chat("", withFile(text)) : complete(`${text}items.app▮`);
    };
    await ask(200);
    server.requests = [];
    await expect(ask(750)).rejects.toThrow(/to 720 tokens, so it was not sent.*"server.contextTokens"/);
    expect(server.asked).toEqual([]);
  });

  test("that tells a longer context than it has is found out by its count", async () => {
    const { server, chat } = await setUp("plain", "chat", { cutsPrompts: true });
    await chat("Why?");
    server.contextTokens = 512;
    await expect(chat("word ".repeat(1000))).rejects.toThrow("read only 512 tokens");
  });

  test("that cuts a prompt with more tokens than were estimated is found out afterwards", async () => {
    const traits = { ...UNTOLD, cutsPrompts: true, contextTokens: 1024 };
    const { server, chat } = await setUp("plain", "chat", traits, { "server.contextTokens": 1024 });
    const tokensIn = server.tokensIn.bind(server);
    server.tokensIn = (body) => tokensIn(body) * (body.stream ? 3 : 1);
    expect((await chat("word ".repeat(300))).ending).toBe("complete");
    await expect(chat("word ".repeat(350))).rejects.toThrow(/read only 1024 tokens.*ask with less text/);
  });

  test("gets a test prompt only when one is needed, and again only if it has failed or was stopped", async () => {
    const { server, caller, chatter, chat } = await setUp("plain", "chat", { ...UNTOLD, contextTokens: 4096 });
    const isTest = ({ body }) => body?.messages?.[0].content.startsWith(" a a");
    const testsAfter = async (words) => {
      await chat("word ".repeat(words));
      return server.requests.filter(isTest).length;
    };
    expect([await testsAfter(10), await testsAfter(600), await testsAfter(700)]).toEqual([0, 1, 1]);

    const stop = new AbortController();
    server.intercept = (request) => isTest(request) && (stop.abort(), true);
    const messages = [{ role: "user", text: "word ".repeat(2200) }];
    expect((await chatter.answer({ id: "1", messages }, caller, stop.signal, () => {})).ending).toBe("stopped");
    await server.requests.findLast(isTest).closed;

    server.intercept = (request) => isTest(request) && request.reply({}, 500);
    const failed = await testsAfter(2200);
    server.intercept = undefined;
    expect([await testsAfter(2200), await testsAfter(1500)]).toEqual([failed + 1, failed + 1]);
  });

  test("keeps the control tokens of well-known models as text, and leaves code alone", async () => {
    const { server, chat } = await setUp("plain", "chat");
    const markers = ["<|eot_id|>", "<｜User｜>", "<start_of_turn>", "<|turn>", "<turn|>", "[/INST]", "</s>", "[gMASK]"];
    const code = "<div> List<A|B> vector<size_t> <[u8]> table[INDEX]";
    await chat([...markers, code].join(" "));
    const broken = markers.map((marker) => `${marker[0]}·${marker.slice(1)}`);
    expect(shown(server.asked[0].messages.at(-1).content)).toBe([...broken, code].join(" "));
  });

  test("is offered tools only if the model is shown them", async () => {
    for (const showsTools of [true, false]) {
      const { chatter, caller } = await setUp("plain", "chat", { showsTools });
      expect(await chatter.callsTools(caller)).toBe(showsTools);
    }
  });

  test("may forbid every path but OpenAI's, and a refused key is still reported", async () => {
    const forbidding = (isAllowed) => ({ intercept: ({ path, reply }) => !isAllowed(path) && reply({}, 403) });
    const guarded = await setUp(
      "plain",
      "chat",
      forbidding((path) => path.startsWith("/v1/")),
    );
    expect((await guarded.chat("Why?")).ending).toBe("complete");
    const locked = await setUp(
      "plain",
      "chat",
      forbidding((path) => path === "/v1/models"),
    );
    await expect(locked.chat("Why?")).rejects.toMatchObject({ code: "server-key-refused" });
  });

  test("is not given its embedding model to chat with", async () => {
    const { chat } = await setUp("LM Studio", "chat", { otherModels: [{ id: "text-embedding-nomic" }] });
    expect((await chat("Why?")).report.model).toBe("coder");
  });

  test("has doctor say what is lost, and only that", async () => {
    const lost = async (role, traits) => (await (await setUp("plain", role, traits)).check()).losses.join("\n");
    const poor = { tellsContext: false, isStrict: true, markers: [], showsTools: false };
    for (const [role, ...words] of [
      ["completion", "server.contextTokens", "after the cursor", "minConfidence"],
      ["chat", "server.contextTokens", "no agent", "half an answer", "chat.topK"],
    ]) {
      const [most, least] = [await lost(role, poor), await lost(role, { continuesAnswers: true })];
      expect([words.filter((each) => most.includes(each)), words.filter((each) => least.includes(each))]).toEqual([
        words,
        [],
      ]);
    }
  });
});
