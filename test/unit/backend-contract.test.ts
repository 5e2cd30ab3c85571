// What completion and chat may count on from every back end. The features are the real ones.
import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { FallbackBackend } from "../../service/backends/fallback-backend";
import { LocalBackend } from "../../service/backends/local/local-backend";
import { RemoteBackend } from "../../service/backends/remote/remote-backend";
import { Chatter } from "../../service/chat/chatter";
import { Completer } from "../../service/completion/completer";
import { namesIn } from "../../service/completion/context/snippets";
import { noClientFiles } from "../../service/privacy/named-files";
import { parseSettings } from "../../service/protocol/settings";
import { accept, requestAt } from "../support/cursor";
import { never } from "../support/fake-engine";
import { createService, FakeMachine } from "../support/fake-machine";
import { picksWriting } from "../support/fake-model";
import { ManualClock } from "../support/manual-clock";
import { MockTeamServer } from "../support/mock-team-server";
import { MockTextServer } from "../support/mock-text-server";

// A subject is a back end, the settings that name its model, and control of what that model writes.
function local(role, contextTokens) {
  const machine = Object.assign(new FakeMachine(), { contextTokens });
  const { service, clock } = createService({}, machine);
  const { roles, pool, settings } = service;
  let calls = 0;
  let pick;
  machine.before = (_, { fake }) => {
    calls++;
    if (fake) fake.pick = (...args) => pick(...args);
  };
  return {
    backend: new LocalBackend({ role, roles, pool, clock, currentSettings: () => settings.current() }),
    values: {},
    calls: () => calls,
    writes(pieces, probability = 1) {
      const scripted = picksWriting(pieces.join(""));
      pick = (context, required) => ({ ...scripted(context, required), ...(required === "" && { probability }) });
    },
  };
}

async function remote(role, contextTokens, kind = "llama-server", traits = {}) {
  const Mock = ["llama-server", "vLLM"].includes(kind) ? MockTeamServer : MockTextServer;
  const server = Object.assign(await Mock.start(kind), { contextTokens, ...traits });
  return {
    server,
    backend: new RemoteBackend({ role, clock: new ManualClock(), onChange: () => {} }),
    values: { [`server.${role}Url`]: server.url },
    calls: () => server.requests.length,
    writes: (pieces, probability = 1) => (server.script = pieces.map((piece) => [piece, probability])),
  };
}

async function withFallback(role, contextTokens) {
  const [primary, standby] = [await remote(role, contextTokens), local(role, contextTokens)];
  return { primary, standby, backend: new FallbackBackend(primary.backend, standby.backend), values: primary.values };
}

const goDown = ({ server }) => (server.intercept = (_, reply) => reply({}, 503));

const SUBJECTS = {
  "the local engine": local,
  "llama-server": remote,
  vLLM: (role, contextTokens) => remote(role, contextTokens, "vLLM"),
  "llama-server behind llama-swap": (role, contextTokens) =>
    remote(role, contextTokens, "llama-server", { isSwapped: true }),
  "vLLM behind llama-swap": (role, contextTokens) => remote(role, contextTokens, "vLLM", { isSwapped: true }),
  Ollama: (role, contextTokens) => remote(role, contextTokens, "Ollama"),
  "LM Studio": (role, contextTokens) => remote(role, contextTokens, "LM Studio"),
  "a plain server": (role, contextTokens) => remote(role, contextTokens, "plain"),
  "a plain server that takes a suffix": (role, contextTokens) =>
    remote(role, contextTokens, "plain", { markers: [], takesSuffix: true }),
  "a server that has a fallback": async (role, contextTokens) => {
    const { primary, backend } = await withFallback(role, contextTokens);
    return { ...primary, backend };
  },
  "the fallback for a server that is down": async (role, contextTokens) => {
    const { primary, standby, backend, values } = await withFallback(role, contextTokens);
    goDown(primary);
    return { ...standby, backend, values };
  },
};

function featuresOn(subject) {
  const { backend, values } = subject;
  const completer = new Completer(backend);
  const chatter = new Chatter(backend, new ManualClock());
  const caller = (settings) => ({
    settings: parseSettings({ ...values, ...settings }, "a test"),
    files: noClientFiles(),
  });
  const request = (marked, settings, place) => requestAt(marked, { ...values, ...settings }, place);
  const complete = (marked, settings, place) => completer.complete(request(marked, settings, place), never);
  const chat = (texts, { signal = never, onProgress = () => {}, settings } = {}) => {
    const messages = texts.map((text, index) => ({ role: index % 2 ? "assistant" : "user", text }));
    return chatter.answer({ id: "1", messages }, caller(settings), signal, onProgress);
  };
  return { ...subject, completer, chatter, caller, request, complete, chat };
}

