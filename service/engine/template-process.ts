import { hasCode, messageOf, PilotlightError } from "../base/errors";
import { EngineProcess, type WorkerProgram } from "./engine-process";
import { PAST_LIMIT } from "./template-calls";
import type { Rendering, RenderRequest, Template, TemplateCapabilities, Templates } from "./templates";

/** Long enough for a follow-up question or an agent's next step. Starting again takes about a tenth of a second. */
const IDLE_MS = 60_000;

/**
 * Runs chat templates in a worker that holds no model. An answer is thus read while its engine steps, sleeps or is
 * replaced, and a template that runs wild costs no cache.
 */
export class TemplateProcess implements Templates {
  private current?: Promise<EngineProcess>;
  private users = 0;
  private idleTimer?: NodeJS.Timeout;
  private nextId = 0;

  constructor(private readonly program: () => Promise<WorkerProgram>) {}

  async capabilitiesOf(template: Template): Promise<TemplateCapabilities> {
    using _use = this.use();
    const worker = await this.started();
    return await worker.calls.templateCapabilities(template).catch((error: unknown) => refuse(error, worker));
  }

  async render(template: Template, request: RenderRequest): Promise<Rendering> {
    using _use = this.use();
    const id = this.nextId++;
    const worker = await this.started();
    const { calls } = worker;
    const rendered = await calls.render(id, template, request).catch((error: unknown) => refuse(error, worker));
    const held = this.use();
    return {
      ...rendered,
      parse: (output, isPartial) => calls.parse(id, output, isPartial),
      [Symbol.dispose]() {
        calls.forgetRendering(id).catch(() => undefined);
        held[Symbol.dispose]();
      },
    };
  }

  async stop(): Promise<void> {
    const { current } = this;
    this.current = undefined;
    await (await current?.catch(() => undefined))?.stop();
  }

  private use(): Disposable {
    clearTimeout(this.idleTimer);
    this.users++;
    return {
      [Symbol.dispose]: () => {
        if (--this.users === 0) this.idleTimer = setTimeout(() => void this.stop(), IDLE_MS).unref();
      },
    };
  }

  private started(): Promise<EngineProcess> {
    if (this.current) return this.current;
    const starting = (this.current = this.start());
    const forget = (): void => {
      if (this.current === starting) this.current = undefined;
    };
    starting.then(({ ended }) => ended).then(forget, forget);
    return starting;
  }

  private async start(): Promise<EngineProcess> {
    const worker = new EngineProcess(await this.program());
    try {
      await worker.calls.loadTemplates();
      return worker;
    } catch (error) {
      await worker.stop();
      throw error;
    }
  }
}

function refuse(error: unknown, { lastWords }: EngineProcess): never {
  const hasDied = hasCode(error, "engine-died");
  // A process that something else has ended says nothing against the template.
  if (hasDied && !lastWords.includes(PAST_LIMIT)) throw error;
  const complaint = hasDied ? "it takes too much time or memory" : messageOf(error);
  throw new UnusableForChat(`has a chat template that fails (${complaint})`, complaint);
}

export class UnusableForChat extends PilotlightError {
  constructor(
    /** Follows the model's name. */
    readonly fault: string,
    /** What llama.cpp said, if it was asked. */
    readonly complaint?: string,
  ) {
    super("model-unsupported", {
      problem: `The chat model ${fault}.`,
      remedy:
        'Choose an instruct model with "Pilotlight: Choose the Chat Model", or `pilotlight models use --role chat`.',
    });
  }
}
