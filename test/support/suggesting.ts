import { grammarSource } from "../../scripts/paths";
import { languageOf } from "../../service/syntax/languages";
import { Parsers } from "../../service/syntax/parsers";
import { accept, requestAt } from "./cursor";
import { FakeEngine, fakeCompleter, never } from "./fake-engine";
import { picksWriting, spell } from "./fake-model";

const parsers = new Parsers(grammarSource);
export const syntaxOf = (extension) => parsers.syntaxOf(languageOf({ language: "", uri: `a.${extension}` }));

/** The real completer and parsers, on a model that writes what each request dictates. */
export function suggester(engine = new FakeEngine()) {
  const completer = fakeCompleter(engine);
  return async (marked, raw = "", { extension = "py", settings = {}, ...place } = {}) => {
    const uri = `file:///project/main.${extension}`;
    const request = requestAt(marked, settings, { uri, syntax: await syntaxOf(extension), ...place });
    if ("reason" in request) return { declined: request.code, result: null };
    if (raw !== null) engine.pick = picksWriting(raw);
    const stepsBefore = engine.steps.length;
    const answer = await completer.complete(request, never);
    const parts = answer.record?.().parts.filter(({ use }) => use !== "generated") ?? [];
    return {
      ...answer,
      result: accept(marked, answer.items),
      text: answer.items[0]?.insertText,
      steps: engine.steps.length - stepsBefore,
      fed: spell(engine.steps.slice(stepsBefore).flatMap((feeds) => feeds.flatMap(({ tokens }) => tokens))),
      markers: parts.filter(({ isMarker }) => isMarker).map(({ text }) => text),
    };
  };
}

export const suggest = (...args) => suggester()(...args);
