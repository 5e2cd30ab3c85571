import { join } from "node:path";
import { expect, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { AnchoredLayout } from "../../service/completion/layouts/anchored";
import { windowFor } from "../../service/completion/layouts/prompt";
import { Tokenizer } from "../../service/engine/tokenizer";
import { Vocabulary } from "../../service/engine/vocabulary";
import { ApplyCode } from "../../service/protocol/apply";
import { Chat } from "../../service/protocol/chat";
import { TEMPLATES, writeChatModel } from "../support/chat-cases";
import { excerptOf } from "../support/cursor";
import { MockTeamServer } from "../support/mock-team-server";
import { modelFolder, modelPath, onCpu } from "../support/models";
import { needStarter } from "../support/needs";
import { startEngine } from "../support/real-engine";
import { MARKER } from "../support/secrets";

const AREA = "def area(w, h):\n    check(w)\n    size = w * h\n    return size\n";

test("on the starter, a merge loses no line, and an answer that is continued is the one that was cut", async (context) => {
  needStarter(context);
  await using sandbox = new Sandbox({ ...onCpu(), "chat.model": modelPath("starter") });
  const client = await sandbox.connect({ "chat.temperature": 0, "chat.repeatPenalty": 1, "chat.maxTokens": 8 });
  const order = { uri: "file:///project/a.py", text: AREA, code: "size = w * h * 2", mode: "merge" };
  expect([
    { text: AREA.replace("* h", "* h * 2"), usedModel: true },
    { refusal: expect.stringMatching(/^the model/) },
  ]).toContainEqual(await client.connection.sendRequest(ApplyCode, order));

  const ask = (more) =>
    client.connection.sendRequest(Chat, {
      id: "a",
      messages: [{ role: "user", text: "Count from 1 to 20." }],
      ...more,
    });
  const whole = await ask();
  const answerStart = /^\S+ \S+/.exec(whole.text)[0];
  const rest = await ask({ answerStart });
  expect(whole.ending).toBe("limit");
  expect((answerStart + rest.text).slice(0, whole.text.length)).toBe(whole.text);
  expect(rest.report.promptTokensComputed).toBeLessThan(3);
});

test("the merging model sees no secret, and the file keeps it", async () => {
  const server = await MockTeamServer.start("llama-server");
  await using sandbox = new Sandbox({ "server.chatUrl": server.url });
  const { connection } = await sandbox.connect();
  const apply = (name, text) =>
    connection.sendRequest(ApplyCode, { uri: `file:///project/${name}`, text, code: "port = 81", mode: "merge" });
  const text = `def f():\n    password = "${MARKER}"\n    port = 80\n`;
  server.script = ['def f():\n    password = "[MASKED_SECRET]"\n    port = 81'];
  expect(await apply("a.py", text)).toEqual({ text: text.replace("80\n", "81\n"), usedModel: true });
  expect(await apply(".env", `HOST=${MARKER}\nport = 80\n`)).toEqual({
    refusal: expect.stringContaining("secret-file pattern"),
  });
  expect(server.to("/v1/chat/completions")).toHaveLength(1);
  expect(JSON.stringify(server.requests)).not.toContain(MARKER);
});

test.each([
  ["llama-spm", "bo"],
  ["qwen2", "(bo"],
])("with the %s vocabulary, the prompt is the file's own text and the word is %s", async (name, word) => {
  const { engine, info } = await startEngine(
    await writeChatModel(join(modelFolder, `words-${name}.gguf`), "dense", TEMPLATES[0], name),
  );
  const tokenizer = new Tokenizer(engine, new Vocabulary(info.vocabulary));
  const options = { tokenizer, size: windowFor(4096), name: { repository: "", path: "" } };
  const [marker] = await tokenizer.encode("§");
  const layout = new AnchoredLayout(options, { prefix: marker, suffix: marker, middle: marker });
  const prompt = await layout.build(excerptOf("a = 1\n  f(bo▮\nb = 2"));
  const [tokens, rest] = [prompt.tokens, prompt.word].map((each) =>
    Buffer.from(tokenizer.vocabulary.spell(each), "latin1").toString(),
  );
  expect([(tokens + rest).replace(/^[^§]*/, ""), rest]).toEqual(["§a = 1\n§\nb = 2§  f(bo", word]);
});
