import { Template } from "@huggingface/jinja";
import { messageOf, PilotlightError } from "../protocol/errors";

export interface Turn {
  role: "system" | "user" | "assistant";
  content: string;
}

export interface TemplateParts {
  source: string;
  beginText: string;
  endText: string;
}

const PROBE = "A system prompt";

/** A model's own Jinja chat template. */
export class ChatTemplate {
  private readonly template: Template;
  private readonly takesSystemPrompt: boolean;

  constructor(private readonly parts: TemplateParts) {
    if (parts.source === "") throw unusable("has no chat template");
    this.template = explained(() => new Template(parts.source));
    this.takesSystemPrompt = this.probeSystemPrompt();
  }

  /** The prompt for the next answer. */
  render(turns: Turn[], thinking: boolean): string {
    const [first, second, ...rest] = turns;
    const isMerged = first?.role === "system" && second && !this.takesSystemPrompt;
    const messages = isMerged ? [{ ...second, content: `${first.content}\n${second.content}` }, ...rest] : turns;
    return explained(() => this.renderAsIs(messages, thinking));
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
      add_generation_prompt: true,
      enable_thinking: thinking,
      bos_token: this.parts.beginText,
      eos_token: this.parts.endText,
      date_string: [day, month, year].join(" "),
    });
  }
}

function explained<T>(use: () => T): T {
  try {
    return use();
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