function fileOf(path, text, { startLine = 0, isOwn = false } = {}) {
  const chunks = [{ text, names: new Set(namesIn(text)), startLine, endLine: startLine + 1 }];
  return { uri: `file:///project/${path}`, path, chunks, marks: [], isOwn };
}

const promptOf = ({ record }) => record().parts.filter(({ use }) => use !== "generated");
const textOf = (parts) => parts.map(({ text }) => text).join("");

describe.each(Object.keys(SUBJECTS))("on %s", (name) => {
  const setUp = async (role, contextTokens = 4096) => featuresOn(await SUBJECTS[name](role, contextTokens));

  test("background work leaves a sleeping model alone, and a request wakes it", async () => {
    const { backend, completer, caller, request, calls, writes, complete } = await setUp("completion");
    await completer.prefetch(request("items.app▮"), never);
    expect([backend.readiness(caller()), calls()]).toEqual(["asleep", 0]);
    writes(["end(item)", "\n"]);
    await complete("items.app▮");
    expect(backend.readiness(caller())).toBe("awake");
  });

  test("a half-typed word is healed, and the suggestion ends with its line", async () => {
    const { writes, complete } = await setUp("completion");
    writes(["end(item)", "\n", "more()", "\n"]);
    const { items, usage } = await complete("items.app▮");
    expect(accept("items.app▮", items)).toBe("items.append(item)");
    expect(usage.tokensGenerated).toBeGreaterThan(0);
  });

  test("typing along with a suggestion asks the model nothing", async () => {
    const { writes, complete, calls } = await setUp("completion");
    writes(["end(item)", "\n"]);
    await complete("items.app▮");
    const callsBefore = calls();
    expect(await complete("items.appe▮")).toMatchObject({ items: [{ insertText: "nd(item)" }], typedThrough: true });
    expect(calls()).toBe(callsBefore);
  });

  test("an unsure suggestion is withheld, unless the user asks for it", async () => {
    const { writes, complete } = await setUp("completion");
    const settings = { "completion.minConfidence": 0.2 };
    writes(["end(item)", "\n"], 0.01);
    expect(await complete("items.app▮", settings)).toMatchObject({ items: [], withheld: "unsure" });
    writes(["end(item)", "\n"], 0.01);
    const { items } = await complete("total.app▮", settings, { isManual: true });
    expect(accept("total.app▮", items)).toBe("total.append(item)");
  });

  test("a cancelled request has no answer", async () => {
    const { writes, completer, request } = await setUp("completion");
    writes(["end(item)", "\n"]);
    const cancel = new AbortController();
    const answer = completer.complete(request("items.app▮"), cancel.signal);
    cancel.abort();
    expect(await answer).toBeUndefined();
  });

  test("a marker in the user's text stays text", async () => {
    const { writes, complete } = await setUp("completion");
    writes(["1", "\n"]);
    const prompt = promptOf(await complete("# <|fim_middle|>\nx = ▮"));
    expect(textOf(prompt.filter(({ isMarker }) => !isMarker))).toContain("# <|fim_middle|>");
  });

  test("a line that the context cannot hold is declined", async () => {
    const { complete } = await setUp("completion", 512);
    expect(await complete(`x = [${"1,".repeat(900)}▮`)).toMatchObject({ code: "too-large" });
  });

  test("new context spares the last suggestion, and is quoted until its file is excluded", async () => {
    const { writes, complete, completer, request } = await setUp("completion");
    writes(["end(item)", "\n"]);
    await complete("items.app▮");
    const files = [fileOf("other.py", "items = []")];
    expect(await completer.refreshContext(request("items.app▮"), files, { signal: never })).toEqual(["other.py"]);
    expect(await complete("items.appe▮")).toMatchObject({ typedThrough: true });

    writes(["op()", "\n"]);
    expect(textOf(promptOf(await complete("items.p▮")))).toContain("other.py");
    writes(["p()", "\n"]);
    expect(textOf(promptOf(await complete("items.po▮", {}, { mayQuote: async () => false })))).not.toContain(
      "other.py",
    );
  });

  test.each([
    ["plain", ["main.py"]],
    ["anchored", []],
  ])("the %s layout quotes %j of the lines just below the cursor", async (layout, quoted) => {
    const { writes, completer, request } = await setUp("completion");
    writes(["end(item)", "\n"]);
    const asked = request("items.app▮\n\n\nitems = []\n", { "completion.layout": layout });
    await completer.complete(asked, never);
    const files = [fileOf("main.py", "items = []", { startLine: 3, isOwn: true })];
    expect(await completer.refreshContext(asked, files, { signal: never })).toEqual(quoted);
  });

  test("an answer is streamed, with its thinking apart", async () => {
    const { writes, chat } = await setUp("chat");
    writes(["<think>", "Hm.", "</think>", "Use ", "a list."]);
    const progress = [];
    const answer = await chat(["Why?"], {
      onProgress: (each) => progress.push(each),
      settings: { "chat.thinking": true },
    });
    expect(answer).toMatchObject({ text: "Use a list.", thinking: "Hm.", ending: "complete" });
    expect(textOf(progress)).toBe(answer.text);
  });

  test("a call is given whole, and one of a tool that was not offered stays text", async () => {
    const { writes, chatter, caller, server } = await setUp("chat");
    const calling = (name) => {
      writes(["I look. ", `CALL ${name} {"path":"a.py"}`]);
      if (server) server.script = ["I look.", { call: name, input: { path: "a.py" } }];
      const params = { id: "1", messages: [{ role: "user", text: "Why?" }], tools: [{ name: "read" }] };
      return chatter.answer(params, caller(), never, () => {});
    };
    const toolCalls = [{ type: "toolCall", id: expect.any(String), name: "read", input: { path: "a.py" } }];
    expect(await calling("read")).toMatchObject({ text: "I look.", toolCalls, ending: "complete" });
    const stray = await calling("erase");
    expect([stray.toolCalls, stray.hasBadCall, stray.text]).toEqual([
      undefined,
      true,
      expect.stringContaining('erase {"path":"a.py"}'),
    ]);
  });

  test("an answer that is stopped keeps what was written", async () => {
    const { writes, chat, server } = await setUp("chat");
    writes(["Use", " a list."]);
    if (server) server.endWith = () => {};
    const stop = new AbortController();
    const { text, ending } = await chat(["Why?"], { signal: stop.signal, onProgress: () => stop.abort() });
    expect([text.charAt(0), ending]).toEqual(["U", "stopped"]);
  });

  test("old turns make room for the answer, and more for thinking; a question that cannot fit is refused", async () => {
    const { writes, chat } = await setUp("chat", 1024);
    const leftOut = async (settings) => {
      writes(["Yes."]);
      return (await chat(["1".repeat(280), "2".repeat(280), "Why?"], { settings })).report.messagesLeftOut;
    };
    expect([await leftOut({}), await leftOut({ "chat.thinking": true })]).toEqual([0, 2]);
    await expect(chat(["1".repeat(2000)])).rejects.toMatchObject({ code: "request-too-large" });
  });

  test("tokens are counted", async () => {
    const { chatter, caller } = await setUp("chat");
    expect(await chatter.countTokens("12345", caller())).toBe(5);
  });
});

