// `pilotlight serve` beside llama-server, over HTTP and with the same requests.
import { setTimeout as delay } from "node:timers/promises";
import { EventSourceParserStream } from "eventsource-parser/stream";
import { seeded } from "../scripts/lib/random";
import { Sandbox } from "../scripts/lib/sandbox";
import { Served } from "../scripts/lib/served";
import { applyPatch, readTrace, sliceOf } from "../scripts/lib/traces";
import { infillWindow, type InfillAnswer, LlamaServer } from "./llama-server";
import { type BenchContext, settingsFor } from "./models";
import { mean, median, percentile, printTable, ratio } from "./report";
import { SUGGESTION_TOKENS } from "./typists";

const ANSWER_TOKENS = 96;
const CROWD = 32;
const TOPICS = ["a lighthouse", "a desert crossing", "the history of tea", "a clockmaker"];

type Post = (path: string, body: object) => Promise<Response>;

/** A stream's last event. */
interface Totals {
  usage: { completion_tokens: number };
  timings: { predicted_per_token_ms: number };
}

/** Nothing is timed, so both sides run at once on a tiny model. */
export async function countInfillTokens({ models, quick }: BenchContext): Promise<void> {
  const model = await models.random("dense");
  const trace = quick ? sliceOf(readTrace("svelte"), 9000, 500) : readTrace("svelte");
  await using sandbox = new Sandbox({ "completion.model": model, "engine.backend": "cpu", "engine.threads": 1 });
  await using served = await Served.start(sandbox);
  await using server = await LlamaServer.start(model, 1);

  const replay = async (post: Post): Promise<number[]> => {
    const answers: InfillAnswer[] = [];
    let text = trace.startText;
    for (const key of trace.keys) {
      text = key.reduce(applyPatch, text);
      const [position = 0, , inserted = ""] = key.at(-1) ?? [];
      const body = { ...infillWindow(text, position + inserted.length), n_predict: SUGGESTION_TOKENS, top_k: 1 };
      const response = await post("/infill", { ...body, response_fields: ["tokens_evaluated", "timings"] });
      if (!response.ok) throw new Error(await response.text());
      answers.push((await response.json()) as InfillAnswer);
    }
    const asked = answers.filter((answer) => answer.tokens_evaluated > 0);
    const computed = asked.map(({ timings }) => timings.prompt_n);
    const length = mean(asked.map((answer) => answer.tokens_evaluated));
    return [asked.length, length, median(computed), mean(computed), percentile(computed, 0.95)];
  };
  const [ours, theirs] = await Promise.all([replay(served.post.bind(served)), replay(postTo(server))]);
  printTable(
    "Prompt tokens computed per /infill request: Svelte, dense model, random weights",
    ["Side", "Keys", "Mean prompt length", "Median", "Mean", "95th percentile"],
    [
      ["Pilotlight", ...ours],
      ["llama-server", ...theirs],
    ],
  );
}

/** Speculation is off, so that both sides compute each token. The sides take turns, and each round gives a ratio. */
export async function compareStreams(context: BenchContext): Promise<void> {
  const { models, threads, quick } = context;
  const rows: (string | number)[][] = [];
  for (const [name, model, route, rounds] of [
    ["Starter, chat", await models.starter(), "chat", 31],
    ["0.5B shape, text", await models.halfBillion(), "text", 11],
  ] as const) {
    await using sandbox = new Sandbox({ ...settingsFor(model, context), "engine.speculation": false });
    await using served = await Served.start(sandbox);
    await using server = await LlamaServer.start(model, threads, ["-np", "4"]);
    const sides = [served.post.bind(served), postTo(server)];
    for (const clients of [1, 4]) {
      const speeds: [number[], number[]] = [[], []];
      for (let round = -1; round < (quick ? 3 : rounds); round++) {
        for (const side of round % 2 === 0 ? ([0, 1] as const) : ([1, 0] as const)) {
          const speed = await tokensPerSecond(sides[side] as Post, route, clients);
          if (round >= 0) speeds[side].push(speed);
        }
      }
      const [ours, theirs] = speeds;
      const ratios = ours.map((speed, round) => speed / (theirs[round] ?? NaN));
      const spread = [0.25, 0.75].map((share) => percentile(ratios, share).toFixed(2)).join(" to ");
      rows.push([name, clients, median(ours), median(theirs), ratio(median(ratios), 1), spread]);
    }
  }
  const header = ["Model and route", "Clients", "Pilotlight", "llama-server", "Ratio", "Its quartiles"];
  printTable("Streamed tokens a second, all clients together", header, rows);
}

