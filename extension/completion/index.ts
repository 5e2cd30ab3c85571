import { commands, type Disposable, window } from "vscode";
import { GetLastPrompt } from "../../service/protocol/completion";
import type { ServiceLink } from "../connection/service-link";
import { inform } from "../editor/notices";
import type { Previews } from "../editor/previews";
import { registerCommands } from "../editor/register-commands";
import { toggleLanguage } from "./language-toggle";
import { renderPrompt } from "./prompt-view";
import type { Snooze } from "./snooze";
import { ACCEPTED_COMMAND, type Suggester } from "./suggester";
import type { SuggestionCounts } from "./suggestion-counts";
import { whyNoSuggestion } from "./why";

export function registerCompletionCommands(parts: {
  link: ServiceLink;
  previews: Previews;
  counts: SuggestionCounts;
  suggester: Suggester;
  snooze: Snooze;
}): Disposable {
  const { link, previews, counts, suggester, snooze } = parts;
  const suggestNow = (): Thenable<void> => commands.executeCommand("editor.action.inlineSuggest.trigger");
  return registerCommands({
    [ACCEPTED_COMMAND]: () => counts.add("accepted"),
    "pilotlight.suggestNow": suggestNow,
    "pilotlight.snooze": () => snooze.askHowLong(),
    "pilotlight.toggleLanguage": () => toggleLanguage(link),
    "pilotlight.whyNoSuggestion": async () => {
      const { text, canAsk } = await whyNoSuggestion(window.activeTextEditor, link, suggester);
      const buttons = canAsk ? ["Suggest Now"] : [];
      void inform(text, ...buttons).then((choice) => (choice ? suggestNow() : undefined));
    },
    "pilotlight.showLastPrompt": async () => {
      const record = await (await link.connect()).sendRequest(GetLastPrompt);
      if (record) await previews.show("last.pilotlight-prompt", renderPrompt(record));
      else void inform("The model has not been asked for a suggestion in this window yet.");
    },
    "pilotlight.showCounts": async () =>
      void inform(await counts.summary(), "Reset").then((choice) => (choice ? counts.reset() : undefined)),
  });
}
