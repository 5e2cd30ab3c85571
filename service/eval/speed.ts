// Times the completion model as an editor meets it, for `pilotlight bench`.
import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import type { MessageConnection } from "vscode-languageserver-protocol";
import { PilotlightError } from "../base/errors";
import { type CompletionReport, GetEngineTime } from "../protocol/completion";
import type { SleepTier } from "../protocol/tiers";
import { Editor, type Tab } from "./editor";
import { median, sumOf } from "./statistics";

const SUGGESTION_TOKENS = 8;
const ROUNDS = 3;
const TYPED = "const result = items.filter((item) => item.isValid);";
const LINES = { above: 70, below: 30 };
/** A prefetch has ended once the engine has been still for this long. Its steps are shorter. */
const STILL_MS = 1000;

export interface Timing {
  situation: string;
  firstTokenMilliseconds: number;
  milliseconds: number;
  promptTokensComputed: number;
}

export interface Speed {
  /** Each is a median. */
  timings: Timing[];
  promptTokensPerSecond: number;
  generatedTokensPerSecond: number;
}

/** `source` is JavaScript to type in. The model is put to sleep on the way, and left awake. */
export async function measureSpeed(connection: MessageConnection, source: string): Promise<Speed> {
  const editor = new Editor(connection);
  await editor.configure({
    "completion.enabled": true,
    "completion.trigger": "automatic",
    "completion.disabledLanguages": [],
    "completion.maxTokens": SUGGESTION_TOKENS,
    "completion.minConfidence": 0,
    "completion.prefetch": true,
    "completion.shortPrompt": "never",
  });
  await editor.wake();
  const lines = source.split("\n").filter((line) => line.length < 120);
  const found = new Map<string, CompletionReport[]>();
  const note = (situation: string, report: CompletionReport): void => {
    if (!report.typedThrough) found.set(situation, [...(found.get(situation) ?? []), report]);
  };

  for (let round = 0; round < ROUNDS; round++) {
    const first = Math.floor(((round + 1) * lines.length) / (ROUNDS + 1));
    const open = (): Promise<Tab> => {
      // The comments are new in every run, so no earlier one has left this prompt in the cache.
      const own = lines.slice(first, first + LINES.above + LINES.below);
      const marked = own.map((line, index) => (index % 10 === 0 ? `${line} // ${randomUUID().slice(0, 4)}` : line));
      const above = marked.slice(0, LINES.above).join("\n");
      const below = marked.slice(LINES.above).join("\n");
      return editor.openTab(`untitled:${randomUUID()}.js`, `${above}\n`, `\n${below}`);
    };
    await using cold = await open();
    note("The first key in a new file", await press(cold, "x"));

    await using tab = await open();
    await tab.moveTo(tab.cursor);
    await untilStill(connection);
    note("The same, after the cursor has rested", await press(tab, TYPED.charAt(0)));
    for (const key of TYPED.slice(1)) note("Typing on", await press(tab, key));
    for (const tier of ["evicted", "released"] satisfies SleepTier[]) {
      await editor.sleep(tier);
      note(`Waking from ${tier}`, await press(tab, ` ${randomUUID().slice(0, 1)}#`));
    }
  }
  return summarise(found);
}

async function press(tab: Tab, text: string): Promise<CompletionReport> {
  await tab.type(text);
  const { report } = await tab.ask();
  if (report) return report;
  throw new PilotlightError("bad-setting", {
    problem: `There was no suggestion to time. ${tab.lastRefusal ?? "The request was cancelled."}`,
    remedy: "Change that, and try again.",
  });
}

async function untilStill(connection: MessageConnection): Promise<void> {
  const engineMs = async (): Promise<number> => (await connection.sendRequest(GetEngineTime)).milliseconds;
  let before = await engineMs();
  let stillReadings = 0;
  while (stillReadings < 2) {
    await delay(STILL_MS);
    const now = await engineMs();
    stillReadings = now === before ? stillReadings + 1 : 0;
    before = now;
  }
}

function summarise(found: Map<string, CompletionReport[]>): Speed {
  const firstMs = (report: CompletionReport): number => report.firstTokenMilliseconds ?? report.milliseconds;
  const timings = [...found].map(([situation, reports]) => ({
    situation,
    firstTokenMilliseconds: median(reports.map(firstMs)),
    milliseconds: median(reports.map(({ milliseconds }) => milliseconds)),
    promptTokensComputed: median(reports.map(({ promptTokensComputed }) => promptTokensComputed)),
  }));
  const [cold = []] = found.values();
  const stepped = [...found.values()].flat().filter((each) => each.tokensGenerated > 1);
  const generatedMs = sumOf(stepped, (each) => each.milliseconds - firstMs(each));
  return {
    timings,
    promptTokensPerSecond: (1000 * sumOf(cold, (each) => each.promptTokensComputed)) / sumOf(cold, firstMs),
    generatedTokensPerSecond: (1000 * sumOf(stepped, (each) => each.tokensGenerated - 1)) / generatedMs,
  };
}
