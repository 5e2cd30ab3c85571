// Other programs, which call `pilotlight serve` while it is killed and started again.
import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../../service/base/errors";
import type { Random } from "../lib/random";
import type { Sandbox } from "../lib/sandbox";
import { Served } from "../lib/served";
import { EXCUSABLE, fileAt, FILES, GUEST, isChoice, LINE, TOOL } from "./plan";

const CLIENTS = 3;
const PAUSE_MS = { min: 200, max: 900 };
/** How long after losing a connection the loss of its process is heard. */
const EXIT_HEARD_MS = 2000;

interface Answer {
  error?: { code: string; message: string };
  content?: string;
  choices?: {
    finish_reason: string | null;
    message?: { content: string | null; tool_calls?: { function: { name: string; arguments: string } }[] };
  }[];
}

export class Programs {
  readonly failures: string[] = [];
  readonly counts = { served: 0, servedCalls: 0, servedRefusals: 0 };

  private readonly clients: { actedAtMs: number; isServed: boolean }[] = [];
  private served?: Promise<Served>;
  private isClosed = false;

  constructor(
    private readonly sandbox: Sandbox,
    private readonly random: Random,
  ) {
    for (let index = 0; index < CLIENTS; index++) void this.keepAsking();
  }

  get longestSilenceMs(): number {
    return Math.max(...this.clients.map(({ actedAtMs }) => performance.now() - actedAtMs));
  }

  /** Whether each has had an answer since `forgetProgress`. */
  get isServed(): boolean {
    return this.clients.every(({ isServed }) => isServed);
  }

  forgetProgress(): void {
    for (const client of this.clients) client.isServed = false;
  }

  close(): void {
    this.isClosed = true;
    this.served?.then((served) => served[Symbol.asyncDispose]()).catch(() => undefined);
  }

  private async keepAsking(): Promise<void> {
    const client = { actedAtMs: performance.now(), isServed: false };
    this.clients.push(client);
    while (!this.isClosed) {
      // It may be killed as it starts.
      const served = await (this.served ??= this.start()).catch(() => undefined);
      const isAnswered = served && (await this.ask(served).catch((error: unknown) => this.excuseLoss(served, error)));
      Object.assign(client, { actedAtMs: performance.now(), isServed: client.isServed || isAnswered === true });
      await delay(this.random.int(PAUSE_MS.min, PAUSE_MS.max));
    }
  }

  private start(): Promise<Served> {
    const starting = Served.start(this.sandbox);
    const noteEnd = async ({ closed, child }: Served): Promise<void> => {
      await closed;
      if (child.signalCode !== "SIGKILL") this.failures.push(`serve ended by itself (${String(child.exitCode)}).`);
    };
    void starting.then(noteEnd, () => undefined).then(() => (this.served = undefined));
    return starting;
  }

  private async excuseLoss({ closed }: Served, error: unknown): Promise<false> {
    const hasEnded = await Promise.race([closed.then(() => true), delay(EXIT_HEARD_MS, false)]);
    if (!hasEnded) this.failures.push(`A program's request broke off (${messageOf(error)}).`);
    return false;
  }

  /** Resolves to whether it was answered. */
  private async ask(served: Served): Promise<boolean> {
    const { path, body, isRight } = this.chooseRequest();
    const model = this.random.pick(["default", GUEST]);
    const leaving = this.random.chance(0.1) ? AbortSignal.timeout(this.random.int(0, 100)) : undefined;
    const reading = served.post(path, { model, ...body }, leaving).then((response) => response.text());
    const text = await reading.catch((error: unknown) => {
      if (!leaving?.aborted) throw error;
    });
    if (text === undefined) return false;

    const events = text.match(/(?<=^data: )\{.*/gm) ?? [text];
    const last = JSON.parse(events.at(-1) ?? "") as Answer;
    if (last.error) {
      this.counts.servedRefusals++;
      if (!EXCUSABLE.includes(last.error.code.replaceAll("_", "-")))
        this.failures.push(`Unexpected error for a program: ${last.error.message}`);
      return false;
    }
    this.counts.served++;
    if (last.choices?.[0]?.finish_reason === "tool_calls") this.counts.servedCalls++;
    if (!isRight(last, text)) this.failures.push(`A program got a wrong answer from ${path}: ${text.slice(-500)}`);
    return true;
  }

  private chooseRequest(): { path: string; body: object; isRight: (last: Answer, text: string) => boolean } {
    const { random } = this;
    const chat = { messages: [{ role: "user", content: `What is ${random.int(0, 50)}?` }], max_tokens: 80 };
    const { text, line } = fileAt({ file: random.int(0, FILES - 1), typed: random.int(1, LINE.length) });
    const cursor = text.split("\n", line + 1).join("\n").length;
    const [prefix, suffix] = [text.slice(0, cursor), text.slice(cursor)];
    const isWholeStream = ({ choices }: Answer, all: string): boolean =>
      Boolean(choices?.[0]?.finish_reason) && all.endsWith("data: [DONE]\n\n");
    const unlessCutOff =
      (jsonOf: (message: NonNullable<Answer["choices"]>[number]["message"]) => string | null | undefined) =>
      ({ choices: [choice] = [] }: Answer): boolean =>
        choice?.finish_reason === "length" || isChoice(JSON.parse(jsonOf(choice?.message) ?? "null"));

    const tools = [{ type: "function", function: { name: TOOL.name, parameters: TOOL.inputSchema } }];
    const schema = { type: "json_schema", json_schema: { schema: TOOL.inputSchema } };
    return random.pick([
      { path: "/v1/chat/completions", body: { ...chat, max_tokens: 24, stream: true }, isRight: isWholeStream },
      {
        path: "/v1/chat/completions",
        body: { ...chat, tools, tool_choice: "required" },
        isRight: unlessCutOff((message) => message?.tool_calls?.[0]?.function.arguments),
      },
      {
        path: "/v1/chat/completions",
        body: { ...chat, response_format: schema },
        isRight: unlessCutOff((message) => message?.content),
      },
      {
        path: "/v1/completions",
        body: { prompt: prefix, suffix, max_tokens: 8, stream: true },
        isRight: isWholeStream,
      },
      {
        path: "/infill",
        body: { input_prefix: prefix, input_suffix: suffix },
        isRight: ({ content }: Answer) => content !== undefined,
      },
    ]);
  }
}
