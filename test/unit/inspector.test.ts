import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";
import { expect, test } from "vitest";
import { renderPrompt } from "../../extension/completion/prompt-view";
import manifest from "../../package.json";
import { suggester } from "../support/suggesting";

const wasm = readFileSync(createRequire(import.meta.url).resolve("vscode-oniguruma/release/onig.wasm"));
const registry = new textmate.Registry({
  onigLib: oniguruma.loadWASM(wasm).then(() => oniguruma),
  loadGrammar: async (scope) => {
    const { path } = manifest.contributes.grammars.find(({ scopeName }) => scopeName === scope);
    return textmate.parseRawGrammar(readFileSync(path, "utf8"), path);
  },
});

/** The text that the editor's own tokenizer gives each scope, by the scope's first two parts. */
async function scopesIn(language, text) {
  const grammar = await registry.loadGrammar(`text.pilotlight-${language}`);
  const found = {};
  let state = textmate.INITIAL;
  for (const line of text.split("\n")) {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    state = ruleStack;
    for (const { startIndex, endIndex, scopes } of tokens.filter((token) => token.scopes.length > 1)) {
      (found[scopes.at(-1).split(".", 2).join(".")] ??= []).push(line.slice(startIndex, endIndex));
    }
  }
  return found;
}

test("the last prompt shows what was reused, computed and generated, and only real control tokens as such", async () => {
  const ask = suggester();
  await ask("# <|endoftext|> 🙂\nx = ▮\n◆y", "1");
  const record = (await ask("# <|endoftext|> 🙂\nx = f(a, ▮\n◆y", "b)")).record();
  expect(record.tokens).toMatchObject({ computed: 5, generated: 2 });
  expect(await scopesIn("prompt", renderPrompt(record))).toMatchObject({
    "markup.heading": expect.arrayContaining(["# main.py, anchored layout"]),
    "keyword.control": ["◆<|fim_prefix|>", "◆<|fim_suffix|>", "◆<|fim_middle|>"],
    "meta.reused": ["= ", "# <|endoftext|> 🙂", "= ", "= ", "◆y", "= ", "x = "],
    "markup.inserted": ["+ ", "f(a, "],
    "string.unquoted": ["> ", "b)"],
  });
});

test("the log's times, states, tiers, leases and errors are coloured", async () => {
  const time = "2026-01-02T03:04:05.678Z";
  const lines = [
    "Pilotlight 0.1.0 started as process 7",
    "asleep, weights-evicted | qwen2.5-0.5b | lent to you",
    "error, released | It needs 900 MiB.",
  ];
  expect(await scopesIn("log", lines.map((line) => `${time} ${line}`).join("\n"))).toEqual({
    "comment.time": [time, time, time],
    "markup.heading": [lines[0]],
    "keyword.other": ["asleep"],
    "entity.name": ["weights-evicted"],
    "markup.changed": ["lent to you"],
    "markup.deleted": [lines[2]],
  });
});
