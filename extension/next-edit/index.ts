import { commands, Disposable, languages, TextDocumentChangeReason, window, workspace } from "vscode";
import { systemClock } from "../../service/base/clock";
import type { ServiceLink } from "../connection/service-link";
import { registerCommands } from "../editor/register-commands";
import type { StatusItem } from "../status/status-item";
import { EditorHost } from "./editor-host";
import { OfferView } from "./offer-view";
import { QuickFixes } from "./quick-fixes";
import { reportReferences } from "./references";
import { Tabbing } from "./tabbing";

const ACCEPT = "pilotlight.acceptNextEdit";
const WARM_UP = Symbol("warm-up");

export function registerNextEdits(link: ServiceLink, statusItem: StatusItem): Disposable {
  const view = new OfferView();
  const quickFixes = new QuickFixes();
  const host = new EditorHost({ link, statusItem, view, quickFixes });
  const tabbing = new Tabbing(host, systemClock);
  /** Whether the latest event was an edit in this editor. Only then may a model or a language server be asked. */
  let isPrompted = false;
  /** Undoing an accepted edit is no request to have it again. */
  let hasJustAccepted = false;
  const resume = (): void => {
    isPrompted = false;
    tabbing.resume();
  };

  const keys = registerCommands({
    [ACCEPT]: (given: unknown) => (given === WARM_UP ? undefined : tabbing.tab()),
    "pilotlight.dismissNextEdit": () => tabbing.escape(),
  });
  // The window holds a command's first use back until its activation event is answered, and later keys would arrive first.
  void commands.executeCommand(ACCEPT, WARM_UP);

  return Disposable.from(
    view,
    keys,
    { dispose: () => tabbing.clear() },
    reportReferences(link, (document) => host.wantsOffers(document)),
    workspace.onDidChangeTextDocument(({ document, contentChanges, reason }) => {
      if (document !== window.activeTextEditor?.document || contentChanges.length === 0) return;
      if (reason !== undefined) {
        resume();
        if (reason === TextDocumentChangeReason.Undo && hasJustAccepted) tabbing.clear();
        return;
      }
      [isPrompted, hasJustAccepted] = [true, host.isApplying];
      quickFixes.noteEdit(document);
      if (!host.isApplying) tabbing.noteEdit();
    }),
    languages.onDidChangeDiagnostics(({ uris }) => {
      const document = window.activeTextEditor?.document;
      const isOwn = uris.some((uri) => uri.toString() === document?.uri.toString());
      if (isPrompted && document && isOwn && quickFixes.raisedIn(document).length > 0) tabbing.askAgain();
    }),
    window.onDidChangeActiveTextEditor(resume),
    window.onDidChangeTextEditorSelection(() => tabbing.refresh()),
    window.onDidChangeTextEditorVisibleRanges(() => tabbing.refresh()),
    // A snooze comes this way too. Whatever was offered is asked for again under the new settings.
    link.onDidDeliverSettings(() => tabbing.reconsider({ mayUseModel: isPrompted })),
  );
}
