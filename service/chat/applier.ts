import { randomUUID } from "node:crypto";
import { applyCode, type Rewriter } from "../edits/apply";
import { Refusal } from "../edits/refusal";
import { APPLY_CHARACTERS_MAX, type ApplyParams, type ApplyResult, codeIn } from "../protocol/apply";
import type { Message } from "../protocol/chat";
import { languageOf } from "../syntax/languages";
import type { Parsers } from "../syntax/parsers";
import type { ChatCaller, Chatter } from "./chatter";

const SYSTEM_PROMPT =
  'You merge a change into code. A comment such as "..." in the change stands for code that stays. Reply with only the whole of the code after the change, in one fenced block, and alter nothing else.';
/** Fewer than code has, so that the limit stops only a model that runs on. */
const CHARACTERS_PER_TOKEN = 2;

/** Works out the edit for a block of an answer, with the chat model where rules cannot. It changes no file. */
export class Applier {
  constructor(
    private readonly chatter: Chatter,
    private readonly parsers: Parsers,
  ) {}

  /** `callerNow` is called only if the model is needed, so a bad setting does not stop an edit that needs none. */
  async apply(params: ApplyParams, callerNow: () => ChatCaller, signal: AbortSignal): Promise<ApplyResult> {
    if (Math.max(params.text.length, params.code.length) > APPLY_CHARACTERS_MAX)
      return { refusal: `the file or the block has more than ${APPLY_CHARACTERS_MAX} characters` };
    const syntax = await this.parsers.syntaxOf(languageOf({ language: params.language ?? "", uri: params.uri }));
    return applyCode(params, syntax, this.rewriterFor(params, callerNow, signal));
  }

  /** The old text is in the prompt, which is where speculation takes its guesses from. */
  private rewriterFor(
    { uri, language, isChosen, text: wholeFile }: ApplyParams,
    callerNow: () => ChatCaller,
    signal: AbortSignal,
  ): Rewriter {
    const origin = { language, uri, automatic: !isChosen };
    return async (region, change) => {
      const caller = callerNow();
      // The policy judges a file by all of its text.
      const file: Message = {
        role: "user",
        text: "",
        attachments: [{ ...origin, label: "the file", text: wholeFile }],
      };
      const { message, withheld } = await this.chatter.screen(file, caller);
      if (!message.attachments?.length)
        throw new Refusal(`only the model could merge it, and ${withheld.join(" ").replace(/\.$/, "")}`);

      const attachments = [
        { ...origin, label: "The code", text: region },
        { ...origin, label: "The change", text: change },
      ];
      const messages: Message[] = [{ role: "user", text: "Write the code with the change merged in.", attachments }];
      const settings = {
        ...caller.settings,
        "chat.temperature": 0,
        "chat.repeatPenalty": 1,
        "chat.maxTokens": Math.min(65_536, 64 + Math.ceil((region.length + change.length) / CHARACTERS_PER_TOKEN)),
      };
      const params = { id: randomUUID(), system: SYSTEM_PROMPT, thinking: false, messages };
      const { text, ending, report } = await this.chatter.answer(
        params,
        { ...caller, settings },
        signal,
        () => undefined,
      );
      if (report?.shortened.length)
        throw new Refusal("the part of the file to merge it into does not fit the model's context");
      // What it says after its block does not matter, nor whether that was cut off.
      const code = codeIn(text, /^\s*```/m.test(region + change));
      if (code === undefined && ending !== "complete") throw new Refusal("the model did not finish merging it");
      return code ?? text;
    };
  }
}
