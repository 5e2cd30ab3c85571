// Every parser of ours, on damaged input. PILOTLIGHT_SEEDS multiplies the number of inputs.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { URI } from "vscode-uri";
import * as z from "zod";
import { History, titleOf } from "../../extension/chat/history";
import { KNOWN_TAGS, ThinkingSplitter } from "../../service/backends/chat/thinking";
import { PilotlightError } from "../../service/base/errors";
import { findHome } from "../../service/base/home";
import { OUT_OF_TIME, withinMs } from "../../service/base/time-limit";
import { framed, FrameReader } from "../../service/client/framing";
import { addressOf } from "../../service/client/service-record";
import { chunksOf } from "../../service/completion/context/snippets";
import { isComplete, suggestionOf } from "../../service/completion/suggestion";
import { applyCode } from "../../service/edits/apply";
import { readTasks } from "../../service/eval/infilling";
import { refersTo, parseRepository } from "../../service/models/download/plan";
import { writeGguf } from "../../service/models/gguf/gguf-writer";
import { inspectModel } from "../../service/models/gguf/model-file";
import { shardsOf, stemOf } from "../../service/models/gguf/shards";
import { readVersioned } from "../../service/models/store/store";
import { IgnoreFiles } from "../../service/privacy/ignore-files";
import { findSecretPattern } from "../../service/privacy/secret-files";
import { APPLY_MODES } from "../../service/protocol/limits";
import { parseSettings, withOverrides } from "../../service/protocol/settings";
import { DrmReader } from "../../service/residency/gpu/drivers/drm";
import { parseNvidiaReport } from "../../service/residency/gpu/drivers/nvidia";
import { WorkloadDetector } from "../../service/residency/gpu/workload-detector";
import { findMatchingCommand } from "../../service/residency/leases/lend-patterns";
import { ClientSettings } from "../../service/settings/client-settings";
import { SettingsFile } from "../../service/settings/settings-file";
import { LANGUAGES } from "../../service/syntax/languages";
import { Lexer } from "../../service/syntax/lexer";
import { lastWord } from "../../service/syntax/words";
import { Document } from "../../service/workspace/document";
import { blocksIn } from "../support/applying";
import { requestAt } from "../support/cursor";
import { corruptions, damaged, damagedJson, ODD_VALUES } from "../support/damage";
import { DESKTOP, drmInfoOf, GAME, nvidiaReport, TRAINING, writeDrmFiles } from "../support/driver-readings";
import { syntaxOf } from "../support/suggesting";

const SEEDS = Number(process.env.PILOTLIGHT_SEEDS ?? 1);
/** Far above any honest cost, so it only tells a hang from an answer. */
const HANG_MS = Number(process.env.PILOTLIGHT_HANG_MS ?? 5000);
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
const SETTINGS =
  '// mine\n{ "version": 1, "completion.maxTokens": 8, "idle.lendTo": ["a *"], "engine.backend": "cpu", }';

let folder;
beforeAll(() => void (folder = mkdtempSync(join(tmpdir(), "pilotlight-fuzz-"))));
afterAll(() => rmSync(folder, { recursive: true }));

