// Runs inside the extension host, under desktop VS Code or code-server alike.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { parse } from "jsonc-parser/lib/esm/main.js";
import Mocha from "mocha";
import * as vscode from "vscode";

async function until(condition) {
  for (let attempt = 0; attempt < 100; attempt++) {
    if (await condition()) return;
    await delay(200);
  }
  assert.fail(`never became true: ${condition}`);
}

let documentsOpened = 0;

/** Each has a name of its own: under a reused one, the editor may hand back the text of the document just closed. */
async function showUntitled(content, language) {
  const empty = await vscode.workspace.openTextDocument(vscode.Uri.parse(`untitled:Untitled-${++documentsOpened}`));
  const editor = await vscode.window.showTextDocument(await vscode.languages.setTextDocumentLanguage(empty, language));
  await editor.edit((edit) => {
    edit.setEndOfLine(content.includes("\r\n") ? vscode.EndOfLine.CRLF : vscode.EndOfLine.LF);
    edit.insert(new vscode.Position(0, 0), content);
  });
  assert.equal(editor.document.getText(), content);
  return editor;
}

/** Opens an untitled document, accepts the suggestion at ▮, and returns the text. */
async function acceptAt(marked, language = "python") {
  const content = marked.replace("▮", "");
  const editor = await showUntitled(content, language);
  const { document } = editor;
  const cursor = document.positionAt(marked.indexOf("▮"));
  editor.selection = new vscode.Selection(cursor, cursor);
  await vscode.commands.executeCommand("editor.action.inlineSuggest.trigger");
  for (let attempt = 1; attempt < 150 && document.getText() === content; attempt++) {
    await delay(200);
    await vscode.commands.executeCommand("editor.action.inlineSuggest.commit");
    if (attempt % 15 === 0) await vscode.commands.executeCommand("editor.action.inlineSuggest.trigger");
  }
  const text = document.getText();
  await vscode.commands.executeCommand("workbench.action.revertAndCloseActiveEditor");
  return text;
}

const sharedSettings = () => JSON.parse(readFileSync(join(process.env.PILOTLIGHT_HOME, "settings.json"), "utf8"));
const setGlobally = (key, value) =>
  vscode.workspace.getConfiguration("pilotlight").update(key, value, vscode.ConfigurationTarget.Global);

