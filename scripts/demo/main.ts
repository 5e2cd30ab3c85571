// `npm start`: the main job in a terminal, through the real service.
import { basename } from "node:path";
import { styleText } from "node:util";
import { formatBytes, totalOf } from "../../service/base/bytes";
import { findHome } from "../../service/base/home";
import type { Status } from "../../service/protocol/messages";
import { type OpenDocument, suggestionOf } from "../lib/lsp-client";
import { Sandbox } from "../lib/sandbox";
import { vsixPath } from "../paths";
import { run } from "../run";
import { EXAMPLE, TYPED_AFTER_WAKE, TYPED_BEFORE_SLEEP } from "./example";
import { chooseModel, type DemoModel } from "./model";

const LINE_COLUMNS = 64;

function heading(text: string): void {
  console.log(`\n${styleText("bold", text)}`);
}

async function timed(action: () => Promise<Status>): Promise<string> {
  const start = performance.now();
  const { tier, deviceBytes, hostBytes } = await action();
  const held = `${formatBytes(totalOf(deviceBytes))} on a GPU, ${formatBytes(hostBytes.state)} of KV parked on the host`;
  return `${tier} after ${Math.round(performance.now() - start)} ms: ${held}`;
}

async function typeKeys(document: OpenDocument, keys: string): Promise<void> {
  console.log(styleText("dim", "computed  reused      ms  typed▮suggested"));
  for (const key of keys) {
    await document.type(key);
    const answer = await document.complete();
    if (!answer.report) throw new Error(answer.declined?.reason);
    const { promptTokensComputed, promptTokensReused, milliseconds } = answer.report;
    const figures = [promptTokensComputed, promptTokensReused, Math.round(milliseconds)];
    const typed = document.model.getText().slice(EXAMPLE.length);
    const ghost = suggestionOf(answer)
      .replace(/\n\s*/g, " ⏎ ")
      .slice(0, LINE_COLUMNS - typed.length);
    console.log(`${figures.map((figure) => String(figure).padStart(8)).join("")}  ${typed}▮${styleText("dim", ghost)}`);
  }
}

function sayWhatIsNext({ kind }: DemoModel): void {
  heading("Next");
  if (kind === "generated") {
    console.log("No model could be downloaded, so those suggestions were random. The counts are real.");
  }
  if (kind === "starter") console.log("The starter is for a first try: it is tiny, and sees nothing after the cursor.");
  console.log("Get a better model:  dist/pilotlight models list");
  console.log("                     dist/pilotlight models pull qwen2.5-coder-1.5b");
  console.log(`Install in VS Code:  code --install-extension ${basename(vsixPath)}`);
}

run(async () => {
  const model = await chooseModel(findHome());
  // A service of its own, so an open editor's is left alone.
  await using sandbox = new Sandbox(model.settings);
  const client = await sandbox.connect();
  const { device } = await client.wake();

  heading(`Typing into inventory.py with ${model.name} on ${String(device)}`);
  console.log(styleText("dim", ["    ...", ...EXAMPLE.split("\n").slice(-2)].join("\n")));
  const document = await client.open("inventory.py", EXAMPLE);
  await typeKeys(document, TYPED_BEFORE_SLEEP);

  heading("Sleeping, as after a minute of idling, and waking");
  console.log(await timed(() => client.sleep("evicted")));
  console.log(await timed(() => client.wake()));

  heading("Typing on: the prompt is still there");
  await typeKeys(document, TYPED_AFTER_WAKE);
  sayWhatIsNext(model);
});
