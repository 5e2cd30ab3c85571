import { Template } from "@huggingface/jinja";
import { messageOf, PilotlightError } from "../../base/errors";
import { OUT_OF_TIME, withinMs } from "../../base/time-limit";
import type { Turn } from "../chat/window";

export interface TemplateParts {
  source: string;
  beginText: string;
  endText: string;
}

const PROBE = "A system prompt";
/** A template is a stranger's program, and runs on the thread that serves every window. */
const LIMIT_MS = { first: 1000, perTurn: 2 };
/** As in Jinja's own sandbox. A list of a billion would end the process before the time ran out. */
const RANGE_MAX = 100_000;
const PRELUDE = "{% set range = bounded_range %}\n";

/** A model's own Jinja chat template. */
export class ChatTemplate {
  private readonly template: Template;
  private readonly takesSystemPrompt: boolean;

  constructor(private readonly parts: TemplateParts) {
    if (parts.source === "") throw unusable("has no chat template");
    this.template = explained(() => new Template(PRELUDE + parts.source));
    this.takesSystemPrompt = explained(() => this.probeSystemPrompt());
  }

  /** The prompt for the next answer. */
  render(turns: Turn[], thinking: boolean): string {
    const [first, second, ...rest] = turns;
    const isMerged = first?.role === "system" && second && !this.takesSystemPrompt;
    const messages = isMerged ? [{ ...second, content: `${first.content}\n${second.content}` }, ...rest] : turns;
    return explained(() => this.renderAsIs(messages, thinking), turns.length);
  }

  /** Some templates refuse one, and some drop it without a word. */
  private probeSystemPrompt(): boolean {
    try {
      const turns: Turn[] = [
        { role: "system", content: PROBE },
        { role: "user", content: "A question" },
      ];
      return this.renderAsIs(turns, false).includes(PROBE);
    } catch {
      return false;
    }
  }

  private renderAsIs(messages: Turn[], thinking: boolean): string {
    const [, month, day, year] = new Date().toDateString().split(" ");
    return this.template.render({
      messages,
      bounded_range: boundedRange,
      add_generation_prompt: true,
      enable_thinking: thinking,
      bos_token: this.parts.beginText,
      eos_token: this.parts.endText,
      date_string: [day, month, year].join(" "),
    });
  }
}

function boundedRange(first: number, second?: number, step: number = 1): number[] {
  const [start, stop] = second === undefined ? [0, first] : [first, second];
  const length = Math.max(0, Math.ceil((stop - start) / step));
  if (length > RANGE_MAX) throw new Error(`it asks for a range of more than ${RANGE_MAX}`);
  return Array.from({ length }, (_, index) => start + index * step);
}

function explained<T>(use: () => T, turns: number = 0): T {
  try {
    const result = withinMs(LIMIT_MS.first + LIMIT_MS.perTurn * turns, use);
    if (result === OUT_OF_TIME) throw new Error("it takes too long");
    return result;
  } catch (error) {
    throw unusable(`has a chat template that fails (${messageOf(error)})`);
  }
}

function unusable(fault: string): PilotlightError {
  return new PilotlightError("model-unsupported", {
    problem: `The chat model ${fault}.`,
    remedy:
      'Choose an instruct model with "Pilotlight: Choose the Chat Model", or `pilotlight models use --role chat`.',
  });
}