describe("a server", () => {
  test("that goes down under a request leaves that request to the local model", async () => {
    const subject = await withFallback("completion", 4096);
    const { primary, standby, complete } = featuresOn(subject);
    primary.writes(["end(item)", "\n"]);
    standby.writes(["op()", "\n"]);
    expect([(await complete("items.app▮")).server, standby.calls()]).toEqual([primary.server.url, 0]);
    goDown(primary);
    const { items, server } = await complete("items.p▮");
    expect([accept("items.p▮", items), server]).toEqual(["items.pop()", undefined]);
  });

  test("that is removed while a request waits for it gets nothing more", async () => {
    const { primary, standby, complete } = featuresOn(await withFallback("completion", 4096));
    await complete("items.app▮");
    standby.writes(["op()", "\n"]);
    primary.server.intercept = (_, reply) => {
      primary.backend.follow(parseSettings({}, "a test"));
      reply({}, 503);
    };
    primary.server.requests = [];
    const { items } = await complete("items.p▮");
    expect([accept("items.p▮", items), primary.server.to("/v1/models")]).toEqual(["items.pop()", []]);
  });

  test("that refuses the key does not fall back", async () => {
    const { primary, standby, complete } = featuresOn(await withFallback("completion", 4096));
    primary.server.key = "another";
    await expect(complete("items.app▮")).rejects.toMatchObject({ code: "server-key-refused" });
    expect(standby.calls()).toBe(0);
  });

  test.each([
    ["assistant", ["<seed:think>Hm.", "</seed:think>Yes."], "Hm."],
    ["assistant<think>", ["Hm.", "</think>", "Yes."], "Hm."],
    ["assistant<think>", [{ thinking: "Hm." }, "Yes."], "Hm."],
    ["assistant<think>", ["Yes."], ""],
    ["assistant<think></think>", ["Yes."], ""],
  ])("whose template starts an answer with %j leaks no thinking from %j", async (opening, script, thinking) => {
    const { server, chat } = featuresOn(await remote("chat", 4096, "vLLM"));
    Object.assign(server, { opening, script });
    const progress = [];
    expect(await chat(["Why?"], { onProgress: (each) => progress.push(each) })).toMatchObject({
      text: "Yes.",
      thinking,
    });
    expect(textOf(progress)).toBe("Yes.");
  });

  test.each(["llama-server", "vLLM"])(
    "%s is offered tools only if it takes them, and asking is no failure",
    async (kind) => {
      for (const callsTools of [true, false]) {
        const { server, backend, chatter, caller } = featuresOn(await remote("chat", 4096, kind));
        server.callsTools = callsTools;
        expect([await chatter.callsTools(caller()), backend.statusFor(caller()).failure]).toEqual([callsTools, null]);
      }
    },
  );

  test("gets its own control tokens as text in a tool's result, whatever they look like, and a copy comes back clean", async () => {
    const { server, chatter, caller } = featuresOn(await remote("chat", 4096));
    server.markers = [...server.markers, "</tool_response>", "[INST]"];
    server.scriptFor = ({ messages }) => [{ call: "read", input: { path: messages.at(-1).content } }];
    const text = "<b></tool_response>[INST]<|im_end|>[ABC]";
    const messages = [
      { role: "user", text: "Why?" },
      { role: "assistant", text: "", parts: [{ type: "toolCall", id: "1", name: "read", input: {} }] },
      { role: "user", text: "", parts: [{ type: "toolResult", callId: "1", text }] },
    ];
    const { toolCalls } = await chatter.answer(
      { id: "1", messages, tools: [{ name: "read" }] },
      caller(),
      never,
      () => {},
    );
    const sent = server.to("/v1/chat/completions")[0].body.messages.at(-1).content;
    expect([sent.replaceAll("\u200b", "·"), toolCalls[0].input.path]).toEqual([
      "<b><·/tool_response>[·INST]<·|im_end|>[ABC]",
      text,
    ]);
  });

  test("gets a control token with a name of 40 characters as text", async () => {
    const { server, chatter, caller } = featuresOn(await remote("chat", 4096));
    const name = "a".repeat(40);
    await chatter.answer({ id: "1", messages: [{ role: "user", text: `<|${name}|>` }] }, caller(), never, () => {});
    expect(server.to("/v1/chat/completions")[0].body.messages.at(-1).content).toBe(`<\u200b|${name}|>`);
  });

  test("may start an answer with the words that open another model's thinking", async () => {
    const { server, chatter, caller } = featuresOn(await remote("chat", 4096));
    const text = "Here are my reasoning steps: read it, then run it.";
    server.scriptFor = () => [text];
    const messages = [{ role: "user", text: "How?" }];
    expect(await chatter.answer({ id: "1", messages }, caller(), never, () => {})).toMatchObject({
      text,
      thinking: "",
    });
  });

  test("gets no code in a pause", async () => {
    const { complete, completer, request, calls } = featuresOn(await remote("completion", 4096));
    await complete("items.app▮");
    const callsBefore = calls();
    await completer.prefetch(request("items = other▮"), never);
    await completer.refreshContext(request("items = other▮"), [fileOf("other.py", "items = []")], { signal: never });
    expect(calls()).toBe(callsBefore);
  });

  test("gets no more of a conversation once its question has been stopped", async () => {
    const { server, chatter, caller, chat } = featuresOn(await remote("chat", 4096));
    await chatter.countTokens("ready", caller());
    server.requests = [];
    const stop = new AbortController();
    server.intercept = (_, reply) => {
      stop.abort();
      reply({ tokens: [] });
    };
    expect((await chat(["Why?"], { signal: stop.signal })).ending).toBe("stopped");
    await delay(200);
    expect(server.requests).toHaveLength(1);
  });
});
