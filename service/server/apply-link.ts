import { randomUUID } from "node:crypto";
import type { CancellationToken, MessageConnection } from "vscode-languageserver-protocol";
import { applyCode, type Rewriter } from "../edits/apply";
import { Refusal } from "../edits/refusal";
import { Screening } from "../privacy/screening";
import { APPLY_CHARACTERS_MAX, ApplyCode, type ApplyParams, type ApplyResult, codeIn } from "../protocol/apply";
import type { Message } from "../protocol/chat";
import { languageOf } from "../syntax/languages";
import { explained, signalOf } from "./answers";
import type { Client } from "./client";
import type { Service } from "./service";

const SYSTEM_PROMPT =
  'You merge a change into code. A comment such as "..." in the change stands for code that stays. Reply with only the whole of the code after the change, in one fenced block, and alter nothing else.';
const [CHANGE, CODE] = ["The change", "The code"];
/** Fewer than code has, so that the limit stops only a model that runs on. */
const CHARACTERS_PER_TOKEN = 2;

/** Works out edits for one client. It changes no file. */
export function serveApply(connection: MessageConnection, service: Service, client: Client): void {
  const gone = new AbortController();
  connection.onDispose(() => gone.abort());

  const apply = async (params: ApplyParams, token: CancellationToken): Promise<ApplyResult> => {
    if (Math.max(params.text.length, params.code.length) > APPLY_CHARACTERS_MAX)
      return { refusal: `the file or the block has more than ${APPLY_CHARACTERS_MAX} characters` };
    const syntax = await service.parsers.syntaxOf(languageOf({ language: params.language ?? "", uri: params.uri }));
    return applyCode(params, syntax, rewriterFor(params, signalOf(token, gone.signal)));
  };

  /** The old text is in the prompt, which is where speculation takes its guesses from. */
  const rewriterFor =
    ({ uri, language, isChosen, text: whole }: ApplyParams, signal: AbortSignal): Rewriter =>
    async (region, change) => {
      const surroundings = client.surroundings();
      const screening = new Screening(surroundings, service.settingsWith(client.overrides()));
      const own = { language, uri, automatic: !isChosen };
      // The policy judges a file by all of its text.
      const { attachments: allowed } = await screening.message({
        role: "user",
        text: "",
        attachments: [{ ...own, label: "the file", text: whole }],
      });
      if (!allowed?.length)
        throw new Refusal(`only the model could merge it, and ${screening.withheld.join(" ").replace(/\.$/, "")}`);

      const attachments = [
        { ...own, label: CODE, text: region },
        { ...own, label: CHANGE, text: change },
      ];
      const messages: Message[] = [{ role: "user", text: "Write the code with the change merged in.", attachments }];
      const maxTokens = Math.min(65_536, 64 + Math.ceil((region.length + change.length) / CHARACTERS_PER_TOKEN));
      const overrides = {
        ...client.overrides(),
        "chat.temperature": 0,
        "chat.repeatPenalty": 1,
        "chat.maxTokens": maxTokens,
      };
      const params = { id: randomUUID(), system: SYSTEM_PROMPT, thinking: false, messages };
      const { text, ending, report } = await service.chat(params, overrides, signal, () => undefined, {
        keys: client.serverKeys,
        surroundings,
      });
      if (report?.shortened.length)
        throw new Refusal("the part of the file to merge it into does not fit the model's context");
      // What it says after its block does not matter, nor whether that was cut off.
      const code = codeIn(text, /^\s*```/m.test(region + change));
      if (code === undefined && ending !== "complete") throw new Refusal("the model did not finish merging it");
      return code ?? text;
    };

  connection.onRequest(ApplyCode, (params, token) => explained(() => apply(params, token)));
}
