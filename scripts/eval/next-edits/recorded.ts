// Real models' recorded answers, put through the code that reads an answer and the guards that follow it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { changedText, changesBetween } from "../../../service/next-edit/changes";
import { type Objection, objectionTo } from "../../../service/next-edit/guards";
import { EditHistory } from "../../../service/next-edit/history";
import { changesOf } from "../../../service/next-edit/model/answer";
import { SWEEP, ZETA_2 } from "../../../service/next-edit/model/formats";
import { languageOf } from "../../../service/syntax/languages";
import { Parsers } from "../../../service/syntax/parsers";
import { NextEditEditor } from "../../lib/next-edit-editor";
import { benchmarkData, grammarSource } from "../../paths";

export const RECORDED_CASES = join(benchmarkData, "next-edit-cases.jsonl.gz");

interface Exchange {
  model: string;
  prompt: string;
  output: string;
}

export interface Outcome {
  name: string;
  model: string;
  /** Of the answer put plainly in its window's place. A step toward the expected document is not that, and so is wrong. */
  verdict: "right" | "unchanged" | "wrong";
  /** The document as Tab would leave it, and as the case wants it. */
  result: string;
  expected: string;
  stoppedBy?: Objection | "no-rewrite";
}

export async function replayRecorded(): Promise<Outcome[]> {
  const parsers = new Parsers(grammarSource);
  const lines = gunzipSync(readFileSync(RECORDED_CASES)).toString().trim().split("\n");
  const outcomes: Outcome[] = [];
  for (const line of lines) {
    const { name, scenario, exchanges } = JSON.parse(line) as { name: string; scenario: string; exchanges: Exchange[] };
    for (const exchange of exchanges.filter(({ model }) => /^(?:sweep|zeta)/.test(model)))
      outcomes.push({ name, model: exchange.model, ...(await judge(scenario, exchange, parsers)) });
  }
  return outcomes;
}

async function judge(scenario: string, exchange: Exchange, parsers: Parsers): Promise<Omit<Outcome, "name" | "model">> {
  const section = (title: string): string | undefined =>
    scenario
      .split(/^(?=-- .* --$)/m)
      .find((part) => part.startsWith(`-- ${title} --\n`))
      ?.replace(/.*\n/, "");
  const buffer = section("buffer.txt") ?? "";
  const expected = section("expected")?.replace(/\n+$/, "\n") ?? buffer;
  const { window, rewritten } = unwrap(exchange);
  // A later step's window has an earlier step's answer in it, and is then the whole file.
  const text = buffer.includes(window) ? buffer : window;
  const from = text.indexOf(window);
  const plainly = text.slice(0, from) + rewritten.replace(/\n*$/, "\n") + text.slice(from + window.length);
  const verdict = plainly === text ? "unchanged" : plainly === expected ? "right" : "wrong";

  const edits = [...(section("history") ?? "").matchAll(/<\|old\|>\n([^]*?)<\|new\|>\n([^]*?)(?=<\|file\|>|$)/g)];
  const versions = edits.reduceRight(
    (later, [, old = "", fresh = ""]) => [(later[0] ?? "").replace(fresh, () => old), ...later],
    [buffer, text],
  );
  using editor = new NextEditEditor(/^file: (.*)$/m.exec(scenario)?.[1] ?? "", versions[0] ?? "");
  const history = new EditHistory();
  editor.client.documents.events.on("changed", (_uri, _line, revisions = []) => history.record(revisions));
  for (const version of versions.slice(1)) {
    editor.change(...changesBetween(editor.text, version).reverse());
    history.endEdit();
  }

  const { document } = editor;
  const scene = { window, below: text.slice(from + window.length), span: { from, to: from + window.length - 1 } };
  const changes = changesOf(rewritten, scene, document.text);
  if (!changes?.length)
    return { verdict, result: text, expected, stoppedBy: verdict === "unchanged" ? undefined : "no-rewrite" };
  const moment = { document, syntax: await parsers.syntaxOf(languageOf(document)), edits: history.edits, cursor: from };
  const stoppedBy = objectionTo({ source: "model", title: "", changes }, moment);
  const result = stoppedBy ? text : changedText(document.text, changes, { from: 0, to: text.length });
  return { verdict, result, expected, stoppedBy };
}

/** The recorded prompts are not ours: Sweep's start the answer with the lines above the cursor, and one model is Zeta 1. */
function unwrap({ model, prompt, output }: Exchange): { window: string; rewritten: string } {
  const between = (pattern: RegExp, text: string = prompt): string =>
    (pattern.exec(text)?.[1] ?? "").replace(/<\|(?:user_)?cursor(?:_is_here)?\|>/, "");
  if (model.startsWith("sweep")) {
    const begun = between(/<\|file_sep\|>updated\/.*\n([^]*)$/);
    return {
      window: between(/<\|file_sep\|>current\/.*\n([^]*?)<\|file_sep\|>/),
      rewritten: SWEEP.read(begun + output) ?? "",
    };
  }
  if (model === "zeta-2") {
    const window = between(/<<<<<<< CURRENT\n([^]*)=======\n/);
    return { window, rewritten: ZETA_2.read(output) ?? window };
  }
  const region = /<\|editable_region_start\|>\n([^]*?)(?:<\|editable_region_end\|>|$)/;
  return { window: between(region), rewritten: between(region, output) };
}
