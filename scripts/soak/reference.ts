// What an undisturbed model suggests: computed from nothing, a token at a time, with no cache or scheduler.
import { LocalCompletionWriter } from "../../service/backends/local/completion-writer";
import { prepareRequest } from "../../service/completion/request";
import type { Bytes, Choice, Token } from "../../service/engine/engine";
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
/** Paths multiply with each pick, and a wrong suggestion matches none of them. */
const PATHS_MAX = 100;

/** The first picks of a suggestion, of which some are not the best. */
interface Path {
  picks: Choice[];
  logitsLost: number;
}

export class Reference {
  private readonly tokenizer: Tokenizer;
  private computed: number[] = [];

  constructor(
    private readonly running: RunningEngine,
    private readonly parsers: Parsers,
  ) {
    this.tokenizer = new Tokenizer(running.engine, new Vocabulary(running.info.vocabulary));
  }

  greedyAt(spot: Spot): Promise<string> {
    return this.suggest(spot, (best) => Promise.resolve(best));
  }

  /** The suggestions that other winners of its ties lead to, the closest ties first. */
  async *tiesAt(spot: Spot): AsyncGenerator<string> {
    const paths: Path[] = [{ picks: [], logitsLost: 0 }];
    for (let tried = 0; tried < PATHS_MAX; tried++) {
      const path = paths.sort((a, b) => a.logitsLost - b.logitsLost).shift();
      if (!path) return;
      const picks: Choice[] = [];
      yield await this.suggest(spot, async (best, required) => {
        const given = path.picks[picks.length];
        for (const { token, gap } of given ? [] : await this.rivalsOf(best, required))
          paths.push({ picks: [...picks, { ...best, token }], logitsLost: path.logitsLost + gap });
        picks.push(given ?? best);
        return given ?? best;
      });
    }
  }

  /** Random weights repeat, so several tokens share each logit exactly. However a batch rounds, the first of those wins. */
  private async rivalsOf(best: Choice, required: Bytes): Promise<{ token: Token; gap: number }[]> {
    const logits = await this.running.engine.lastLogits();
    const bestLogit = logits[best.token] ?? 0;
    const seen = new Set([bestLogit]);
    return logits.flatMap((logit, token) => {
      const gap = Math.abs(bestLogit - logit);
      if (gap > TIE_LOGITS || seen.has(logit)) return [];
      const piece = this.tokenizer.vocabulary.piece(token);
      if (!piece.startsWith(required) && !required.startsWith(piece)) return [];
      seen.add(logit);
      return { token, gap };
    });
  }

  private async suggest(spot: Spot, choose: (best: Choice, required: Bytes) => Promise<Choice>): Promise<string> {
    const run = async ({ generation }: { generation: Generation }): Promise<Usage> => {
      while (!generation.finished) {
        const [required = ""] = generation.propose(0).required;
        generation.accept(await choose(await this.pickAfter(generation.tokens, required), required));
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