async function tokensPerSecond(post: Post, route: "chat" | "text", clients: number): Promise<number> {
  const startMs = performance.now();
  const answers = await Promise.all(TOPICS.slice(0, clients).map((topic) => stream(post, route, topic)));
  return (1000 * answers.reduce((sum, { usage }) => sum + usage.completion_tokens, 0)) / (performance.now() - startMs);
}

/** An editor types on the model that 32 clients stream from, and then on another. */
export async function timeKeysInCrowd(context: BenchContext): Promise<void> {
  const { models, quick } = context;
  const starter = await models.starter();
  const rows: (string | number)[][] = [];
  for (const [name, typedOn] of [
    ["The same model", starter],
    ["Another model", await models.halfBillion()],
  ] as const) {
    await using sandbox = new Sandbox({ ...settingsFor(typedOn, context), "chat.model": starter });
    await using served = await Served.start(sandbox);
    const client = await sandbox.connect({ "completion.maxTokens": SUGGESTION_TOKENS, "completion.prefetch": false });
    const document = await client.open("main.py", `${"total = add(total, item)\n".repeat(40)}n = `);
    await document.complete();
    const random = seeded(1);
    const type = async (): Promise<{ first: number[]; whole: number[] }> => {
      const times = { first: [] as number[], whole: [] as number[] };
      for (let key = 0; key < (quick ? 20 : 60); key++) {
        await delay(150 + (key % 7) * 20);
        await document.type(String(random.int(0, 9)));
        const { report } = await document.complete();
        if (!report?.promptTokensComputed) continue;
        times.first.push(report.firstTokenMilliseconds ?? report.milliseconds);
        times.whole.push(report.milliseconds);
      }
      return times;
    };

    const alone = await type();
    const crowd = gatherCrowd(served.post.bind(served));
    await delay(3000);
    const crowded = await type();
    const { answered, stepMs } = await crowd.end();
    const summary = ({ first, whole }: typeof alone): number[] => [
      median(first),
      percentile(first, 0.95),
      median(whole),
    ];
    rows.push(
      [name, "Alone", ...summary(alone), "", ""],
      [name, "In the crowd", ...summary(crowded), stepMs, answered],
    );
  }
  const times = ["First token, median", "95th percentile", "Whole suggestion", "A step of the crowd's"];
  printTable(`A key beside ${CROWD} streaming clients, in ms`, ["Editor on", "Keys", ...times, "Answers"], rows);
}

/** `end` lets every client finish, and throws if any was refused. Its last answers, with no keys, time a step. */
function gatherCrowd(post: Post): { end: () => Promise<{ answered: number; stepMs: number }> } {
  const ending = new AbortController();
  const stepsMs: number[] = [];
  let answered = 0;
  const clients = Array.from({ length: CROWD }, async (_, index) => {
    while (!ending.signal.aborted) {
      const { timings } = await stream(post, "chat", `${String(TOPICS[index % TOPICS.length])} number ${index}`);
      stepsMs.push(timings.predicted_per_token_ms);
      answered++;
    }
  });
  return {
    async end() {
      ending.abort();
      await Promise.all(clients);
      return { answered, stepMs: median(stepsMs.slice(-CROWD / 2)) };
    },
  };
}

async function stream(post: Post, route: "chat" | "text", topic: string): Promise<Totals> {
  const prompt = `Write a long story about ${topic}.`;
  const response = await post(route === "chat" ? "/v1/chat/completions" : "/v1/completions", {
    ...(route === "chat" ? { messages: [{ role: "user", content: prompt }] } : { prompt }),
    ...{ temperature: 0.4, top_k: 40, top_p: 0.95, min_p: 0.05, max_tokens: ANSWER_TOKENS },
    ...{ stream: true, stream_options: { include_usage: true } },
  });
  if (!response.ok || !response.body) throw new Error(await response.text());
  let last = "";
  const events = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  for await (const { data } of events) {
    if (data === "[DONE]") return JSON.parse(last) as Totals;
    last = data;
  }
  throw new Error("A stream broke off.");
}

function postTo({ url }: LlamaServer): Post {
  return (path, body) => fetch(url + path, { method: "POST", body: JSON.stringify(body) });
}