function written(name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

/** Gives what `parse` returns, or undefined if it throws a PilotlightError. Any other error, or a hang, fails the test. */
function survive(parse) {
  try {
    const result = withinMs(HANG_MS, parse);
    if (result === OUT_OF_TIME) throw new Error(`There was no answer within ${HANG_MS} ms.`);
    return result;
  } catch (error) {
    if (error instanceof PilotlightError) return undefined;
    throw error;
  }
}

/** Calls `check` with a value from each of `inputs`, the same ones on every run. A failing input is shrunk. */
function fuzz(name, runs, inputs, check) {
  const property = fc.asyncProperty(...inputs, async (...values) => void (await survive(() => check(...values))));
  const limitMs = SEEDS * 60_000;
  // Shrinking a hang is slow, so it stops in time to report what it has.
  const timeLimit = { interruptAfterTimeLimit: limitMs, markInterruptAsFailure: true };
  test(name, { timeout: 2 * limitMs }, () =>
    fc.assert(property, { seed: 1, numRuns: SEEDS * runs, unbiased: true, ...timeLimit }),
  );
}

const GGUF_METADATA = {
  "general.architecture": "a",
  "a.context_length": 9,
  "tokenizer.ggml.tokens": ["x", "y"],
  "a.f": { float: 1 },
};
let gguf;
beforeAll(async () => {
  await writeGguf(join(folder, "m.gguf"), GGUF_METADATA, []);
  gguf = readFileSync(join(folder, "m.gguf"));
});

const changedByte = fc.tuple(fc.nat(), fc.constantFrom(0, 8, 9, 13, 127, 255));
const changedBytes = fc.array(changedByte, { minLength: 1, maxLength: 3 });
const cutOrWhole = fc.oneof(fc.constant(undefined), fc.constant(undefined), fc.nat());
fuzz("GGUF headers", 200, [changedBytes, cutOrWhole, fc.boolean()], (changes, cut, briefly) => {
  const bytes = Buffer.from(gguf.subarray(0, cut && cut % gguf.length));
  const magicBytes = 4;
  for (const [place, value] of changes) bytes[magicBytes + (place % (gguf.length - magicBytes))] = value;
  try {
    inspectModel(written("m.gguf", bytes), { briefly });
  } catch (error) {
    expect(error.code).toMatch(/^model-(damaged|unsupported)$/);
  }
});

const workloadsIn = (reading, settings) =>
  new WorkloadDetector().findWorkloads(reading, { recentPids: [], engines: [] }, settings, 0);

fuzz("nvidia-smi's report", 150, [damaged(nvidiaReport([...DESKTOP, TRAINING, GAME]), 200_000)], (report) => {
  for (const reading of parseNvidiaReport(report)) workloadsIn(reading, DEFAULTS);
});

const drmInfo = fc
  .constantFrom("amdgpu", "xe")
  .chain((driver) => fc.tuple(fc.constant(driver), damaged(drmInfoOf(driver, TRAINING))));
fuzz("one program's DRM file hides no other program", 15, [drmInfo], async ([driver, info]) => {
  const root = join(folder, "drm");
  writeDrmFiles(root, driver, [TRAINING, GAME]);
  writeFileSync(join(root, "proc", String(TRAINING.pid), "fdinfo", "5"), info);
  const processes = (await new DrmReader(root).read()).flatMap((card) => card.processes);
  expect(processes.filter(({ pid }) => pid === GAME.pid)).toMatchObject([{ bytes: GAME.mib * 2 ** 20 }]);
});

const COMMAND_LINE = 'A=1 sudo uv run "python3" train_x.py $HOME/*.txt && blender \\\n -b | tee';
fuzz("command lines", 100, [damaged(COMMAND_LINE, 12_000)], (line) =>
  findMatchingCommand(line, DEFAULTS["idle.lendTo"]),
);

const damagedGlob = (sample, lengthMax) => damaged(sample, 900).map((glob) => glob.slice(0, lengthMax) || "a");
/** Only the user can set program patterns, and they have no time limit, so these stay as short as people write them. */
const OWN_GLOB_LENGTH = 48;

fuzz("lend patterns", 100, [damagedGlob("python* {train,tune}*.py [a-z]", OWN_GLOB_LENGTH)], (pattern) =>
  findMatchingCommand("python3 train.txt x", [pattern]),
);

fuzz("ignored programs", 60, [damagedGlob("{game,steam}*", OWN_GLOB_LENGTH)], (pattern) => {
  const processes = [{ pid: 1, name: "game.exe", bytes: 1, isCompute: true }];
  workloadsIn({ usedBytes: 1, totalBytes: 1, processes }, { ...DEFAULTS, "idle.ignorePrograms": [pattern] });
});

fuzz("file patterns", 100, [damagedGlob("secrets/**/*.{pem,key}", 1000)], (pattern) =>
  findSecretPattern(`file:///home/secrets/${"a/".repeat(20)}${"a".repeat(60)}.py`, [pattern]),
);

test("a file pattern that backtracks is given up on, and counts as a match", () => {
  const [pattern, name] = [`${"*a".repeat(20)}*b`, "a".repeat(80)];
  expect(survive(() => findSecretPattern(`file:///${name}`, [pattern]))).toBe(pattern);
});

const IGNORE_RULES = "build/\n*.log\n!keep/**/[a-z].log\n\\#a\n";
fuzz("an ignore file's last rule holds, whatever stands above it", 40, [damaged(IGNORE_RULES)], async (rules) => {
  const files = new IgnoreFiles({ isAvailable: () => true, read: async () => `${rules}\ndata.log\n` });
  expect(await files.matchOf(URI.parse("remote:/w/keep/data.log"), URI.parse("remote:/w"))).toBeDefined();
});

fuzz("settings.json", 150, [damaged(SETTINGS, 100_000)], (text) => {
  const file = new SettingsFile(written("settings.json", text));
  file.read();
  file.write({ "engine.threads": 2, "engine.backend": null }, false);
  expect(file.read().settings["engine.threads"]).toBe(2);
});

test("settings.json, nested without end, is refused", () => {
  const file = new SettingsFile(written("settings.json", `{"a": ${"[".repeat(100_000)}`));
  survive(() => expect(() => file.read()).toThrow(PilotlightError));
});

test("a client's settings are taken or refused in plain words", () => {
  const valid = { pilotlight: { completion: { maxTokens: 3, disabledFiles: ["a"] }, "chat.topP": 1 } };
  const deep = Array.from({ length: 50_000 }).reduce((inner) => [inner], []);
  const maxTokensWith = (settings) => {
    const client = new ClientSettings();
    client.replace(settings);
    return withOverrides(DEFAULTS, client.at({ language: "python" }))["completion.maxTokens"];
  };
  expect(maxTokensWith(valid)).toBe(3);
  for (const settings of corruptions(valid, () => [...ODD_VALUES, deep]))
    expect([3, DEFAULTS["completion.maxTokens"], undefined]).toContain(survive(() => maxTokensWith(settings)));
});

const SAVED_CHAT = {
  version: 1,
  revision: 1,
  updated: "2025-01-01T00:00:00.000Z",
  messages: [{ role: "user", text: "a", attachments: [{ label: "l", text: "t" }] }],
};
fuzz("chat history", 60, [damagedJson(SAVED_CHAT, 100_000)], async (text) => {
  const history = new History(folder, "w");
  mkdirSync(history.folder, { recursive: true });
  writeFileSync(join(history.folder, "a.json"), text);
  const { conversations, unreadable } = await history.list();
  expect(conversations.map(titleOf).length + unreadable.length).toBe(1);
});

const LIBRARY = '{"version": 1, "a": ["b"]}';
fuzz("the model library", 40, [damaged(LIBRARY)], (text) => {
  expect(readVersioned(written("library.json", text), z.object({ version: z.literal(1) }))).toEqual({ version: 1 });
});

fuzz("task files", 40, [damaged(LIBRARY), fc.constantFrom(Infinity, 5)], async (text, bytesKept) => {
  const path = written("tasks.jsonl.gz", gzipSync(text).subarray(0, bytesKept));
  await expect(readTasks(path)).rejects.toMatchObject({ code: "bad-argument" });
});

fuzz("the service's record", 60, [damagedJson({ pid: 1, socket: "/a/b", program: "c" })], (text) => {
  written("service.json", text);
  // No private folder holds either socket.
  expect(addressOf({ ...findHome(folder), runFolder: folder, socket: "/nowhere/service.sock" })).toBeUndefined();
});

const MESSAGES = [
  { id: 1, method: "é🙂" },
  { method: "b", params: { text: "\r\n\r\n" } },
];
const FRAMES = Buffer.concat(MESSAGES.map(framed));
const chunkSizes = fc.array(fc.constantFrom(500, 7, 2, 1), { minLength: 1, maxLength: 10 });
fuzz("LSP framing", 200, [damaged(FRAMES.toString(), 6000), chunkSizes], (text, sizes) => {
  const read = (bytes) => {
    const [frames, found] = [new FrameReader(), []];
    for (let at = 0, chunk = 0; at < bytes.length; chunk++) {
      frames.append(bytes.subarray(at, (at += sizes[chunk % sizes.length])));
      for (let frame; (frame = frames.next());) found.push(frame.message);
    }
    return found;
  };
  expect(survive(() => read(FRAMES))).toEqual(MESSAGES);
  read(Buffer.from(text));
});

const thoughts = fc
  .constantFrom(...KNOWN_TAGS)
  .chain((tags) => damaged(` ${tags.open}a <b${tags.close}\n c ${tags.close}`));
fuzz("thinking, however the stream is cut", 150, [thoughts, fc.integer({ min: 1, max: 9 })], (text, chunkSize) => {
  const split = (size) => {
    const splitter = new ThinkingSplitter(KNOWN_TAGS);
    const deltas = Array.from({ length: Math.ceil(text.length / size) }, (_, at) =>
      splitter.push(text.substr(at * size, size)),
    );
    deltas.push(splitter.flush());
    return ["text", "thinking"].map((part) => deltas.map((delta) => delta[part]).join(""));
  };
  expect(split(chunkSize)).toEqual(split(text.length + 1));
});

fuzz("an answer with a fence has a block", 80, [damaged(CODE)], (code) => {
  expect(blocksIn(`${code}\n\`\`\`\n${code}`, false)).not.toEqual([]);
});

const applyOrder = fc.record({
  text: fc.oneof(fc.constant(CODE), damaged(CODE)),
  code: damaged(CODE),
  mode: fc.constantFrom(...APPLY_MODES),
});
const extensions = fc.constantFrom("js", "py", "json", "yml", "kt", "md");
fuzz(
  "applying a block gives a reason, or lines of the file and the block",
  80,
  [applyOrder, extensions],
  async (order, extension) => {
    const { text, code } = order;
    const selection = { text: text.slice(0, 99), line: 0 };
    const syntax = await syntaxOf(extension);
    const result = await survive(() =>
      applyCode({ ...order, selection }, syntax, async (region) => `${region}\n${code}`),
    );
    if ("refusal" in result) return expect(result.refusal).toMatch(/\w/);
    const lines = result.text.split("\n").map((line) => line.trim());
    const newLines = lines.filter((line) => !text.includes(line) && !code.includes(line));
    // Where the selection ends within a line, the rest of that line follows the block's last.
    expect(newLines.slice(1)).toEqual([]);
  },
);

test("applying to a very long file", async () => {
  const order = { text: `def a():\n  return 1\n${"x\n".repeat(10_000)}`, code: "def a():\n  return 2", mode: "merge" };
  const syntax = await syntaxOf("py");
  expect((await survive(() => applyCode(order, syntax))).text).toBe(order.text.replace("1", "2"));
});

const languageIndex = fc.nat(LANGUAGES.length - 1);

fuzz("pairs and quotes", 240, [damaged(CODE, 16_000), languageIndex], (text, language) =>
  new Lexer(LANGUAGES[language].notation, undefined, []).read(text, 0),
);

const withCursor = fc.tuple(damaged(CODE, 1900), fc.nat()).map(([text, place]) => {
  const at = place % (text.length + 1);
  return `${text.slice(0, at)}▮${text.slice(at)}`;
});
const modelOutput = fc.record({
  output: fc.nat(CODE.length).chain((from) => damaged(CODE.slice(from))),
  ending: fc.constantFrom("natural", "limit", "doubt"),
});
fuzz(
  "a cursor's surroundings, and the filters",
  300,
  [withCursor, modelOutput, languageIndex],
  (marked, answer, language) => {
    const request = requestAt(marked, {}, { uri: `file:///a.${LANGUAGES[language].extensions[0]}`, isManual: true });
    if ("reason" in request) return;
    const { before } = request.excerpt;
    expect(before.endsWith(lastWord(before))).toBe(true);
    isComplete(answer.output, request, ["<|a|>"]);
    expect(suggestionOf(answer, request, ["<|a|>"])?.text).not.toBe("");
  },
);

fuzz("a document's chunks do not overlap", 60, [damaged(CODE, 100_000), fc.nat(99)], (text, nearLine) => {
  const chunks = chunksOf(Document.create("file:///a", "", text).text, nearLine);
  const bounds = chunks.flatMap(({ startLine, endLine }) => [startLine, endLine]);
  expect(bounds).toEqual(bounds.toSorted((a, b) => a - b));
});

const hubAddress = damaged("https://hf.co/owner/model-GGUF/blob/main/m-UD-Q4_K_M.gguf?download=true", 20_000);
const shardName = damaged("dir/m-UD-Q4_K_M-00001-of-00002.gguf", 4000);
fuzz("hub names and shards", 200, [hubAddress, shardName], (address, file) => {
  expect(new Set(shardsOf(file).map(stemOf))).toEqual(new Set([stemOf(file)]));
  refersTo("owner/model:Q4", { repository: "owner/model", file });
  expect(address).toContain(parseRepository(address).repository);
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
