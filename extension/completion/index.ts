import { commands, ConfigurationTarget, type Disposable, window, workspace } from "vscode";
import { GetLastPrompt } from "../../service/protocol/completion";
import { inform } from "../notices";
import type { Previews } from "../previews";
import { registerAll } from "../register";
import type { ServiceLink } from "../service-link";
import { renderPrompt } from "./prompt-view";
import { ACCEPTED_COMMAND } from "./suggester";
import type { Tally } from "./tally";
import { whyNoSuggestion } from "./why";

export function registerCompletionCommands(parts: { link: ServiceLink; previews: Previews; tally: Tally }): Disposable {
  const { link, previews, tally } = parts;
  const suggestNow = (): Thenable<void> => commands.executeCommand("editor.action.inlineSuggest.trigger");
  return registerAll({
    [ACCEPTED_COMMAND]: () => tally.add("accepted"),
    "pilotlight.suggestNow": suggestNow,
    "pilotlight.toggleLanguage": toggleLanguage,
    "pilotlight.whyNoSuggestion": async () => {
      const { text, canAsk } = await whyNoSuggestion(window.activeTextEditor, link);
      void inform(text, ...(canAsk ? ["Suggest Now"] : [])).then((choice) => (choice ? suggestNow() : undefined));
    },
    "pilotlight.showLastPrompt": async () => {
      const record = await (await link.connect()).sendRequest(GetLastPrompt);
      if (record) await previews.show("last.pilotlight-prompt", renderPrompt(record));
      else void inform("The model has not been asked for a suggestion in this window yet.");
    },
    "pilotlight.showCounts": () =>
      void inform(tally.summary, "Reset").then((choice) => (choice ? tally.reset() : undefined)),
  });
}

async function toggleLanguage(): Promise<void> {
  const language = window.activeTextEditor?.document.languageId;
  if (language === undefined) return void inform("Open a file in that language first.");
  const [settings, key] = [workspace.getConfiguration("pilotlight"), "completion.disabledLanguages"];
  const { globalValue = [], workspaceValue = [] } = settings.inspect<string[]>(key) ?? {};
  const without = (languages: string[]): string[] => languages.filter((other) => other !== language);
  const wasOff = [...globalValue, ...workspaceValue].includes(language);
  if (workspaceValue.includes(language))
    await settings.update(key, without(workspaceValue), ConfigurationTarget.Workspace);
  await settings.update(key, wasOff ? without(globalValue) : [...globalValue, language], ConfigurationTarget.Global);
  void inform(`Suggestions are ${wasOff ? "on" : "off"} for ${language}.`);
}