const TESTS = {
  async "registers every command of its manifest"() {
    const extension = vscode.extensions.getExtension("pilotlight.pilotlight");
    await extension.activate();
    const registered = await vscode.commands.getCommands();
    const declared = extension.packageJSON.contributes.commands.map(({ command }) => command);
    assert.deepEqual(
      declared.filter((command) => !registered.includes(command)),
      [],
    );
  },

  async "shadows none of the editor's own key bindings"() {
    const uri = vscode.Uri.parse("vscode://defaultsettings/keybindings.json");
    await vscode.commands.executeCommand("workbench.action.openDefaultKeybindingsFile");
    const bindings = parse((await vscode.workspace.openTextDocument(uri)).getText());
    await vscode.commands.executeCommand("workbench.action.closeActiveEditor");
    const isOurs = ({ command }) => command.startsWith("pilotlight.");
    // One that holds only in a view of ours shadows nothing.
    const keys = bindings.filter((each) => isOurs(each) && !each.when.includes("pilotlight")).map(({ key }) => key);
    assert.deepEqual(bindings.filter(({ key }) => keys.includes(key)).map(isOurs), [true, true]);
  },

  async "completes an untitled document"() {
    assert.equal(await acceptAt('if __name__ == "__ma▮'), 'if __name__ == "__main__":');
  },

  async "does not double a closing bracket"() {
    assert.match(await acceptAt("items = [1, 2, 3]\nfor item in items:\n    print(it▮)"), /print\(item\)$/);
  },

  async "replaces a closer that the suggestion runs past"() {
    assert.match(await acceptAt("items = [1, 2, 3]\nfor i in range(len(it▮))"), /range\(len\(items\)\):$/);
  },

  async "keeps a CRLF file's line endings, and counts columns in UTF-16"() {
    assert.match(
      await acceptAt('name = "🙂字"\r\nprint("🙂字", na▮)\r\n'),
      /^name.*\r\nprint\("🙂字", name[^()]*\)\r\n$/,
    );
  },

  async "answers through vscode.lm, with its real context size"() {
    let model;
    await until(async () => ([model] = await vscode.lm.selectChatModels({ vendor: "pilotlight" })).length > 0);
    assert.deepEqual([model.name, model.maxInputTokens], ["starter", 4096 - 1024]);
    const response = await model.sendRequest([vscode.LanguageModelChatMessage.User("What is the capital of France?")]);
    let text = "";
    for await (const piece of response.text) text += piece;
    assert.match(text, /Paris/);
    assert.equal(await model.countTokens("one two three"), 3);

    await setGlobally("chat.maxTokens", 2);
    const { User, Assistant } = vscode.LanguageModelChatMessage;
    const long = [User("word ".repeat(5000)), Assistant("Yes."), User("Tell a long story.")];
    await until(async () => {
      text = "";
      for await (const piece of (await model.sendRequest(long)).text) text += piece;
      return /> Pilotlight: .*first 2 messages were left out.*reached "chat.maxTokens"/.test(text);
    });
    await setGlobally("chat.maxTokens", undefined);
  },

  async "makes a round trip with a tool through vscode.lm"() {
    const { User, Assistant } = vscode.LanguageModelChatMessage;
    const select = async () => (await vscode.lm.selectChatModels({ vendor: "pilotlight" }))[0];
    assert.equal((await select()).capabilities.supportsToolCalling, false);
    await setGlobally("chat.maxTokens", 100);
    await setGlobally("chat.model", process.env.PILOTLIGHT_TOOL_MODEL);
    await until(async () => (await select())?.capabilities.supportsToolCalling);
    const model = await select();
    const properties = { city: { type: "string", enum: ["Oslo", "Lima"] } };
    const tools = [
      { name: "weather", description: "The weather.", inputSchema: { type: "object", properties, required: ["city"] } },
    ];
    const partsOf = async (messages, toolMode) => {
      const parts = [];
      for await (const part of (await model.sendRequest(messages, { tools, toolMode })).stream) parts.push(part);
      return parts;
    };

    const question = User("How warm is it in Oslo?");
    const [call] = await partsOf([question], vscode.LanguageModelChatToolMode.Required);
    assert.ok(call instanceof vscode.LanguageModelToolCallPart, JSON.stringify(call));
    assert.deepEqual([call.name, call.input], ["weather", { city: "Oslo" }]);
    const text = new vscode.LanguageModelTextPart("It is 37 degrees in Oslo.");
    const result = User([new vscode.LanguageModelToolResultPart(call.callId, [text])]);
    assert.ok((await model.countTokens(Assistant([call]))) > 4);
    const answer = await partsOf([question, Assistant([call]), result], vscode.LanguageModelChatToolMode.Auto);
    assert.match(answer.map(({ value }) => value).join(""), /37/);
    await setGlobally("chat.maxTokens", undefined);
  },

  async "writes a shared setting through, and removes it on reset"() {
    await setGlobally("idle.evictSeconds", 77);
    await until(() => sharedSettings()["idle.evictSeconds"] === 77);
    await setGlobally("idle.evictSeconds", undefined);
    await until(() => !("idle.evictSeconds" in sharedSettings()));
  },

  async "shows what settings.json has, and a bad value keeps no other from getting there"() {
    await until(() => vscode.workspace.getConfiguration("pilotlight").get("engine.threads") === 1);
    await setGlobally("engine.threads", "many");
    await setGlobally("idle.evictSeconds", 78);
    await until(() => sharedSettings()["idle.evictSeconds"] === 78);
    assert.equal(sharedSettings()["engine.threads"], 1);
  },
};

export function run() {
  const mocha = new Mocha({
    timeout: 60_000,
    reporter: "json",
    reporterOptions: { output: process.env.PILOTLIGHT_HOST_REPORT },
  });
  for (const [title, body] of Object.entries(TESTS)) mocha.suite.addTest(new Mocha.Test(title, body));
  return new Promise((resolve) => mocha.run(() => resolve()));
}
