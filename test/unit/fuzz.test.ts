// Every parser of ours, on damaged input. PILOTLIGHT_SEEDS runs more seeds.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, test } from "vitest";
import { URI } from "vscode-uri";
import * as z from "zod";
import { History, titleOf } from "../../extension/chat/history";
import { seeded } from "../../scripts/lib/random";
import { ChatTemplate } from "../../service/backends/local/chat-template";
import { ThinkingSplitter, thinkingTagsOf } from "../../service/backends/chat/thinking";
import { chunksOf } from "../../service/completion/context/snippets";
import { Document } from "../../service/workspace/document";
import { isComplete, suggestionOf } from "../../service/completion/suggestion";
import { lastWord } from "../../service/syntax/words";
import { applyCode } from "../../service/edits/apply";
import { readTasks } from "../../service/eval/infilling";
import { writeGguf } from "../../service/models/gguf/gguf-writer";
import { inspectModel } from "../../service/models/gguf/model-file";
import { refersTo, parseRepository } from "../../service/models/download/plan";
import { shardsOf, stemOf } from "../../service/models/gguf/shards";
import { IgnoreFiles } from "../../service/privacy/ignore-files";
import { findSecretPattern } from "../../service/privacy/secret-files";
import { readVersioned } from "../../service/models/store/store";
import { APPLY_MODES } from "../../service/protocol/limits";
import { framed, FrameReader } from "../../service/client/framing";
import { findHome } from "../../service/base/home";
import { addressOf } from "../../service/client/service-record";
import { parseSettings, withOverrides } from "../../service/protocol/settings";
import { DrmReader } from "../../service/residency/gpu/drivers/drm";
import { parseNvidiaReport } from "../../service/residency/gpu/drivers/nvidia";
import { findMatchingCommand } from "../../service/residency/leases/lend-patterns";
import { WorkloadDetector } from "../../service/residency/gpu/workload-detector";
import { ClientSettings } from "../../service/settings/client-settings";
import { SettingsFile } from "../../service/settings/settings-file";
import { LANGUAGES } from "../../service/syntax/languages";
import { Lexer } from "../../service/syntax/lexer";
import { blocksIn } from "../support/applying";
import { requestAt } from "../support/cursor";
import { DESKTOP, GAME, nvidiaReport, TRAINING, writeDrmFiles } from "../support/driver-readings";
import { corruptions, mutate, ODD_VALUES, survive } from "../support/fuzz";
import { syntaxOf } from "../support/suggesting";

const SEEDS = Number(process.env.PILOTLIGHT_SEEDS ?? 1);
const DEFAULTS = parseSettings({}, "the test");
const CODE = `import os
// A note
export const load = async (path) => {
  /* why */ const s = \`a \${b("c")}\` + 'd' + /[)]/.test(x);
  if (s) { return [1, 2]; }
};

@decorated(1)
class Shape {
  public static List<int> area(int w, int h) {
    # ... existing code ...
    return """text"""
  }
}
def run(
    a,
):
    app.get("/users", () => { ... })
`;
const TEMPLATE = `{{ bos_token }}{% for m in messages %}{% if m.role == 'system' and loop.index > 1 %}{{ raise_exception('no') }}{% endif %}<|{{ m['role'] }}|>{{ m.content | trim }}{% endfor %}{% for i in range(2) %}.{% endfor %}{% if add_generation_prompt %}<think>{% endif %}`;
const SETTINGS =
  '// mine\n{ "version": 1, "completion.maxTokens": 8, "idle.lendTo": ["a *"], "engine.backend": "cpu", }';

let folder;
beforeAll(() => void (folder = mkdtempSync(join(tmpdir(), "pilotlight-fuzz-"))));
afterAll(() => rmSync(folder, { recursive: true }));

