// What an undisturbed model suggests: computed from nothing, a token at a time, with no cache or scheduler.
import { LocalCompletionWriter } from "../../service/backends/local/completion-writer";
import { prepareRequest } from "../../service/completion/request";
import type { Candidate, Choice } from "../../service/engine/engine";
import type { RunningEngine } from "../../service/engine/launch";
import { Tokenizer } from "../../service/engine/tokenizer";
import { Vocabulary } from "../../service/engine/vocabulary";
import { parseSettings } from "../../service/protocol/settings";
import type { Generation, Usage } from "../../service/scheduling/generation";
import { languageOf } from "../../service/syntax/languages";
import type { Parsers } from "../../service/syntax/parsers";
import { Document } from "../../service/workspace/document";
import { suggestionOf } from "../lib/lsp-client";
import { completerOn } from "../lib/single-model";
import { CLIENT_SETTINGS, fileAt, SHARED_SETTINGS, type Spot } from "./plan";

/** Batches of other sizes round differently, so a logit this close to the best may have won. */
const TIE_LOGITS = 0.05;

export class Reference {
  private readonly tokenizer: Tokenizer;
  private computed: number[] = [];

  constructor(
    private readonly running: RunningEngine,
    private readonly parsers: Parsers,
  ) {
    this.tokenizer = new Tokenizer(running.engine, new Vocabulary(running.info.vocabulary));
  }

  /** The greedy suggestion, then each that other winners of its ties lead to. */
  async *suggestionsAt(spot: Spot): AsyncGenerator<string> {
    yield await this.suggest(spot, (best) => Promise.resolve(best));
    // A path says which of the tied candidates to take at each pick.
    for (const paths: number[][] = [[]]; paths.length > 0;) {
      const path = paths.shift() ?? [];
      const taken: number[] = [];
      yield await this.suggest(spot, async (best, isFree) => {
        const tied = await this.tiedWith(best, isFree);
        if (taken.length >= path.length) paths.push(...tied.slice(1).map((_, index) => [...taken, index + 1]));
        taken.push(path[taken.length] ?? 0);
        return { ...best, ...tied[taken.at(-1) ?? 0] };
      });
    }
  }

  /** A pick that must spell a word has only its runner-up to show. */
  private async tiedWith(best: Choice, isFree: boolean): Promise<Candidate[]> {
    if (Math.log(best.probability / best.runnerUp.probability) > TIE_LOGITS) return [best];
    if (!isFree) return [best, best.runnerUp];
    const logits = await this.running.engine.lastLogits();
    const least = (logits[best.token] ?? 0) - TIE_LOGITS;
    return [
      best,
      ...logits.flatMap((logit, token) => (logit >= least && token !== best.token ? { ...best, token } : [])),
    ];
  }

  private async suggest(spot: Spot, choose: (best: Choice, isFree: boolean) => Promise<Choice>): Promise<string> {
    const run = async ({ generation }: { generation: Generation }): Promise<Usage> => {
      while (!generation.finished) {
        const [required = ""] = generation.propose(0).required;
        generation.accept(await choose(await this.pickAfter(generation.tokens, required), required === ""));
      }
      return { promptTokensComputed: 0, promptTokensReused: 0, tokensGenerated: 0 };
    };
    const { uri, text, line } = fileAt(spot);
    const document = Document.create(uri, "python", text);
    const place = {
      client: 0,
      document,
      position: { line, character: spot.typed },
      isManual: false,
      name: { repository: "project", path: `file${spot.file}.py` },
      syntax: await this.parsers.syntaxOf(languageOf(document)),
      exclusion: undefined,
      mayQuote: () => Promise.resolve(false),
    };
    const settings = parseSettings({ ...SHARED_SETTINGS, ...CLIENT_SETTINGS }, "the soak");
    const request = prepareRequest(place, { settings });
    if ("reason" in request) return "";
    const { tokenizer } = this;
    const contextTokens = settings["engine.contextTokens"];
    const writer = new LocalCompletionWriter({
      engine: this.running.engine,
      scheduler: { run, msPerPromptToken: undefined, cachedLength: () => 0 },
      vocabulary: tokenizer.vocabulary,
      contextTokens,
      clock: { nowMs: () => 0 },
    });
    const estimateTokens = async (text: string): Promise<number> => (await tokenizer.encode(text)).length;
    const completer = completerOn({ tokenizer, contextTokens, estimateTokens, createWriter: () => writer });
    const completion = await completer.complete(request, new AbortController().signal);
    return completion && "items" in completion ? suggestionOf({ items: completion.items }) : "";
  }

  private async pickAfter(tokens: readonly number[], required: string): Promise<Choice> {
    const { engine, context } = this.running;
    const goesOn = this.computed.length < tokens.length && this.computed.every((token, at) => token === tokens[at]);
    if (!goesOn) await engine.truncate(0, 0);
    let choice: Choice | undefined;
    for (let position = goesOn ? this.computed.length : 0; position < tokens.length; position += context.stepTokens) {
      const slice = tokens.slice(position, position + context.stepTokens);
      choice = (await engine.step([{ sequence: 0, position, tokens: slice, required: [required] }]))[0]?.[0];
    }
    this.computed = [...tokens];
    if (!choice) throw new Error("The reference engine picked no token.");
    return choice;
  }
}
