import { Disposable, languages, type TextEditor, window, workspace } from "vscode";
import { FocusChanged, Intent } from "../service/protocol/messages";
import { EDITABLE, type ServiceLink } from "./service-link";

/** The service needs to hear only that the user is there, not each move. */
const INTENT_GAP_MS = 1000;

/** Tells the service when this window has the focus, and when a key is probably coming. */
export function reportPresence(link: ServiceLink): Disposable {
  let wasFocused = window.state.focused;
  let lastIntentMs = -Infinity;

  const tellFocus = (): void =>
    link.ifConnected((client) => client.sendNotification(FocusChanged, { focused: window.state.focused }));
  const tellIntent = ({ document }: TextEditor): void => {
    const isWanted = workspace.getConfiguration("editor", document).get<boolean>("inlineSuggest.enabled");
    if (!isWanted || languages.match(EDITABLE, document) === 0) return;
    lastIntentMs = performance.now();
    link.ifConnected((client) => client.sendNotification(Intent, { uri: document.uri.toString() }));
  };

  return Disposable.from(
    link.onDidConnect(tellFocus),
    window.onDidChangeWindowState(({ focused }) => {
      if (focused === wasFocused) return; // it also fires when the window only goes quiet
      wasFocused = focused;
      tellFocus();
      if (focused && window.activeTextEditor) tellIntent(window.activeTextEditor);
    }),
    window.onDidChangeTextEditorSelection(({ textEditor, kind }) => {
      // A change of no kind is not the user's: a restored editor, or another extension's edit.
      if (kind !== undefined && performance.now() - lastIntentMs >= INTENT_GAP_MS) tellIntent(textEditor);
    }),
  );
}