function written(name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

function fuzz(name, rounds, round) {
  test(name, { timeout: SEEDS * 60_000 }, async () => {
    for (let seed = 1; seed <= SEEDS; seed++) {
      const random = seeded(seed);
      for (let left = rounds; left > 0; left--) await round(random);
    }
  });
}

let gguf;
fuzz("GGUF headers", 200, async (random) => {
  const metadata = {
    "general.architecture": "a",
    "a.context_length": 9,
    "tokenizer.ggml.tokens": ["x", "y"],
    "a.f": { float: 1 },
  };
  gguf ??= await writeGguf(join(folder, "m.gguf"), metadata, []).then(() => readFileSync(join(folder, "m.gguf")));
  const bytes = Buffer.from(gguf.subarray(0, random.pick([gguf.length, gguf.length, random.int(0, gguf.length)])));
  for (let left = random.int(1, 3); left > 0; left--)
    bytes[random.int(4, gguf.length)] = random.pick([0, 8, 9, 13, 127, 255]);
  survive(bytes.toString("hex"), () => {
    try {
      inspectModel(written("m.gguf", bytes), { briefly: random.chance(0.5) });
    } catch (error) {
      expect(error.code).toMatch(/^model-(damaged|unsupported)$/);
    }
  });
});

fuzz("nvidia-smi's report", 150, (random) =>
  survive(mutate(random, nvidiaReport([...DESKTOP, TRAINING, GAME]), 200_000), (report) => {
    for (const reading of parseNvidiaReport(report))
      new WorkloadDetector().findWorkloads(reading, { recentPids: [], engines: [] }, DEFAULTS, 0);
  }),
);

fuzz("the kernel's DRM files", 15, async (random) => {
  const root = join(folder, "drm");
  writeDrmFiles(root, random.pick(["amdgpu", "xe"]), [TRAINING]);
  const path = join(root, "proc", String(TRAINING.pid), "fdinfo", "5");
  writeFileSync(path, mutate(random, readFileSync(path, "utf8")));
  await new DrmReader(root).read();
});

fuzz("command lines", 100, (random) =>
  survive(mutate(random, 'A=1 sudo uv run "python3" train_x.py $HOME/*.txt && blender \\\n -b | tee', 12_000), (line) =>
    findMatchingCommand(line, DEFAULTS["idle.lendTo"]),
  ),
);

const globOf = (random, sample) => mutate(random, sample, 900).slice(0, 1000) || "a";
// Only the user can set program patterns, and they have no time limit, so these stay as short as people write them.
const ownGlobOf = (random, sample) => globOf(random, sample).slice(0, 48);
fuzz("lend patterns", 100, (random) =>
  survive(ownGlobOf(random, "python* {train,tune}*.py [a-z]"), (pattern) =>
    findMatchingCommand("python3 train.txt x", [pattern]),
  ),
);

fuzz("ignored programs", 60, (random) =>
  survive(ownGlobOf(random, "{game,steam}*"), (pattern) => {
    const processes = [{ pid: 1, name: "game.exe", bytes: 1, isCompute: true }];
    const settings = { ...DEFAULTS, "idle.ignorePrograms": [pattern] };
    new WorkloadDetector().findWorkloads(
      { usedBytes: 1, totalBytes: 1, processes },
      { recentPids: [], engines: [] },
      settings,
      0,
    );
  }),
);

fuzz("file patterns", 100, (random) =>
  survive(globOf(random, "secrets/**/*.{pem,key}"), (pattern) =>
    findSecretPattern(`file:///home/secrets/${"a/".repeat(20)}${"a".repeat(60)}.py`, [pattern]),
  ),
);

test("a file pattern that backtracks is given up on, and counts as a match", () => {
  const [pattern, name] = [`${"*a".repeat(20)}*b`, "a".repeat(80)];
  expect(survive(pattern, () => findSecretPattern(`file:///${name}`, [pattern]))).toBe(pattern);
});

fuzz("ignore files", 40, async (random) => {
  const text = mutate(random, "build/\n*.log\n!keep/**/[a-z].log\n\\#a\n");
  const files = new IgnoreFiles({ isAvailable: () => true, read: async () => text });
  await files.matchOf(URI.parse("remote:/w/keep/data.log"), URI.parse("remote:/w"));
});

fuzz("settings.json", 150, (random) =>
  survive(mutate(random, SETTINGS, 100_000), (text) => {
    const file = new SettingsFile(written("settings.json", text));
    file.read();
    file.write({ "engine.threads": 2, "engine.backend": null }, false);
    expect(file.read().settings["engine.threads"]).toBe(2);
  }),
);

test("settings.json, nested without end", () =>
  void survive("", () => new SettingsFile(written("settings.json", `{"a": ${"[".repeat(100_000)}`)).read()));

test("a client's settings", () => {
  const valid = { pilotlight: { completion: { maxTokens: 3, disabledFiles: ["a"] }, "chat.topP": 1 } };
  const deep = Array.from({ length: 50_000 }).reduce((inner) => [inner], []);
  for (const settings of corruptions(valid, () => [...ODD_VALUES, deep]))
    survive("settings", () => {
      const client = new ClientSettings();
      client.replace(settings);
      withOverrides(DEFAULTS, client.at({ language: "python" }));
    });
});

fuzz("chat history", 60, async (random) => {
  const history = new History(folder, "w");
  mkdirSync(history.folder, { recursive: true });
  const messages = [{ role: "user", text: "a", attachments: [{ label: "l", text: "t" }] }];
  const file = { version: 1, revision: 1, updated: "2025-01-01T00:00:00.000Z", messages };
  const text = random.chance(0.5)
    ? mutate(random, JSON.stringify(file), 100_000)
    : JSON.stringify(random.pick([...corruptions(file, () => ODD_VALUES)]) ?? 0);
  writeFileSync(join(history.folder, "a.json"), text);
  const { conversations, unreadable } = await history.list();
  expect(conversations.map(titleOf).length + unreadable.length).toBe(1);
});

fuzz("the model library and task files", 40, async (random) => {
  const path = written("any.json", mutate(random, '{"version": 1, "a": ["b"]}'));
  survive(path, () => readVersioned(path, z.object({ version: z.literal(1) })));
  writeFileSync(path, gzipSync(readFileSync(path)).subarray(0, random.pick([5, 1e6])));
  await readTasks(path).catch((error) => expect(error.code).toBe("bad-argument"));
});

fuzz("the service's record", 60, (random) => {
  const home = { ...findHome(folder), runFolder: folder, socket: "/nowhere/service.sock" };
  const text = JSON.stringify(
    random.pick([...corruptions({ pid: 1, socket: "/a/b", program: "c" }, () => ODD_VALUES)]) ?? 0,
  );
  written("service.json", random.chance(0.5) ? text : mutate(random, text));
  survive(text, () => addressOf(home));
});

fuzz("LSP framing", 200, (random) => {
  const messages = [
    { id: 1, method: "é🙂" },
    { method: "b", params: { text: "\r\n\r\n" } },
  ];
  const whole = Buffer.concat(messages.map(framed));
  const read = (bytes) => {
    const [frames, found] = [new FrameReader(), []];
    for (let at = 0; at < bytes.length;) {
      frames.append(bytes.subarray(at, (at += random.pick([1, 2, 7, 500]))));
      for (let frame; (frame = frames.next());) found.push(frame.message);
    }
    return found;
  };
  expect(read(whole)).toEqual(messages);
  survive(mutate(random, whole.toString(), 6000), (text) => read(Buffer.from(text)));
});

fuzz("thinking, however the stream is cut", 150, (random) => {
  const tags = thinkingTagsOf(random.pick(["", "[THINK]", "<|channel>thought"]));
  survive(mutate(random, ` ${tags.open}a <b${tags.close}\n c ${tags.close}`), (text) => {
    const split = (size) => {
      const splitter = new ThinkingSplitter(tags, "");
      const deltas = Array.from({ length: Math.ceil(text.length / size) }, (_, at) =>
        splitter.push(text.substr(at * size, size)),
      );
      deltas.push(splitter.flush());
      return ["text", "thinking"].map((part) => deltas.map((delta) => delta[part]).join(""));
    };
    expect(split(random.int(1, 9))).toEqual(split(text.length + 1));
  });
});

const render = (source) =>
  new ChatTemplate({ source, beginText: "", endText: "" }).render([{ role: "user", content: "a" }], false);
fuzz("chat templates", 150, (random) => survive(mutate(random, TEMPLATE, 20_000), render));

test("a chat template that would run for ever is refused", () => {
  const loops = "{% for a in range(9999) %}{% for b in range(9999) %}{% for c in range(9999) %}";
  for (const source of [`${loops}${"{% endfor %}".repeat(3)}`, "{{ range(9999999999) }}"])
    survive(source, () => expect(() => render(source)).toThrow(/chat template that fails/));
});

fuzz("applying a block", 80, async (random) => {
  const input = [random.chance(0.5) ? CODE : mutate(random, CODE), mutate(random, CODE)];
  const syntax = await syntaxOf(random.pick(["js", "py", "json", "yml", "kt", "md"]));
  const [text, code] = input;
  const order = { text, code, mode: random.pick(APPLY_MODES), selection: { text: text.slice(0, 99), line: 0 } };
  survive(code, () => blocksIn(`${code}\n\`\`\`\n${code}`, false));
  await survive(input, () => applyCode(order, syntax, async (region) => `${region}\n${code}`));
});

test("applying to a very long file", async () => {
  const order = { text: `def a():\n  return 1\n${"x\n".repeat(10_000)}`, code: "def a():\n  return 2", mode: "merge" };
  const syntax = await syntaxOf("py");
  expect((await survive("", () => applyCode(order, syntax))).text).toBe(order.text.replace("1", "2"));
});

fuzz("pairs and quotes", 240, (random) => {
  const { notation } = random.pick(LANGUAGES);
  survive(mutate(random, CODE, 16_000), (text) => new Lexer(notation, undefined, []).read(text, 0));
});

fuzz("a cursor's surroundings, and the filters", 300, (random) => {
  const text = mutate(random, CODE, 1900);
  const at = random.int(0, text.length);
  const input = [
    `${text.slice(0, at)}▮${text.slice(at)}`,
    mutate(random, CODE.slice(random.int(0, CODE.length)), 2000),
  ];
  survive(input, ([marked, output]) => {
    const uri = `file:///a.${random.pick(LANGUAGES).extensions[0]}`;
    const request = requestAt(marked, {}, { uri, isManual: true });
    if ("reason" in request) return;
    lastWord(request.excerpt.before);
    isComplete(output, request, ["<|a|>"]);
    suggestionOf({ output, ending: random.pick(["natural", "limit", "doubt"]) }, request, ["<|a|>"]);
  });
});

fuzz("documents and their chunks", 60, (random) =>
  survive(mutate(random, CODE, 100_000), (text) =>
    chunksOf(Document.create("file:///a", "", text).text, random.int(0, 99)),
  ),
);

fuzz("hub names and shards", 200, (random) => {
  const input = [
    mutate(random, "https://hf.co/owner/model-GGUF/blob/main/m-UD-Q4_K_M.gguf?download=true", 20_000),
    mutate(random, "dir/m-UD-Q4_K_M-00001-of-00002.gguf", 4000),
  ];
  survive(input, ([text, file]) => {
    shardsOf(file);
    stemOf(file);
    refersTo("owner/model:Q4", { repository: "owner/model", file });
    parseRepository(text);
  });
});

test("a document past the limits is not parsed, and a chat message of as many lines is", () => {
  const frameOf = (method, text) => {
    const frames = new FrameReader();
    frames.append(framed({ method, params: { textDocument: { uri: "file:///a", text } } }));
    return frames.next().message.method;
  };
  for (const text of ["\n".repeat(1e6), "\r".repeat(1e6), "é".repeat(20_000_001)])
    expect(frameOf("textDocument/didOpen", text)).toBe("pilotlight/documentTooLarge");
  for (const text of ["\\n".repeat(1e6), "é".repeat(11e6)])
    expect(frameOf("textDocument/didOpen", text)).toBe("textDocument/didOpen");
  expect(frameOf("pilotlight/chat", "\n".repeat(1e6))).toBe("pilotlight/chat");
});
